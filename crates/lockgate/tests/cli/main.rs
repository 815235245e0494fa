//! The real binary, run as a user runs it.

mod check;
mod cluster;
mod findings;
mod lsp;
mod manifests;
mod mcp;
mod project;
mod promises;
mod rehearse;
mod replica;
mod support;
