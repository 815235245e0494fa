//! A ReplicaMirror: a line of ClusterReplicas, its generations, each made by one run.
//!
//! One write of the mirror's status switches generations. All else follows from that status, so the old one is
//! deleted only after the new one was Ready.

mod run;
mod snapshot;

use std::time::Duration;

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;
use serde_json::Value;

use super::queue::{Key, Next, Outcome};
use super::replica::Capture;
use super::request::{GRANT_CHANGED, Request, revoked, without_grant};
use super::{OWNER, Operator, RESYNC};
use crate::api::{
    Action, Kind, Link, MIRROR, MirrorSpec, MirrorStatus, Object, Phase, Ref, ReplicaSpec, RunSpec, Standing,
    Time, manifest,
};
use crate::copy::Item;
use crate::copy::restore::{MANAGER, create};
use crate::policy::{DEFAULT_TTL, Policy};
use crate::stop::Stop;
pub(super) use snapshot::Snapshot;

const RUNS_KEPT: usize = 32;

/// Of the record that holds the capture of the sync run `revision`.
fn record_name(revision: &Link) -> String {
    format!("revision-{}", revision.uid)
}

/// A name that is the same on every attempt, so that a repeated creation makes nothing twice.
fn derived_name(mirror: &str, uid: &str) -> String {
    format!("{}-{uid:.8}", format!("{mirror:.50}").trim_end_matches(['.', '-']))
}

pub(super) async fn reconcile(operator: &Operator<'_>, key: &Key) -> Outcome {
    let converge = async |request: Option<&mut Request<MirrorSpec>>| match request {
        Some(request) if !request.object.is_being_deleted() => converge(operator, key, request).await,
        request => operator.wind_up(key, request, async |_, left| clear(operator, key, left).await).await,
    };
    operator.attend(key, converge).await
}

/// A mirror takes up its own runs. This only answers one that no mirror will.
pub(super) async fn reconcile_run(operator: &Operator<'_>, key: &Key) -> Outcome {
    let converge = async |run: Option<&mut Request<RunSpec>>| {
        let Some(run) = run.filter(|run| run.status.standing.phase == Phase::Pending) else {
            return Ok(Next::Never);
        };
        let mirror = Key::new::<MirrorSpec>(&key.namespace, run.object.spec.mirror_ref.clone());
        match operator.current::<MirrorSpec>(&mirror).await?.filter(|it| !it.status.standing.phase.is_final())
        {
            Some(_) => Ok(Next::Never),
            None => Err(Stop::Rejected(
                "MirrorUnavailable",
                "no mirror of that name and UID is in service".into(),
            )),
        }
    };
    operator.attend(key, converge).await
}

/// For a replica that says it is a generation: its mirror, the record to restore, and when the mirror ends.
pub(super) async fn origin(
    operator: &Operator<'_>,
    replica: &Object<ReplicaSpec>,
) -> Result<(Key, String, Option<Time>), Stop> {
    let (namespace, name) = (&replica.metadata.namespace, &replica.metadata.name);
    let impostor = || Stop::Rejected("NotAGeneration", "no run of its mirror is making it".into());
    let key = owner_of(replica).filter(|key| key.namespace == *namespace).ok_or_else(impostor)?;
    let mirror = operator.current::<MirrorSpec>(&key).await?.filter(|it| it.spec.template == replica.spec);
    let status = mirror.ok_or_else(impostor)?.status;
    let run =
        status.pending_run.filter(|run| derived_name(&key.name, &run.uid) == *name).ok_or_else(impostor)?;
    let run =
        operator.current::<RunSpec>(&Key::new::<RunSpec>(namespace, run)).await?.ok_or_else(impostor)?;
    Ok((key, record_name(&run.spec.revision_ref.clone().unwrap_or(run.link())), status.expires_at))
}

fn owner_of(replica: &Object<ReplicaSpec>) -> Option<Key> {
    replica.metadata.annotations.get(OWNER).and_then(|owner| Key::parse(owner))
}

/// A mirror, with all that is of it, oldest first.
struct Mirror<'a> {
    operator: &'a Operator<'a>,
    key: &'a Key,
    request: &'a mut Request<MirrorSpec>,
    policy: Policy<'a>,
    generations: Vec<Object<ReplicaSpec>>,
}

async fn family(
    operator: &Operator<'_>,
    key: &Key,
) -> Result<(Vec<Object<RunSpec>>, Vec<Object<ReplicaSpec>>), Stop> {
    let (api, namespace) = (&operator.api, &key.namespace);
    let (mut runs, mut generations) =
        tokio::try_join!(Object::<RunSpec>::list(api, namespace), Object::list(api, namespace))?;
    runs.retain(|run| run.spec.mirror_ref == key.link());
    generations.retain(|replica| owner_of(replica).as_ref() == Some(key));
    Ok((runs, generations))
}

