//! Runs a Kubernetes cluster, deploys to it and tells how it is doing.

pub mod api;
mod daemon;
mod json;
pub mod local;
mod state;
#[doc(hidden)]
pub mod testing;

pub use api::{Api, block_on};
