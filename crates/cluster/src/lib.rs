//! Runs a Kubernetes cluster, deploys to it and tells how it is doing.
//!
//! [`deploy`], [`status`] and [`logs`] work on any [`Api`], and [`local`] starts a control plane in any
//! folder. Only [`site`], [`tilt`] and [`registry`] know of projects: they decide which cluster a domain means.

pub mod api;
mod daemon;
pub mod deploy;
pub mod health;
pub mod json;
pub mod local;
pub mod logs;
mod mask;
pub mod object;
mod owner;
pub mod registry;
mod selector;
pub mod site;
mod state;
pub mod status;
#[doc(hidden)]
pub mod testing;
pub mod tilt;

use std::collections::BTreeMap;

pub use api::{Api, block_on};
pub use mask::{Mask, Redact};
pub use owner::Owner;
pub use selector::Selector;

/// How often each of `items` occurs.
fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
