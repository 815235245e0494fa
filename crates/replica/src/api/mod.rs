//! The resources of `lockgate.dev/v1alpha1`. Their definitions are generated from these types, and a doc
//! comment here is what `kubectl explain` shows.

mod access;
mod definition;
mod grant;
mod mirror;
mod replica;
mod standing;
mod time;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use lockgate_cluster::Api;
use lockgate_cluster::api::{Failure, Query, Resource};
use lockgate_cluster::object::Id;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use access::{AccessSpec, AccessStatus, Role};
pub use definition::definitions;
pub use grant::{ExistingTarget, GrantSpec, GrantedVolume, KindRule, Named, Subject};
pub use mirror::{Action, MirrorSpec, MirrorStatus, RunSpec, RunStatus};
pub use replica::{
    Approval, ApprovalSpec, Copied, Data, LeftOut, Patch, PlanStatus, Provider, ReceiptSpec, ReceiptStatus,
    ReplicaSpec, ReplicaStatus, Replication, Secrets, Selection, Target,
};
pub use standing::{Condition, Phase, Standing};
pub use time::{Span, Time};

pub const GROUP: &str = "lockgate.dev";
pub const API_VERSION: &str = "lockgate.dev/v1alpha1";
/// Keeps a request until all that was made for it is gone.
pub(crate) const FINALIZER: &str = "lockgate.dev/cleanup";
/// On a mirror's generation: the mirror's name.
pub(crate) const MIRROR: &str = "lockgate.dev/mirror";

const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
const DNS_NAME: &str = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";

/// The `spec` of a kind, which stands for the kind.
pub trait Kind: Serialize + DeserializeOwned + JsonSchema {
    type Status: Serialize + DeserializeOwned + JsonSchema + Default + PartialEq;
    const KIND: &'static str;
    /// What messages call it.
    const NOUN: &'static str;
    const SHORT_NAMES: &'static [&'static str] = &[];
    const IS_NAMESPACED: bool = true;
    /// Each with its JSONPath.
    const COLUMNS: &'static [(&'static str, &'static str)];

    fn resource() -> Resource {
        let plural = Self::KIND.to_lowercase() + if Self::KIND.ends_with('s') { "es" } else { "s" };
        Resource::new(API_VERSION, Self::KIND, &plural, Self::IS_NAMESPACED)
    }
}

#[derive(Debug, Deserialize)]
#[serde(bound = "")]
pub struct Object<K: Kind> {
    pub metadata: Metadata,
    pub spec: K,
    #[serde(default)]
    pub status: K::Status,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub creation_timestamp: Time,
    pub deletion_timestamp: Option<Time>,
    #[serde(default)]
    pub finalizers: Vec<String>,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl<K: Kind> Object<K> {
    pub(crate) fn parse(mut object: Value) -> Result<Self, Failure> {
        // Whoever can write a status must not be able to hide a request from the operator with it.
        if K::Status::deserialize(&object["status"]).is_err() {
            lockgate_cluster::json::remove(&mut object, "", &["status"]);
        }
        serde_json::from_value(object).map_err(|cause| Failure {
            code: 422,
            message: format!("a {} is not as this version of Lockgate defines it: {cause}", K::KIND),
            causes: Vec::new(),
        })
    }

    pub(crate) async fn find(api: &Api, namespace: &str, name: &str) -> Result<Option<Self>, Failure> {
        api.find(&K::resource().path(Some(namespace), name)).await?.map(Self::parse).transpose()
    }

    /// Oldest first.
    pub(crate) async fn list(api: &Api, namespace: &str) -> Result<Vec<Self>, Failure> {
        let listing = api.list(&K::resource(), Query::within(Some(namespace)), |_| {}).await?;
        let mut all: Vec<Self> = listing.items.into_iter().map(Self::parse).collect::<Result<_, _>>()?;
        all.sort_by_key(|object| object.metadata.creation_timestamp);
        Ok(all)
    }

    pub(crate) fn path(&self) -> String {
        K::resource().path(Some(&self.metadata.namespace), &self.metadata.name)
    }

    pub(crate) async fn delete(&self, api: &Api) -> Result<(), Failure> {
        if self.is_being_deleted() { Ok(()) } else { api.delete(&self.path(), &self.metadata.uid).await }
    }

    pub fn is_being_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether the operator has yet to let it go. Another's finalizer may keep it after that.
    pub(crate) fn is_held(&self) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    pub(crate) fn reference(&self) -> Ref {
        let Metadata { name, namespace, .. } = self.metadata.clone();
        Ref { group: GROUP.into(), kind: K::KIND.into(), namespace: Some(namespace), name }
    }

    pub fn link(&self) -> Link {
        Link { name: self.metadata.name.clone(), uid: self.metadata.uid.clone() }
    }
}

/// A new object of the kind `K`.
pub(crate) fn manifest<K: Kind>(namespace: &str, name: &str, spec: &impl Serialize) -> Value {
    json!({"apiVersion": API_VERSION, "kind": K::KIND, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// One object in this namespace, and no later one of its name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    #[schemars(length(max = 253), regex(pattern = DNS_NAME))]
    pub name: String,
    #[schemars(length(max = 64), regex(pattern = DNS_LABEL))]
    pub uid: String,
}

/// An object of any kind.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Ref {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl From<Id> for Ref {
    fn from(Id { group, kind, namespace, name }: Id) -> Self {
        Self { group, kind, namespace, name }
    }
}

impl From<Ref> for Id {
    fn from(Ref { group, kind, namespace, name }: Ref) -> Self {
        Self { group, kind, namespace, name }
    }
}

impl Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Id::from(self.clone()).fmt(f)
    }
}

/// The name of a namespace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Namespace(#[schemars(length(max = 63), regex(pattern = DNS_LABEL))] pub String);

/// The status of a kind that has none.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NoStatus {}
