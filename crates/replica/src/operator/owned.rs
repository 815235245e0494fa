//! Making objects outside a replica's namespaces so that exactly those can be deleted later.
//!
//! The intent is saved, then the object is created with a mark that nobody else can compute, then its UID is
//! saved. Wherever the operator dies, it can tell its own object from another of that name.

use lockgate_cluster::Api;
use lockgate_cluster::api::{Failure, Query, Resource, side_by_side};
use lockgate_cluster::json::{self, Fields};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::OWNER;
use super::queue::Key;
use super::runtime::Runtime;
use super::state::{Record, Store};
use crate::api::Ref;
use crate::copy::Item;
use crate::copy::restore::{self, MANAGER};
use crate::stop::Stop;

const MARK: &str = "lockgate.dev/mark";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Owned {
    pub id: Ref,
    path: String,
    pub is_remote: bool,
    /// `None` while it is only intended.
    pub uid: Option<String>,
}

impl Owned {
    fn intended(item: &Item, is_remote: bool) -> Self {
        Self { id: item.id().into(), path: item.path(), is_remote, uid: None }
    }
}

impl Store {
    /// Creates those of `items` that are not there yet. Returns those whose name another object has.
    pub async fn make<T: Serialize>(
        &self,
        runtime: &Runtime,
        record: &mut Record<T>,
        items: Vec<Item>,
    ) -> Result<Vec<Ref>, Stop> {
        let (known, mut indexes) = (record.content.owned.len(), Vec::new());
        for item in &items {
            let (owned, intended) = (&mut record.content.owned, Owned::intended(item, runtime.is_remote));
            let index =
                owned.iter().position(|it| (&it.path, it.is_remote) == (&intended.path, intended.is_remote));
            indexes.push(index.unwrap_or(owned.len()));
            owned.extend(index.is_none().then_some(intended));
        }
        if record.content.owned.len() > known {
            self.save(record).await?;
        }
        let attempts = items.into_iter().zip(&indexes).map(|(item, &index)| {
            self.make_one(&runtime.api, &record.owner, &record.content.owned[index], item)
        });
        let outcomes = side_by_side(attempts).await;
        let (mut foreign, mut is_changed, mut refusal) = (Vec::new(), false, None);
        for (index, outcome) in indexes.into_iter().zip(outcomes) {
            let owned = &mut record.content.owned[index];
            match outcome {
                Ok(Some(uid)) => is_changed |= owned.uid.replace(uid).is_none(),
                Ok(None) => foreign.push(owned.id.clone()),
                Err(failure) => refusal = Some(refused(&failure, &owned.id)),
            }
        }
        if is_changed {
            self.save(record).await?;
        }
        refusal.map_or(Ok(foreign), Err)
    }

    /// As [`make`](Self::make), for what must be our own.
    pub async fn make_all<T: Serialize>(
        &self,
        runtime: &Runtime,
        record: &mut Record<T>,
        items: Vec<Item>,
    ) -> Result<(), Stop> {
        match self.make(runtime, record, items).await?.first() {
            Some(id) => Err(Stop::Blocked(
                "OwnershipConflict",
                format!("{id} is not this request's own, and is never adopted"),
            )),
            None => Ok(()),
        }
    }

    /// Its UID, if it is ours.
    async fn make_one(
        &self,
        api: &Api,
        owner: &Key,
        owned: &Owned,
        mut item: Item,
    ) -> Result<Option<String>, Failure> {
        if owned.uid.is_none() {
            json::remove(&mut item.object, "/metadata", &["managedFields"]);
            let annotations = &mut item.object["metadata"]["annotations"];
            annotations[OWNER] = owner.to_string().into();
            annotations[MARK] = self.mark(owner, &owned.path).into();
            if let Some(created) = restore::create(api, &item, MANAGER).await? {
                return Ok(Some(created.uid().to_owned()));
            }
        }
        let live = self.find_own(api, owner, owned).await?;
        Ok(live.filter(|live| !live.is_being_deleted()).map(|live| live.uid().to_owned()))
    }

    pub async fn find_own(&self, api: &Api, owner: &Key, owned: &Owned) -> Result<Option<Value>, Failure> {
        Ok(api.find(&owned.path).await?.filter(|live| match &owned.uid {
            Some(uid) => live.uid() == uid,
            None => live["metadata"]["annotations"][MARK] == self.mark(owner, &owned.path),
        }))
    }

    /// Asks for the deletion of those of `owned` that are on `runtime`. Returns those that were still there.
    pub async fn unmake(&self, runtime: &Runtime, owner: &Key, owned: &[Owned]) -> Result<Vec<Ref>, Stop> {
        let api = &runtime.api;
        let remove = async |owned: &Owned| {
            let Some(live) = self.find_own(api, owner, owned).await? else { return Ok(None) };
            if !live.is_being_deleted() && !is_in_use(api, &live).await? {
                api.delete(&owned.path, live.uid()).await?;
            }
            Ok::<_, Failure>(Some(owned.id.clone()))
        };
        // What guards or defines a namespace's content must outlast it.
        let goes_first = |it: &&Owned| {
            it.id.namespace.is_some()
                || it.id.kind == "Namespace"
                || it.id.kind.ends_with("WebhookConfiguration")
        };
        let (first, last): (Vec<_>, Vec<_>) =
            owned.iter().filter(|it| it.is_remote == runtime.is_remote).partition(goes_first);
        let mut remaining = Vec::new();
        for wave in [first, last] {
            if remaining.is_empty() {
                for found in side_by_side(wave.into_iter().map(remove)).await {
                    remaining.extend(found?);
                }
            } else {
                remaining.extend(wave.into_iter().filter(|it| it.uid.is_some()).map(|it| it.id.clone()));
            }
        }
        Ok(remaining)
    }
}

/// Deleting a definition deletes every object of its kind, whoever made it.
async fn is_in_use(api: &Api, live: &Value) -> Result<bool, Failure> {
    let Some(resource) = Resource::defined_by(live).next() else { return Ok(false) };
    let query = Query { only_metadata: true, one_page: true, ..Query::default() };
    Ok(!api.list(&resource, query, |_| {}).await?.items.is_empty())
}

/// The server's complaint about a Secret can quote it.
pub(super) fn refused(failure: &Failure, id: &Ref) -> Stop {
    let mut failure = failure.clone();
    if id.kind == "Secret" && matches!(failure.code, 400 | 422 | 500) {
        failure.message = format!("the API server answered {}", failure.code);
    }
    Stop::of(&failure, "GuestApplyFailed", format!("cannot create {id}"))
}
