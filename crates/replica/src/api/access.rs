use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::grant::number;
use super::{DNS_LABEL, DNS_NAME, Kind, Standing, Time};

/// A request for a short-lived kubeconfig to one replica.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "cannot be changed; make another request"}]))]
pub struct AccessSpec {
    #[schemars(length(max = 253), regex(pattern = DNS_NAME))]
    pub replica_name: String,
    #[serde(rename = "replicaUID")]
    #[schemars(length(max = 64), regex(pattern = DNS_LABEL))]
    pub replica_uid: String,
    #[serde(default)]
    pub role: Role,
    /// From when the credential is issued. It never outlives the replica.
    #[serde(default = "number::<900>")]
    #[schemars(range(min = 1, max = 3600))]
    pub duration_seconds: u32,
}

impl Kind for AccessSpec {
    type Status = AccessStatus;
    const KIND: &'static str = "ReplicaAccess";
    const NOUN: &'static str = "access";
    const COLUMNS: &'static [(&'static str, &'static str)] = &[
        ("Phase", ".status.phase"),
        ("Replica", ".spec.replicaName"),
        ("Role", ".spec.role"),
        ("Expires", ".status.expiresAt"),
    ];
}

/// A `viewer` reads all but Secrets, a `deployer` also changes workloads, an `admin` also enters Pods.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Viewer,
    Deployer,
    Admin,
}

impl Role {
    /// Each includes those before it.
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Deployer, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Deployer => "deployer",
            Self::Admin => "admin",
        }
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AccessStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The Secret in this namespace whose key `config` holds the kubeconfig.
    pub credential_secret: Option<String>,
    pub expires_at: Option<Time>,
}
