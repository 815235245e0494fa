//! The operator against real API servers. It and the agent each run as their own ServiceAccount, with the
//! shipped RBAC.

mod access;
mod cleanup;
mod clones;
mod confinement;
mod crashes;
mod existing;
mod grants;
mod mirrors;
mod support;
mod volumes;