async fn converge(
    operator: &Operator<'_>,
    key: &Key,
    request: &mut Request<MirrorSpec>,
) -> Result<Next, Stop> {
    let (spec, created) = (request.object.spec.clone(), request.object.metadata.creation_timestamp);
    let longest = created.plus(spec.template.ttl.unwrap_or(DEFAULT_TTL));
    let end = longest.min(*request.status.expires_at.get_or_insert(longest));
    if end.has_passed() {
        return operator.expire(key, &request.object).await;
    }
    let has_begun = request.status.captured_at.is_some() || request.status.pending_run.is_some();
    if request.status.standing.phase == Phase::Rejected {
        if request.status.standing.reason != GRANT_CHANGED {
            return Ok(Next::Idle(RESYNC));
        }
        let MirrorStatus { standing, expires_at, .. } = request.status.clone();
        request.status = MirrorStatus { standing, expires_at, ..MirrorStatus::default() };
        return operator.wind_up(key, Some(request), async |_, left| clear(operator, key, left).await).await;
    }
    operator.hold(&mut request.object, true).await?;
    let grant = operator.grant(&spec.template.grant_ref).await?;
    let grant = grant.ok_or_else(|| without_grant(&spec.template.grant_ref, has_begun))?;
    let allowed =
        Policy::new(&grant, &key.namespace, &spec.template).and_then(|it| check(it, &spec, has_begun));
    let policy = allowed.map_err(|stop| if has_begun { revoked(stop) } else { stop })?;
    let end = *request.status.expires_at.insert(policy.expiry(created).min(end));
    if end.has_passed() {
        return operator.expire(key, &request.object).await;
    }

    let (runs, generations) = family(operator, key).await?;
    let mut runs: Vec<_> = runs.into_iter().map(Request::from).collect();
    let mut mirror = Mirror { operator, key, request, policy, generations };
    // The run in hand comes first, since creation times are only to the second.
    let status = &mirror.request.status;
    let open =
        runs.iter_mut().filter(|run| is_open(&run.object) && status.active_run != Some(run.object.link()));
    let next = match open.min_by_key(|run| status.pending_run != Some(run.object.link())) {
        Some(run) => mirror.advance(run).await?,
        None => mirror.rest(&runs).await?,
    };
    operator.publish(mirror.request).await?;
    let is_tidy = mirror.tidy(&mut runs).await?;
    Ok(if is_tidy { next } else { next.at_most(Duration::from_secs(1)) })
}

/// Later on, a lower limit in the grant only slows the mirror down, or shortens its memory.
fn check<'a>(policy: Policy<'a>, spec: &MirrorSpec, has_begun: bool) -> Result<Policy<'a>, Stop> {
    spec.volumes.iter().try_for_each(|claim| policy.require_volume(claim).map(drop))?;
    spec.template.replication.namespaces.iter().try_for_each(|source| policy.require_source(&source.0))?;
    let limits = &policy.grant.mirror;
    if has_begun {
        Ok(policy)
    } else if spec.interval.is_some_and(|interval| interval < limits.min_interval) {
        Err(Stop::Rejected(
            "IntervalNotGranted",
            format!("the grant allows a sync every {}", limits.min_interval),
        ))
    } else if spec.retain_revisions.is_some_and(|count| count > limits.max_revisions) {
        Err(Stop::Rejected(
            "RevisionsNotGranted",
            format!("the grant allows {} revisions", limits.max_revisions),
        ))
    } else {
        policy.admit().map(|_| policy)
    }
}

fn is_open(run: &Object<RunSpec>) -> bool {
    run.status.standing.phase.is_under_way() || run.status.standing.phase == Phase::AwaitingApproval
}

