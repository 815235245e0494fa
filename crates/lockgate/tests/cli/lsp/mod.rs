//! `lockgate lsp`, driven as an editor drives it.

mod actions;
mod editor;
mod manifests;
mod session;
mod store;
mod typing;

use crate::support::{Sandbox, column};

/// It has `from_latest` on line 1.
const DOCKERFILE: &str = "FROM alpine:latest\nUSER 1000\n";

/// The ids of the store's findings of `rule` that have `status`.
fn stored(sandbox: &Sandbox, status: &str, rule: &str) -> Vec<String> {
    column(&sandbox.json(&["findings", "list", "--status", status, "--query", rule])["findings"], "id")
}
