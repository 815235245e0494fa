//! Creating copies, in an order in which each finds what it needs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lockgate_cluster::api::{APPLY, Failure, MERGE, Reply, encode};
use lockgate_cluster::json::{self, Fields};
use lockgate_cluster::{Api, health};
use serde_json::{Value, json};

use super::Item;

pub const MANAGER: &str = "lockgate-replica";
const PAUSE: Duration = Duration::from_millis(20);
/// For a namespace, a kind or a permission that has only just been made.
pub const NEWBORN_PATIENCE: Duration = Duration::from_secs(30);

/// `items` in groups that can each be created at once, by `rank`.
pub fn in_stages<'a, K: Ord>(
    items: impl IntoIterator<Item = &'a Item>,
    rank: impl Fn(&Item) -> K,
) -> impl Iterator<Item = Vec<&'a Item>> {
    let mut stages = BTreeMap::<K, Vec<&Item>>::new();
    items.into_iter().for_each(|item| stages.entry(rank(item)).or_default().push(item));
    stages.into_values()
}

/// Repeats `attempt` for as long as it fails in a way that `may_pass`, within `patience`.
pub async fn insist<T, F: Future<Output = Result<T, Failure>>>(
    patience: Duration,
    may_pass: impl Fn(&Failure) -> bool,
    attempt: impl Fn() -> F,
) -> Result<T, Failure> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(failure) if may_pass(&failure) && started.elapsed() < patience => {
                tokio::time::sleep(PAUSE.max(started.elapsed() / 8)).await;
            }
            outcome => return outcome,
        }
    }
}

/// For an answer that is no refusal, but not yet the one that is awaited.
pub fn not_yet(message: &str) -> Failure {
    Failure { code: 504, message: message.to_owned(), causes: Vec::new() }
}

pub fn is_not_yet(failure: &Failure) -> bool {
    failure.code == 504
}

/// Waits until the object at `path` is as `wanted`.
pub async fn await_state(api: &Api, path: &str, wanted: fn(&Value) -> bool) -> Result<Value, Failure> {
    let late = || not_yet("its controller did not take it up");
    let look = || async { Some(api.get(path).await?).filter(wanted).ok_or_else(late) };
    insist(NEWBORN_PATIENCE, is_not_yet, look).await
}

pub fn is_established(definition: &Value) -> bool {
    definition.condition("Established", "True").is_some()
}

/// Sends a write again while what it needs has only just been made.
async fn write<F: Future<Output = Result<Reply, Failure>>>(
    attempt: impl Fn() -> F,
) -> Result<Value, Failure> {
    let may_pass = |failure: &Failure| {
        let is_unserved = failure.code == 404 && !failure.message.starts_with("namespaces ");
        let lost_race = failure.code == 409 && failure.message.contains("the object has been modified");
        is_unserved || lost_race || health::is_passing(&failure.message)
    };
    Ok(insist(NEWBORN_PATIENCE, may_pass, attempt).await?.object)
}

/// Creates `item`. `None` if there is one of that name already.
pub async fn create(api: &Api, item: &Item, manager: &str) -> Result<Option<Value>, Failure> {
    let path = format!("{}?fieldManager={}", item.collection(), encode(manager));
    match write(|| api.create(&path, &item.object)).await {
        Err(failure) if failure.code == 409 && failure.message.ends_with("already exists") => Ok(None),
        created => created.map(Some),
    }
}

pub async fn apply(api: &Api, item: &Item, manager: &str) -> Result<Value, Failure> {
    let path = format!("{}?fieldManager={}&force=true", item.path(), encode(manager));
    write(|| api.patch(&path, APPLY, &item.object)).await
}

/// Creates or overwrites `item`, with the field managers that it had in the source. A later apply then meets
/// the conflicts, and removes the fields, that it would there.
pub async fn put(api: &Api, item: &Item) -> Result<(), Failure> {
    let managers = item.object.list("/metadata/managedFields");
    let mut bare = item.clone();
    json::remove(&mut bare.object, "/metadata", &["managedFields"]);
    // A write gives every field to its own manager. Made as the source's was, it often needs no correction.
    let first = managers.first().unwrap_or(&Value::Null);
    let manager = first["manager"].as_str().unwrap_or(MANAGER);
    let path = format!("{}?fieldManager={}", item.path(), encode(manager));
    let written = if first["operation"] == "Apply" {
        apply(api, &bare, manager).await?
    } else if let Some(created) = create(api, &bare, manager).await? {
        created
    } else {
        write(|| api.patch(&path, MERGE, &bare.object)).await?
    };
    let essence = |entry: &Value| ["manager", "operation", "fieldsV1"].map(|field| entry[field].clone());
    if !written.list("/metadata/managedFields").iter().map(essence).eq(managers.iter().map(essence)) {
        // One empty entry stands for none.
        let managers = if managers.is_empty() { json!([{}]) } else { managers.into() };
        let patch = json!({"metadata": {"managedFields": managers}});
        write(|| api.patch(&path, MERGE, &patch)).await?;
    }
    Ok(())
}