impl Mirror<'_> {
    /// With no run to make: says how it stands, and starts the first sync, or one that is due.
    async fn rest(&mut self, runs: &[Request<RunSpec>]) -> Result<Next, Stop> {
        let (spec, status) = (&self.request.object.spec, &mut self.request.status);
        status.pending_run = None;
        let finished = runs.iter().filter(|run| run.status.finished_at.is_some());
        let last = finished.max_by_key(|run| run.status.finished_at);
        let interval =
            spec.interval.filter(|_| !spec.suspend).map(|it| it.max(self.policy.grant.mirror.min_interval));
        let since = last.and_then(|run| run.status.finished_at).max(status.activated_at);
        status.next_sync_at = since.zip(interval).map(|(since, interval)| since.plus(interval));
        if since.is_none() || status.next_sync_at.is_some_and(Time::has_passed) {
            let after = last.map_or(&self.key.uid, |run| &run.object.metadata.uid);
            let sync = RunSpec { mirror_ref: self.key.link(), action: Action::Sync, revision_ref: None };
            let name = derived_name(&format!("{:.40}-sync", self.key.name), after);
            let run = manifest::<RunSpec>(&self.key.namespace, &name, &sync);
            create(&self.operator.api, &Item::new(&RunSpec::resource().plural, run), MANAGER).await?;
            return Ok(Next::Await(Duration::from_secs(1)));
        }
        let active = self.generations.iter().find(|it| Some(it.link()) == status.active_replica);
        let failure = last.map(|run| &run.status.standing).filter(|standing| standing.phase == Phase::Failed);
        status.standing = match (active.map(|replica| &replica.status.standing), failure) {
            (Some(active), _) if active.phase != Phase::Ready => {
                let message = format!("its generation is {}: {}", active.phase, active.message);
                Standing::new(Phase::Blocked, "GenerationLost", message)
            }
            (Some(_), Some(failure)) => {
                let message =
                    format!("the last run failed, and the generation before it serves: {}", failure.message);
                Standing::new(Phase::Ready, "LastRunFailed", message)
            }
            (Some(_), None) => Standing::new(Phase::Ready, "Active", "its generation serves"),
            (None, Some(failure)) => Standing::new(Phase::Blocked, &failure.reason, &failure.message),
            (None, None) => {
                Standing::new(Phase::Blocked, "GenerationLost", "its generation was deleted; sync it")
            }
        };
        Ok(Next::Await(status.next_sync_at.map_or(RESYNC, |at| at.left().min(RESYNC))))
    }

    /// Brings runs, generations and revisions in line with the status. Returns whether nothing is left to do.
    async fn tidy(&self, runs: &mut [Request<RunSpec>]) -> Result<bool, Stop> {
        let (operator, status) = (self.operator, &self.request.status);
        let surplus = runs.len().saturating_sub(RUNS_KEPT);
        for (index, run) in runs.iter_mut().enumerate() {
            let link = run.object.link();
            let standing = &mut run.status.standing;
            if status.active_run.as_ref() == Some(&link) {
                *standing = Standing::new(Phase::Active, "Active", "its generation serves");
                run.status.finished_at = status.activated_at;
            } else if status.revisions.contains(&link) {
                *standing = Standing::new(Phase::Retained, "Retained", "the mirror can be reset to it");
            } else if matches!(standing.phase, Phase::Active | Phase::Retained) {
                *standing = Standing::new(Phase::Retired, "Retired", "its generation was replaced");
            } else if index < surplus && !is_open(&run.object) {
                run.object.delete(&operator.api).await?;
            }
            operator.publish(run).await?;
        }
        let candidate = status.pending_run.as_ref().map(|run| derived_name(&self.key.name, &run.uid));
        for replica in &self.generations {
            if Some(replica.link()) != status.active_replica
                && Some(&replica.metadata.name) != candidate.as_ref()
            {
                replica.delete(&operator.api).await?;
            }
        }
        let kept: Vec<_> = status.revisions.iter().chain(&status.pending_run).map(record_name).collect();
        let mut records = operator.store.of(self.key).await?;
        records.retain(|record| !kept.iter().any(|name| name == record.name()));
        Ok(forget(operator, self.key, records).await?.is_empty())
    }

    fn generation(&self, name: &str) -> Item {
        let mut replica =
            manifest::<ReplicaSpec>(&self.key.namespace, name, &self.request.object.spec.template);
        replica["metadata"]["annotations"] =
            serde_json::json!({OWNER: self.key.to_string(), MIRROR: self.key.name});
        Item::new(&ReplicaSpec::resource().plural, replica)
    }
}

/// Deletes revisions, each after its snapshots. Returns what was still there.
async fn forget(operator: &Operator<'_>, key: &Key, records: Vec<Value>) -> Result<Vec<Ref>, Stop> {
    let (store, mut remaining) = (&operator.store, Vec::new());
    for record in records {
        let revision = store.load::<Capture>(key, record.name().to_owned()).await?;
        let owned = revision.map(|revision| revision.content.owned).unwrap_or_default();
        let snapshots = store.unmake(&operator.host(), key, &owned).await?;
        if snapshots.is_empty() {
            store.delete(&record).await?;
        }
        remaining.extend(snapshots.into_iter().chain([Id::of(&record).into()]));
    }
    Ok(remaining)
}

async fn clear(operator: &Operator<'_>, key: &Key, remaining: &mut Vec<Ref>) -> Result<(), Stop> {
    let (runs, generations) = family(operator, key).await?;
    for replica in generations.iter().filter(|replica| replica.is_held() || !replica.is_being_deleted()) {
        replica.delete(&operator.api).await?;
        let namespaces =
            replica.status.namespaces.values().map(|name| Id::core("Namespace", None, name).into());
        remaining.extend(namespaces.chain([replica.reference()]));
    }
    for run in runs.iter().filter(|run| !run.is_being_deleted()) {
        run.delete(&operator.api).await?;
        remaining.push(run.reference());
    }
    // A generation whose finalizer was taken off is gone before its namespaces are.
    let ledgers = operator.store.labelled(super::replica::SEAT, &key.uid).await?;
    remaining.extend(ledgers.iter().map(|ledger| Ref::from(Id::of(ledger))));
    if ledgers.is_empty() {
        remaining.extend(forget(operator, key, operator.store.of(key).await?).await?);
    }
    Ok(())
}
