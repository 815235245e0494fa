//! A ClusterReplica, from its request to its receipt.

mod build;
mod clear;
mod rails;
mod verify;

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mirror::{self, Snapshot};
use super::queue::{Key, Next, Outcome};
use super::request::{Request, revoked, without_grant};
use super::runtime::Runtime;
use super::state::Record;
use super::{Operator, RESYNC};
use crate::api::{
    Approval, ApprovalSpec, Condition, ExistingTarget, MIRROR, Named, Object, Phase, ReplicaSpec,
    ReplicaStatus, Standing, Time,
};
use crate::copy::Namespaces;
use crate::plan::{Outline, Plan, Planner, claim_id};
use crate::policy::{DEFAULT_TTL, Policy, UNATTESTED};
use crate::stop::Stop;
pub(super) use rails::{binding, guest_role};

/// On a ledger: a hash of its grant's name, and what it counts as under that grant's limit.
const GRANT: &str = "lockgate.dev/grant";
pub(super) const SEAT: &str = "lockgate.dev/seat";

#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    pub outline: Outline,
    pub namespaces: Namespaces,
    /// Where its guests' ServiceAccounts are.
    pub guests: String,
    /// Kept here, so that it can be cleaned up when its grant is gone.
    pub target: Option<ExistingTarget>,
    pub expires_at: Time,
    pub step: Step,
    /// The owner and the name of the record with its objects.
    capture: (String, String),
    /// As last applied.
    quota: BTreeMap<String, Value>,
    warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Step {
    Planned,
    /// From here on its objects are its guests' to change, and are not written again.
    Restored(SystemTime),
    Ready,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Capture {
    pub plan: Plan,
    /// One for each of the plan's volumes, once all are ready.
    pub snapshots: Vec<Snapshot>,
}

pub(super) async fn ledger(operator: &Operator<'_>, key: &Key) -> Result<Option<Record<Ledger>>, Stop> {
    operator.store.load(key, ledger_name(key)).await
}

fn ledger_name(key: &Key) -> String {
    format!("replica-{}", key.uid)
}

pub(super) async fn reconcile(operator: &Operator<'_>, key: &Key) -> Outcome {
    let converge = async |request: Option<&mut Request<ReplicaSpec>>| match request {
        Some(request) if !request.object.is_being_deleted() => {
            let next = converge(operator, key, request).await;
            note_isolation(&mut request.status);
            next
        }
        request => clear::clear(operator, key, request).await,
    };
    operator.attend(key, converge).await
}

async fn converge(
    operator: &Operator<'_>,
    key: &Key,
    request: &mut Request<ReplicaSpec>,
) -> Result<Next, Stop> {
    let (spec, created) = (request.object.spec.clone(), request.object.metadata.creation_timestamp);
    let longest = created.plus(spec.ttl.unwrap_or(DEFAULT_TTL));
    if longest.min(*request.status.expires_at.get_or_insert(longest)).has_passed() {
        return operator.expire(key, &request.object).await;
    }
    let grant = async { Ok(operator.grant(&spec.grant_ref).await?) };
    let (grant, found) = tokio::try_join!(grant, ledger(operator, key))?;
    if request.status.standing.phase == Phase::Rejected {
        let has_begun = found.is_some() || request.status.plan.is_some();
        request.status.namespaces.clear();
        return if has_begun {
            clear::clear(operator, key, Some(request)).await
        } else {
            Ok(Next::Idle(RESYNC))
        };
    }
    operator.hold(&mut request.object, true).await?;
    let grant = grant.ok_or_else(|| without_grant(&spec.grant_ref, found.is_some()))?;
    let policy = Policy::new(&grant, &key.namespace, &spec)
        .map_err(|it| if found.is_some() { revoked(it) } else { it })?;
    let mut ledger = match found {
        Some(ledger) => ledger,
        None => match begin(operator, key, &request.object, policy).await? {
            Some(ledger) => ledger,
            None => {
                let message = format!("the grant allows {} replicas at once", grant.max_concurrent_replicas);
                request.status.standing = Standing::new(Phase::Blocked, "CapacityLimit", message);
                return Ok(Next::Await(RESYNC));
            }
        },
    };
    check(policy, &ledger).map_err(revoked)?;
    if ledger.target.as_ref() != policy.target {
        ledger.target = policy.target.cloned();
        operator.store.save(&mut ledger).await?;
    }
    describe(&mut request.status, &ledger, policy, created);
    if request.status.expires_at.is_some_and(Time::has_passed) {
        return operator.expire(key, &request.object).await;
    }

    let is_begun = !ledger.content.owned.is_empty();
    if !is_begun && !is_approved(operator, key, policy, &ledger.outline.status.revision).await? {
        let message = format!("revision {} needs approval", ledger.outline.status.revision);
        request.status.standing = Standing::new(Phase::AwaitingApproval, "AwaitingApproval", message);
        return Ok(Next::Await(RESYNC));
    }
    let runtime = operator.runtime(policy.target).await?;
    let mut builder = build::Builder { operator, runtime: &runtime, policy, ledger: &mut ledger };
    if builder.ledger.step == Step::Planned {
        if !is_begun {
            request.status.standing =
                Standing::new(Phase::Restoring, "Restoring", "its objects are being created");
            operator.publish(request).await?;
        }
        builder.restore().await?;
    } else {
        builder.maintain().await?;
    }
    let (standing, next) = builder.verify().await?;
    request.status.standing = standing;
    describe(&mut request.status, &ledger, policy, created);
    Ok(next)
}

/// Whether the grant, as it is now, still covers all that was copied.
pub(super) fn check(policy: Policy, ledger: &Ledger) -> Result<(), Stop> {
    let Outline { status, sources, volumes, .. } = &ledger.outline;
    let cluster = |target: Option<&ExistingTarget>| target.map(|target| target.cluster_uid.clone());
    if cluster(policy.target) != cluster(ledger.target.as_ref()) {
        return Err(Stop::Rejected("TargetNotGranted", "its target is now another cluster".into()));
    }
    sources.keys().try_for_each(|source| policy.require_source(source))?;
    volumes.iter().try_for_each(|claim| policy.require_volume(claim).map(drop))?;
    policy.require_count(status.resources.len())?;
    let ids = status.resources.iter().map(|copied| Id::from(copied.object.clone()));
    ids.filter(|id| !volumes.iter().any(|claim| claim_id(claim) == *id)).try_for_each(|id| {
        policy.permit(&id).map_err(|why| Stop::Rejected("GrantDenied", format!("{id}: {why}")))
    })
}

/// Whether its namespaces are still the ones that it made.
pub(super) async fn has_namespaces(
    operator: &Operator<'_>,
    runtime: &Runtime,
    ledger: &Record<Ledger>,
) -> Result<bool, Stop> {
    for owned in ledger.content.owned.iter().filter(|owned| owned.id.kind == "Namespace") {
        let live = operator.store.find_own(&runtime.api, &ledger.owner, owned).await?;
        if live.is_none_or(|live| live.is_being_deleted()) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn describe(status: &mut ReplicaStatus, ledger: &Ledger, policy: Policy, created: Time) {
    status.expires_at = Some(policy.expiry(created).min(ledger.expires_at));
    status.namespaces.clone_from(&ledger.namespaces);
    status.network_isolation = Some(if policy.is_isolated() { "attested" } else { "unverified" }.into());
    status.warnings = [&ledger.outline.warnings[..], &ledger.warnings].concat();
    status.plan = Some(ledger.outline.status.clone());
}

fn note_isolation(status: &mut ReplicaStatus) {
    const TYPE: &str = "NetworkIsolated";
    let conditions = &mut status.standing.conditions;
    conditions.retain(|condition| condition.r#type != TYPE);
    conditions.extend(status.network_isolation.as_ref().map(|isolation| match isolation.as_str() {
        "attested" => {
            Condition::new(TYPE, "True", "Attested", "the grant attests that NetworkPolicies are enforced")
        }
        _ => Condition::new(TYPE, "Unknown", "Unverified", UNATTESTED),
    }));
}

/// Captures the source, or takes a mirror's capture, and opens the ledger. `None` if the grant has no room.
async fn begin(
    operator: &Operator<'_>,
    key: &Key,
    replica: &Object<ReplicaSpec>,
    policy: Policy<'_>,
) -> Result<Option<Record<Ledger>>, Stop> {
    let mut expires_at = policy.expiry(replica.metadata.creation_timestamp);
    let (owner, name) = if replica.metadata.annotations.contains_key(MIRROR) {
        let (mirror, name, end) = mirror::origin(operator, replica).await?;
        expires_at = end.map_or(expires_at, |end| end.min(expires_at));
        (mirror, name)
    } else {
        policy.admit()?;
        (key.clone(), format!("capture-{}", key.uid))
    };
    let grant = format!("{:.32}", blake3::hash(replica.spec.grant_ref.as_bytes()).to_hex());
    let limit = policy.grant.max_concurrent_replicas as usize;
    let _seating = if limit > 0 { Some(operator.seating.lock().await) } else { None };
    if limit > 0 {
        let ledgers = operator.store.labelled(GRANT, &grant).await?;
        let seats: BTreeSet<_> =
            ledgers.iter().map(|it| it.text("/metadata/labels/lockgate.dev~1seat")).collect();
        if seats.len() >= limit && !seats.contains(owner.uid.as_str()) {
            return Ok(None);
        }
    }

    let _room = operator.captures.acquire().await;
    let capture = match operator.store.load::<Capture>(&owner, name.clone()).await? {
        Some(capture) => capture,
        None if owner == *key => capture(operator, key, name.clone(), policy, &[]).await?,
        None => {
            return Err(Stop::Rejected(
                "RevisionNotRetained",
                "its mirror no longer has that capture".into(),
            ));
        }
    };
    let outline = capture.content.value.plan.outline;
    let (namespaces, guests) = rails::names(key, policy, outline.sources.keys());
    let ledger = Ledger {
        outline,
        namespaces,
        guests,
        target: policy.target.cloned(),
        expires_at,
        step: Step::Planned,
        capture: (owner.to_string(), name),
        quota: BTreeMap::new(),
        warnings: Vec::new(),
    };
    let mut ledger = Record::new(key, ledger_name(key), ledger);
    ledger.labels.extend([(GRANT, grant), (SEAT, owner.uid)]);
    operator.store.save(&mut ledger).await?;
    Ok(Some(ledger))
}

/// Reads the source, and seals the plan under `name`.
pub(super) async fn capture(
    operator: &Operator<'_>,
    owner: &Key,
    name: String,
    policy: Policy<'_>,
    volumes: &[Named],
) -> Result<Record<Capture>, Stop> {
    let runtime = operator.runtime(policy.target).await?;
    let planner = Planner {
        host: &operator.api,
        remote: runtime.is_remote.then_some(&runtime.api),
        policy,
        volumes,
        revision_key: operator.store.revision_key,
    };
    let mut capture =
        Record::new(owner, name, Capture { plan: planner.plan().await?, snapshots: Vec::new() });
    operator.store.save_within(&mut capture, policy.grant.max_capture_bytes).await?;
    Ok(capture)
}

async fn is_approved(
    operator: &Operator<'_>,
    key: &Key,
    policy: Policy<'_>,
    revision: &str,
) -> Result<bool, Stop> {
    if ![policy.grant.approval, policy.request.approval].contains(&Approval::Manual) {
        return Ok(true);
    }
    let approvals = Object::<ApprovalSpec>::list(&operator.api, &key.namespace).await?;
    Ok(approvals.iter().any(|it| it.spec.replica_ref == key.link() && it.spec.revision == revision))
}
