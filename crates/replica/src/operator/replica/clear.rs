//! Deletes what a replica made: first the ways in, then its objects, last the records of them.

use lockgate_cluster::api::{Query, Resource};
use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;

use crate::api::{AccessSpec, Object, Ref, ReplicaSpec};
use crate::copy::Item;
use crate::operator::owned::Owned;
use crate::operator::queue::{Key, Next};
use crate::operator::request::Request;
use crate::operator::runtime::Runtime;
use crate::operator::{Operator, REPLICA};
use crate::stop::Stop;

pub(super) async fn clear(
    operator: &Operator<'_>,
    key: &Key,
    request: Option<&mut Request<ReplicaSpec>>,
) -> Result<Next, Stop> {
    operator.wind_up(key, request, async |remaining| pass(operator, key, remaining).await).await
}

async fn pass(operator: &Operator<'_>, key: &Key, remaining: &mut Vec<Ref>) -> Result<(), Stop> {
    let (api, store) = (&operator.api, &operator.store);
    let accesses = Object::<AccessSpec>::list(api, &key.namespace).await?;
    for access in accesses.iter().filter(|access| access.spec.replica_uid == key.uid) {
        access.delete(api).await?;
        remaining.push(access.reference());
    }
    remaining.extend(store.labelled(REPLICA, &key.uid).await?.iter().map(|ledger| Ref::from(Id::of(ledger))));

    let (owned, target) = match super::ledger(operator, key).await? {
        Some(ledger) => (ledger.content.owned, ledger.content.value.target),
        None => (strays(operator, key).await?, None),
    };
    let made = || owned.iter().filter(|owned| owned.uid.is_some()).map(|owned| owned.id.clone());
    if !remaining.is_empty() {
        remaining.extend(made());
        return Ok(());
    }
    if !owned.is_empty() {
        let runtime = operator.runtime(target.as_ref()).await.inspect_err(|_| remaining.extend(made()))?;
        remaining.extend(store.unmake(&runtime, key, &owned).await?);
        if remaining.is_empty() {
            remaining.extend(volumes(&runtime, made().collect()).await?);
        }
    }
    if remaining.is_empty() {
        for record in store.of(key).await? {
            store.delete(&record).await?;
            remaining.push(Id::of(&record).into());
        }
    }
    Ok(())
}

/// Should the ledger be lost, the namespaces still bear their marks.
async fn strays(operator: &Operator<'_>, key: &Key) -> Result<Vec<Owned>, Stop> {
    let labels = format!("{REPLICA}={}", key.uid);
    let query = Query { labels: &labels, only_metadata: true, ..Query::default() };
    let listing =
        operator.api.list(&Resource::new("v1", "Namespace", "namespaces", false), query, |_| {}).await?;
    Ok(listing.items.into_iter().map(|it| Owned::intended(&Item::new("namespaces", it), false)).collect())
}

/// Those provisioned for its claims. Their class decides whether they go, but they may hold copied data.
async fn volumes(runtime: &Runtime, made: Vec<Ref>) -> Result<Vec<Ref>, Stop> {
    let resource = Resource::new("v1", "PersistentVolume", "persistentvolumes", false);
    let trim = |volume: &mut _| lockgate_cluster::json::remove(volume, "/metadata", &["managedFields"]);
    let mut volumes = runtime.api.list(&resource, Query::default(), trim).await?.items;
    volumes.retain(|volume| {
        let claimant = Ref::from(Id::core("Namespace", None, volume.text("/spec/claimRef/namespace")));
        made.contains(&claimant)
            && !volume["metadata"]["annotations"]["pv.kubernetes.io/provisioned-by"].is_null()
    });
    Ok(volumes.iter().map(|volume| Id::of(volume).into()).collect())
}
