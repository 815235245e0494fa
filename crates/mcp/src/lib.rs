//! Turns a clap command tree into MCP tools.

mod declare;

pub use declare::{Param, Tier, Tool};
