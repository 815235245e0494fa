//! What a rehearsal could not see.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Pods,
    Version,
    Webhooks,
    Secrets,
    Unreadable,
    NotCopied,
    NotDeployed,
    Operators,
    Policies,
    Network,
    Storage,
    Permissions,
}

/// One entry of `not_verified`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub topic: Topic,
    pub reason: String,
    /// The objects or kinds that it concerns.
    pub names: Vec<String>,
    /// How many there are, even where `names` is cut short.
    pub total: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Gaps(BTreeMap<(Topic, String), BTreeSet<String>>);

impl Gaps {
    /// One that concerns the whole rehearsal.
    pub fn note(&mut self, topic: Topic, reason: impl Into<String>) {
        self.0.entry((topic, reason.into())).or_default();
    }

    /// Adds nothing if there are no `names`.
    pub fn add(&mut self, topic: Topic, reason: &str, names: impl IntoIterator<Item = impl Display>) {
        for name in names {
            self.0.entry((topic, reason.to_owned())).or_default().insert(name.to_string());
        }
    }

    pub fn finish(self, mask: impl Fn(&str) -> String) -> Vec<Gap> {
        let gap = |((topic, reason), names): ((Topic, String), BTreeSet<String>)| Gap {
            topic,
            reason: mask(&reason),
            total: names.len(),
            names: names.iter().map(|name| mask(name)).collect(),
        };
        self.0.into_iter().map(gap).collect()
    }
}
