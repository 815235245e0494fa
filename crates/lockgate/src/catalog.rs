//! Every gate that a finding can come from.

use std::path::Path;

use lockgate_common::Result;
use lockgate_findings::{About, Finding, Rule};
use lockgate_gates::Config;

use crate::commands::manifests;

pub fn all() -> impl Iterator<Item = &'static About> + Clone {
    lockgate_gates::ALL.iter().map(|gate| &gate.about).chain(manifests::GATES.iter().copied())
}

/// The project's configuration, which may name any of them.
pub fn config(root: &Path) -> Result<Config> {
    Config::load(root, manifests::GATES)
}

pub fn config_schema() -> serde_json::Value {
    Config::schema(manifests::GATES)
}

pub fn rule_of(finding: &Finding) -> Option<&'static Rule> {
    all().find(|about| about.id == finding.gate_id)?.rule(&finding.rule)
}

/// How to mend a finding of this one's rule.
pub fn advice(finding: &Finding) -> &'static str {
    match rule_of(finding) {
        Some(rule) => rule.advice,
        None if finding.rule.starts_with("override_") => {
            "Add `reason: …` to the directive, or remove it and mend what it hides."
        }
        None => "This version of Lockgate has no such rule. Check again.",
    }
}
