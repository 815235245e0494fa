//! The real binary, run as a user runs it.

mod manifests;
mod mcp;
mod project;
mod support;
