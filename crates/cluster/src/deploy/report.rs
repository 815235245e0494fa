use std::collections::BTreeMap;

use lockgate_common::Error;
use serde::Serialize;

use crate::health::{Reason, State};
use crate::local::NO_NODE;
use crate::object::Id;

/// What was done with an object. Most notable first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Failed,
    /// Not tried, since something that it needs failed.
    Skipped,
    /// The time was up before its turn.
    Pending,
    /// It is no longer in the build, but may not be pruned.
    Kept,
    Pruned,
    Replaced,
    Created,
    Changed,
    Unchanged,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Pending => "pending",
            Self::Kept => "kept",
            Self::Pruned => "pruned",
            Self::Replaced => "replaced",
            Self::Created => "created",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub id: Id,
    pub outcome: Outcome,
    /// `None` if it was not waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<State>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Entry {
    pub(super) fn new(id: Id, outcome: Outcome) -> Self {
        Self {
            id,
            outcome,
            health: None,
            detail: String::new(),
            reason: None,
            error: None,
            warnings: Vec::new(),
        }
    }

    pub fn is_good(&self) -> bool {
        self.outcome > Outcome::Pending && self.health.is_none_or(State::is_good)
    }

    /// Whether more time may be all that it needs.
    pub fn is_pending(&self) -> bool {
        self.outcome == Outcome::Pending || self.health == Some(State::Pending)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Deployed {
    /// Every object was applied, and is ready if it was waited for.
    pub ok: bool,
    /// False on a cluster that has no node.
    pub pods_run: bool,
    pub total: usize,
    pub by_outcome: BTreeMap<Outcome, usize>,
    /// How many objects were still on their way at the cutoff.
    pub pending: usize,
    pub notes: Vec<String>,
    /// In the order in which they were applied.
    pub objects: Vec<Entry>,
}

impl Deployed {
    pub(super) fn new(objects: Vec<Entry>, pods_run: bool, mut notes: Vec<String>) -> Self {
        notes.extend((!pods_run).then(|| NO_NODE.to_owned()));
        Self {
            ok: objects.iter().all(Entry::is_good),
            pods_run,
            total: objects.len(),
            by_outcome: crate::tally(objects.iter().map(|entry| entry.outcome)),
            pending: objects.iter().filter(|entry| entry.is_pending()).count(),
            notes,
            objects,
        }
    }
}
