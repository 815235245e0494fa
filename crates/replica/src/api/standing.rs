use std::fmt::{self, Display};

use lockgate_common::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const LONGEST_MESSAGE: usize = 800;

/// `Blocked` is tried again; `Rejected`, `Revoked` and `Failed` are final.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Pending,
    AwaitingApproval,
    Capturing,
    Restoring,
    Verifying,
    Syncing,
    Ready,
    Active,
    Retained,
    Retired,
    Blocked,
    Rejected,
    Revoked,
    Failed,
    Deleting,
}

impl Phase {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Rejected | Self::Revoked | Self::Failed)
    }

    /// Whether the operator is at work, or soon will be.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Pending | Self::Capturing | Self::Restoring | Self::Verifying | Self::Syncing)
    }
}

impl Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The part of a status that every request has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Standing {
    pub phase: Phase,
    /// Why, in one word.
    pub reason: String,
    pub message: String,
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl Standing {
    pub(crate) fn new(phase: Phase, reason: &str, message: impl AsRef<str>) -> Self {
        let message = text::shorten(message.as_ref(), LONGEST_MESSAGE).into_owned();
        let is_ready = matches!(phase, Phase::Ready | Phase::Active);
        let ready = Condition::new("Ready", if is_ready { "True" } else { "False" }, reason, &message);
        Self { phase, reason: reason.into(), message, conditions: vec![ready] }
    }
}

impl Condition {
    pub(crate) fn new(kind: &str, status: &str, reason: &str, message: &str) -> Self {
        Self { r#type: kind.into(), status: status.into(), reason: reason.into(), message: message.into() }
    }
}
