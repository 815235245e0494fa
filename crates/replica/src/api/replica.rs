use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{DNS_NAME, Kind, Link, Namespace, NoStatus, Ref, Span, Standing, Time};

/// A disposable copy of some namespaces.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed; make another replica"}]))]
pub struct ReplicaSpec {
    /// The name of the ReplicaGrant that allows it.
    #[schemars(length(max = 253), regex(pattern = DNS_NAME))]
    pub grant_ref: String,
    /// How long it lives, from its creation. The default is 2h, or the grant's limit if that is less.
    #[serde(default)]
    pub ttl: Option<Span>,
    /// With `Manual` it awaits a ReplicaApproval, even if the grant asks for none.
    #[serde(default)]
    pub approval: Approval,
    #[serde(default)]
    pub cleanup_policy: CleanupPolicy,
    #[serde(default)]
    pub target: Target,
    #[serde(default)]
    pub replication: Replication,
}

impl Kind for ReplicaSpec {
    type Status = ReplicaStatus;
    const KIND: &'static str = "ClusterReplica";
    const NOUN: &'static str = "replica";
    const SHORT_NAMES: &'static [&'static str] = &["crpl"];
    const COLUMNS: &'static [(&'static str, &'static str)] = &[
        ("Phase", ".status.phase"),
        ("Reason", ".status.reason"),
        ("Grant", ".spec.grantRef"),
        ("Expires", ".status.expiresAt"),
    ];
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Approval {
    #[default]
    Automatic,
    Manual,
}

/// What the replica created is deleted with it, and nothing else.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CleanupPolicy {
    #[default]
    DeleteOwned,
}

/// Where the copy is made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "(self.provider == 'existing') == has(self.existingRef)", "message": "provider `existing` and existingRef go together"},
]))]
pub struct Target {
    pub provider: Provider,
    /// The name of one of the grant's existingTargets.
    #[schemars(length(min = 1, max = 63))]
    pub existing_ref: Option<String>,
}

/// `namespace` is fresh namespaces on the host; `existing` is another cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    Namespace,
    Existing,
}

/// What is copied, and how it is changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Replication {
    /// The default is all that are granted.
    #[schemars(length(max = 32))]
    pub namespaces: Vec<Namespace>,
    /// Only what one of these selects, and what that depends on. The default is everything.
    #[schemars(length(max = 32))]
    pub include: Vec<Selection>,
    /// Nothing that one of these selects, even if it is depended on.
    #[schemars(length(max = 32))]
    pub exclude: Vec<Selection>,
    /// On an existing target, the name of each source's copy.
    #[schemars(extend("maxProperties" = 32))]
    pub namespace_map: BTreeMap<String, Namespace>,
    #[schemars(extend("maxProperties" = 32))]
    pub storage_class_map: BTreeMap<String, String>,
    #[schemars(length(max = 64))]
    pub patches: Vec<Patch>,
    pub secrets: Secrets,
    /// The default is `EmptyVolumes` where the grant allows them.
    pub data: Option<Data>,
}

/// `Snapshot` copies the granted Secrets as they are now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Secrets {
    #[default]
    None,
    Snapshot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Data {
    None,
    EmptyVolumes,
}

/// Selects the objects that match every field given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Selection {
    pub namespaces: Vec<String>,
    pub groups: Vec<String>,
    pub kinds: Vec<String>,
    pub names: Vec<String>,
    pub label_selector: LabelSelector,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LabelSelector {
    pub match_labels: BTreeMap<String, String>,
    pub match_expressions: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub key: String,
    #[schemars(extend("enum" = ["In", "NotIn", "Exists", "DoesNotExist"]))]
    pub operator: String,
    #[serde(default)]
    pub values: Vec<String>,
}

/// A JSON merge patch for one object, named as it is in the source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    /// The default is any.
    #[serde(default)]
    pub group: Option<String>,
    pub kind: String,
    /// The default is any.
    #[serde(default)]
    pub namespace: Option<String>,
    pub name: String,
    #[schemars(schema_with = "any_object")]
    pub patch: Map<String, Value>,
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReplicaStatus {
    #[serde(flatten)]
    pub standing: Standing,
    pub expires_at: Option<Time>,
    /// The copy of each source namespace.
    pub namespaces: BTreeMap<String, String>,
    /// `attested` by the grant, or `unverified`.
    pub network_isolation: Option<String>,
    /// Where the copy falls short of the source.
    pub warnings: Vec<String>,
    pub plan: Option<PlanStatus>,
}

/// Names only: it quotes no field's value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanStatus {
    /// The same for the same source and request.
    pub revision: String,
    pub captured_at: Time,
    pub object_count: u32,
    pub resources: Vec<Copied>,
    pub omitted_count: u32,
    /// The first 500.
    pub omitted: Vec<LeftOut>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Copied {
    #[serde(flatten)]
    pub object: Ref,
    /// `selected`, or what needs it.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    #[serde(flatten)]
    pub object: Ref,
    pub reason: String,
}

/// Lets one plan of one replica be restored. Requesters must not be able to create these.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed"}]))]
pub struct ApprovalSpec {
    pub replica_ref: Link,
    #[schemars(length(min = 1, max = 64))]
    pub revision: String,
}

impl Kind for ApprovalSpec {
    type Status = NoStatus;
    const KIND: &'static str = "ReplicaApproval";
    const NOUN: &'static str = "approval";
    const COLUMNS: &'static [(&'static str, &'static str)] =
        &[("Replica", ".spec.replicaRef.name"), ("Revision", ".spec.revision")];
}

/// The operator's record of the cleanup of a replica or a mirror. It is named by that one's UID.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReceiptSpec {
    pub kind: String,
    #[serde(flatten)]
    pub subject: Link,
    /// Such as `Deleted`, `Expired` or `GrantRevoked`.
    pub reason: String,
}

impl Kind for ReceiptSpec {
    type Status = ReceiptStatus;
    const KIND: &'static str = "ReplicaReceipt";
    const NOUN: &'static str = "receipt";
    const COLUMNS: &'static [(&'static str, &'static str)] =
        &[("Subject", ".spec.name"), ("Reason", ".spec.reason"), ("Complete", ".status.complete")];
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReceiptStatus {
    /// The operator has seen every owned object gone.
    pub complete: bool,
    pub completed_at: Option<Time>,
    /// A namespace stands for all that was in it.
    pub removed: Vec<Ref>,
    pub remaining: Vec<Ref>,
    /// What holds the cleanup up, if that is known.
    pub message: String,
}
