//! The `project` commands.
