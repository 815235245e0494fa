//! What a requester does. Every call is made as the caller, so the API server decides what it may.

mod access;
mod mirror;
mod reports;

use std::time::{Duration, Instant};

use lockgate_cluster::Api;
use lockgate_cluster::api::Failure;
use lockgate_cluster::json::Fields;
use lockgate_cluster::site::Connection;
use lockgate_common::{Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Endpoint;
use crate::api::{
    AccessSpec, ApprovalSpec, FINALIZER, GrantSpec, Kind, Link, MirrorSpec, Object, Phase, ReceiptSpec,
    ReplicaSpec, manifest,
};
use crate::operator::not_installed;
pub use reports::{
    Access, Grant, Mirror, MirrorDetails, Plan, Receipt, Replica, ReplicaDetails, Run, Summary, Waited,
};

/// How often a wait looks anyway, for an identity that may not watch: at first, and in the long run.
const TICK: Duration = Duration::from_secs(1);
const SLOWEST_TICK: Duration = Duration::from_secs(10);

pub struct Client {
    api: Api,
    endpoint: Endpoint,
    /// Where the requests are: a grant's `targetNamespace`.
    pub namespace: String,
}

impl Client {
    pub fn new(config: kube::Config, namespace: &str) -> Result<Self> {
        Ok(Self { endpoint: Endpoint::of(&config), api: Api::new(config)?, namespace: namespace.to_owned() })
    }

    pub async fn open(connection: &Connection) -> Result<Self> {
        let (api, _) = connection.open().await?;
        Ok(Self { api, endpoint: Endpoint::of(connection.config()), namespace: connection.namespace.clone() })
    }

    /// Those that answer requests from this namespace.
    pub async fn grants(&self) -> Result<Vec<Grant>> {
        let grants = self.all::<GrantSpec>().await?.into_iter();
        Ok(grants.filter(|grant| grant.spec.target_namespace.0 == self.namespace).map(Grant::from).collect())
    }

    /// `spec` is a [`ReplicaSpec`], or JSON of that shape, in which the server refuses any unknown field.
    pub async fn create(&self, name: &str, spec: &impl Serialize) -> Result<Link> {
        self.post::<ReplicaSpec>(held(manifest::<ReplicaSpec>(&self.namespace, name, spec))).await
    }

    pub async fn list(&self) -> Result<Vec<Replica>> {
        let (replicas, accesses) = tokio::join!(self.all::<ReplicaSpec>(), self.all::<AccessSpec>());
        // An approver, for one, may list only the replicas.
        let accesses = accesses.unwrap_or_default();
        Ok(replicas?.iter().map(|replica| Replica::new(replica, &accesses)).collect())
    }

    pub async fn plan(&self, name: &str) -> Result<Plan> {
        Ok(Plan::from(self.named::<ReplicaSpec>(name).await?))
    }

    /// Returns as soon as the operator has nothing more to do for the replica, or the mirror, of this name.
    pub async fn wait(&self, name: &str, patience: Duration) -> Result<Waited> {
        let found = self.api.find(&ReplicaSpec::resource().path(Some(&self.namespace), name)).await;
        if matches!(found, Ok(None)) && matches!(self.find::<MirrorSpec>(name).await, Ok(Some(_))) {
            return self.await_mirror(name, patience).await;
        }
        let is_settled = async |it: &Object<ReplicaSpec>| {
            Ok(it.is_being_deleted() || !it.status.standing.phase.is_under_way())
        };
        let replica = self.until(name, patience, is_settled).await?;
        Ok(Waited::Replica(Replica::new(&replica, &[])))
    }

    /// Only asks for it. [`receipt`](Self::receipt) tells when it is done.
    pub async fn delete(&self, replica: &Link) -> Result<()> {
        self.remove::<ReplicaSpec>(replica).await
    }

    /// Of the replica or the mirror with this UID, once it is complete or `patience` has run out.
    pub async fn receipt(&self, uid: &str, patience: Duration) -> Result<Receipt> {
        let started = Instant::now();
        loop {
            // In this order: the operator opens a receipt before it lets its subject go.
            let unbegun = match self.find::<ReceiptSpec>(uid).await? {
                Some(_) => None,
                None => self.unbegun_receipt(uid).await?,
            };
            match (self.find::<ReceiptSpec>(uid).await?, unbegun) {
                (Some(_), _) => break,
                (None, Some(receipt)) if started.elapsed() >= patience => return Ok(receipt),
                (None, Some(_)) => tokio::time::sleep(TICK / 10).await,
                (None, None) => {
                    return Err(Error::new(format!(
                        "namespace `{}` has nothing with the UID {uid}",
                        self.namespace
                    ))
                    .cause("no replica or mirror has it, and a receipt is kept for seven days")
                    .hint("give the UID that `replica create` or `mirror create` returned"));
                }
            }
        }
        let is_complete = async |receipt: &Object<ReceiptSpec>| Ok(receipt.status.complete);
        Ok(self.until(uid, patience.saturating_sub(started.elapsed()), is_complete).await?.into())
    }

    async fn unbegun_receipt(&self, uid: &str) -> Result<Option<Receipt>> {
        if let Some(replica) = self.all::<ReplicaSpec>().await?.iter().find(|it| it.metadata.uid == uid) {
            return Ok(Some(Receipt::unbegun(replica, &replica.status.namespaces)));
        }
        let mirrors = self.all::<MirrorSpec>().await?;
        Ok(mirrors
            .iter()
            .find(|it| it.metadata.uid == uid)
            .map(|it| Receipt::unbegun(it, &it.status.namespaces)))
    }

    /// Deletes the replica, and waits for its receipt.
    pub async fn discard(&self, replica: &Link, patience: Duration) -> Result<Receipt> {
        if self.find::<ReplicaSpec>(&replica.name).await?.is_some_and(|it| it.link() == *replica) {
            self.delete(replica).await?;
        }
        self.receipt(&replica.uid, patience).await
    }

    /// Returns the replica. The approval goes when that does.
    pub async fn approve(&self, name: &str, revision: &str) -> Result<Link> {
        let replica = self.named::<ReplicaSpec>(name).await?;
        let (phase, link) = (replica.status.standing.phase, replica.link());
        let review = format!("review `lockgate replica plan {name}`, and give its revision");
        if phase != Phase::AwaitingApproval {
            return Err(
                Error::new(format!("replica `{name}` awaits no approval")).cause(format!("it is {phase}"))
            );
        } else if replica.status.plan.is_none_or(|plan| plan.revision != revision) {
            return Err(
                Error::new(format!("the plan of replica `{name}` is not revision `{revision}`")).hint(review)
            );
        }
        let spec = ApprovalSpec { replica_ref: link.clone(), revision: revision.to_owned() };
        let mut approval =
            manifest::<ApprovalSpec>(&self.namespace, &format!("{}-{revision}", link.uid), &spec);
        let owner = json!({"apiVersion": approval["apiVersion"], "kind": ReplicaSpec::KIND, "name": link.name, "uid": link.uid});
        approval["metadata"]["ownerReferences"] = json!([owner]);
        self.post::<ApprovalSpec>(approval).await?;
        // A wait that came next would otherwise end at once, on the phase from before.
        let is_taken_up =
            async |it: &Object<ReplicaSpec>| Ok(it.status.standing.phase != Phase::AwaitingApproval);
        self.until(name, SLOWEST_TICK, is_taken_up).await.map(|_| link)
    }

    async fn all<K: Kind>(&self) -> Result<Vec<Object<K>>> {
        Object::list(&self.api, &self.namespace).await.map_err(|failure| self.failed::<K>("list", &failure))
    }

    async fn find<K: Kind>(&self, name: &str) -> Result<Option<Object<K>>> {
        Object::find(&self.api, &self.namespace, name)
            .await
            .map_err(|failure| self.failed::<K>("read", &failure))
    }

    async fn named<K: Kind>(&self, name: &str) -> Result<Object<K>> {
        if let Some(object) = self.find(name).await? {
            return Ok(object);
        }
        let others = self.all::<K>().await?;
        let unknown = Error::unknown(K::NOUN, name, others.iter().map(|other| other.metadata.name.as_str()));
        Err(unknown
            .cause(format!("namespace `{}` has none of that name; it may have expired", self.namespace)))
    }

    /// The object, if it is still the one that the caller saw.
    async fn exact<K: Kind>(&self, Link { name, uid }: &Link) -> Result<Object<K>> {
        let object = self.named::<K>(name).await?;
        if object.metadata.uid == *uid { Ok(object) } else { Err(outdated::<K>(name, uid)) }
    }

    async fn post<K: Kind>(&self, object: Value) -> Result<Link> {
        let path = format!("{}?fieldValidation=Strict", K::resource().collection(Some(&self.namespace)));
        match self.api.create(&path, &object).await {
            Ok(reply) => Ok(Link { name: reply.object.name().into(), uid: reply.object.uid().into() }),
            Err(failure) if failure.code == 409 => {
                Err(Error::new(format!("{} `{}` exists already", K::NOUN, object.name()))
                    .hint("choose another name, or delete that one and wait for its receipt"))
            }
            Err(failure) => Err(self.failed::<K>("create", &failure)),
        }
    }

    async fn remove<K: Kind>(&self, link: &Link) -> Result<()> {
        self.exact::<K>(link).await?.delete(&self.api).await.map_err(|failure| match failure.code {
            409 => outdated::<K>(&link.name, &link.uid),
            _ => self.failed::<K>("delete", &failure),
        })
    }

    /// The object as it is when it `is_settled`, or when `patience` runs out.
    async fn until<K: Kind>(
        &self,
        name: &str,
        patience: Duration,
        is_settled: impl AsyncFn(&Object<K>) -> Result<bool>,
    ) -> Result<Object<K>> {
        let started = Instant::now();
        loop {
            let object = self.named::<K>(name).await?;
            let left = patience.saturating_sub(started.elapsed());
            if is_settled(&object).await? || left.is_zero() {
                return Ok(object);
            }
            let seen = json!({"metadata": {
                "namespace": self.namespace,
                "name": name,
                "resourceVersion": object.metadata.resource_version,
            }});
            let tick = started.elapsed().clamp(TICK, SLOWEST_TICK);
            let _ = tokio::time::timeout(left.min(tick), self.api.changed(&K::resource(), &seen)).await;
        }
    }

    fn failed<K: Kind>(&self, verb: &str, failure: &Failure) -> Error {
        let place =
            if K::IS_NAMESPACED { format!(" in namespace `{}`", self.namespace) } else { String::new() };
        let error = failure.error(format!("cannot {verb} {}{place}", K::resource().plural));
        match failure.code {
            404 if failure.message.starts_with("namespaces ") => {
                error.hint("give the grant's target namespace with -n")
            }
            404 => not_installed(),
            403 if failure.is_denied() && K::IS_NAMESPACED => error.hint(
                "give your grant's target namespace with -n, or ask the administrator for that permission",
            ),
            _ => error,
        }
    }
}

/// With the finalizer from the start, it gets a receipt even if it is deleted while no operator runs.
fn held(mut request: Value) -> Value {
    request["metadata"]["finalizers"] = json!([FINALIZER]);
    request
}

fn outdated<K: Kind>(name: &str, uid: &str) -> Error {
    let list = if K::KIND == MirrorSpec::KIND { "mirror" } else { "replica" };
    Error::new(format!("{} `{name}` does not have the UID {uid}, so nothing was done", K::NOUN))
        .cause("the one with that UID may have been replaced by another of its name")
        .hint(format!("see with `lockgate {list} list` whether this one is yours"))
}
