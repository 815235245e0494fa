//! Every gate that a finding can come from.

use std::path::Path;

use lockgate_common::Result;
use lockgate_findings::About;
use lockgate_gates::Config;

use crate::commands::manifests;

pub fn all() -> impl Iterator<Item = &'static About> + Clone {
    lockgate_gates::ALL.iter().map(|gate| &gate.about).chain(manifests::GATES.iter().copied())
}

/// The project's configuration, which may name any of them.
pub fn config(root: &Path) -> Result<Config> {
    Config::load(root, manifests::GATES)
}
