use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Link, Named, ReplicaSpec, Span, Standing, Time};

/// A replica that can be made anew from the source, or from a retained revision.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.volumes) ? has(oldSelf.volumes) && self.volumes == oldSelf.volumes : !has(oldSelf.volumes)",
        "message": "volumes cannot be changed"},
]))]
pub struct MirrorSpec {
    /// Each generation is a replica of this spec. Its `ttl` is the mirror's.
    pub template: ReplicaSpec,
    /// The claims whose data is copied, through CSI snapshots.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub volumes: Vec<Named>,
    /// The time from one run to the next sync. The default is to sync only on request.
    #[serde(default)]
    pub interval: Option<Span>,
    /// Pauses the interval.
    #[serde(default)]
    pub suspend: bool,
    /// How many captures are kept for a reset. The default is 2, or the grant's limit if that is less.
    #[serde(default)]
    #[schemars(range(min = 1, max = 10))]
    pub retain_revisions: Option<u32>,
}

impl Kind for MirrorSpec {
    type Status = MirrorStatus;
    const KIND: &'static str = "ReplicaMirror";
    const NOUN: &'static str = "mirror";
    const SHORT_NAMES: &'static [&'static str] = &["rmirror"];
    const COLUMNS: &'static [(&'static str, &'static str)] = &[
        ("Phase", ".status.phase"),
        ("Replica", ".status.activeReplica.name"),
        ("Captured", ".status.capturedAt"),
        ("Expires", ".status.expiresAt"),
    ];
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MirrorStatus {
    #[serde(flatten)]
    pub standing: Standing,
    pub active_run: Option<Link>,
    /// The generation that serves.
    pub active_replica: Option<Link>,
    /// The copy of each source namespace, in that generation.
    pub namespaces: BTreeMap<String, String>,
    pub pending_run: Option<Link>,
    /// The sync runs to which it can be reset, oldest first.
    pub revisions: Vec<Link>,
    pub captured_at: Option<Time>,
    pub activated_at: Option<Time>,
    pub next_sync_at: Option<Time>,
    pub expires_at: Option<Time>,
}

/// A request for a mirror's next generation. What was written in the present one is lost with it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self == oldSelf", "message": "cannot be changed; make another run"},
    {"rule": "(self.action == 'Reset') == has(self.revisionRef)", "message": "action `Reset` and revisionRef go together"},
]))]
pub struct RunSpec {
    pub mirror_ref: Link,
    pub action: Action,
    /// The sync run whose capture a reset returns to.
    #[serde(default)]
    pub revision_ref: Option<Link>,
}

impl Kind for RunSpec {
    type Status = RunStatus;
    const KIND: &'static str = "ReplicaMirrorRun";
    const NOUN: &'static str = "run";
    const SHORT_NAMES: &'static [&'static str] = &["rmrun"];
    const COLUMNS: &'static [(&'static str, &'static str)] = &[
        ("Phase", ".status.phase"),
        ("Mirror", ".spec.mirrorRef.name"),
        ("Action", ".spec.action"),
        ("Reason", ".status.reason"),
    ];
}

/// `Sync` captures the source again; `Reset` returns to a retained revision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    Sync,
    Reset,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RunStatus {
    #[serde(flatten)]
    pub standing: Standing,
    pub replica_ref: Option<Link>,
    pub started_at: Option<Time>,
    pub captured_at: Option<Time>,
    pub finished_at: Option<Time>,
}
