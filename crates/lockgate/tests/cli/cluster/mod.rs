//! Running clusters and deploying to them, with real Kubernetes servers.

pub mod bed;
mod conflicts;
mod deploy;
mod diff;
mod identity;
mod kind;
mod local;
mod prune;
mod rbac;
mod services;
mod status;
mod tool_calls;
