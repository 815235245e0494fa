//! What a rehearsal reports besides its findings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Gap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    Empty,
    Local,
    Replica,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Local => "local",
            Self::Replica => "replica",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub verdict: Verdict,
    pub runtime: Runtime,
    pub pods_run: bool,
    /// The release that the copy behaved as, such as `1.34`.
    pub kubernetes: String,
    /// The address of the cluster that was copied.
    pub source: Option<String>,
    /// The digest that `deploy --plan` takes. `None` where no live cluster was read.
    pub plan: Option<String>,
    /// Each live namespace that was copied, and its name in the copy.
    pub namespaces: BTreeMap<String, String>,
    /// How many live objects were copied.
    pub copied: usize,
    /// What the deploy did with the build's objects.
    pub by_outcome: BTreeMap<String, usize>,
    pub not_verified: Vec<Gap>,
    pub preexisting: Vec<Preexisting>,
    pub preexisting_total: usize,
    pub logs: Vec<Log>,
    pub notes: Vec<String>,
    pub receipt: Receipt,
}

/// A fault that the live environment has with or without the change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Preexisting {
    pub rule: String,
    pub message: String,
}

/// The end of what a failing container printed, without credentials.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Log {
    pub workload: String,
    pub container: String,
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The copy was seen to be gone.
    pub complete: bool,
    pub remaining: Vec<String>,
    /// A replica's, which `replica receipt` takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// When a copy that was kept ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// The file that leads to a copy that was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubeconfig: Option<PathBuf>,
}
