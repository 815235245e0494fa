//! The `manifests` commands.
