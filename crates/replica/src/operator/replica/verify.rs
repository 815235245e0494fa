//! Tells when a restored replica works.

use std::collections::BTreeSet;
use std::time::Duration;

use lockgate_cluster::api::{Query, side_by_side};
use lockgate_cluster::health::{self, Health, Reason, State, Surroundings};
use lockgate_cluster::local;
use lockgate_cluster::object::Id;
use serde_json::Value;

use super::Step;
use super::build::{Builder, is_hook};
use crate::api::{Phase, Standing};
use crate::operator::RESYNC;
use crate::operator::queue::Next;
use crate::stop::Stop;

/// A CronJob is suspended, and makes nothing to wait for.
const AWAITED: [&str; 6] =
    ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"];
/// How long a cause must last to be believed. A Pod may well crash until the database beside it is up.
const REFUSAL_GRACE: Duration = Duration::from_secs(5);
const GRACE: Duration = Duration::from_secs(120);

impl Builder<'_> {
    pub async fn verify(&mut self) -> Result<(Standing, Next), Stop> {
        if let Step::Restored(at) = self.ledger.step {
            let (age, runs_pods) =
                (at.elapsed().unwrap_or_default(), local::runs_pods(&self.runtime.api).await?);
            if let Some((id, health)) = self.worst(runs_pods).await? {
                let pause = (age / 4).clamp(Duration::from_millis(20), Duration::from_secs(5));
                return Ok((unready(&id, &health, age), Next::Again(pause)));
            }
            self.add_hooks(runs_pods).await?;
            self.ledger.warnings.extend((!runs_pods).then(|| local::NO_NODE.to_owned()));
            self.ledger.step = Step::Ready;
            self.operator.store.save(self.ledger).await?;
        }
        let count = lockgate_common::text::counted(self.ledger.outline.status.resources.len(), "object");
        Ok((Standing::new(Phase::Ready, "Restored", format!("{count} restored")), Next::Again(RESYNC)))
    }

    /// The awaited workload that is furthest from working, if any does not. One that a guest deleted is not awaited.
    async fn worst(&self, runs_pods: bool) -> Result<Option<(Id, Health)>, Stop> {
        let (api, outline) = (&self.runtime.api, &self.ledger.outline);
        let copied =
            outline.status.resources.iter().filter(|copied| !outline.excused.contains(&copied.object));
        let ids =
            copied.map(|copied| Id::from(copied.object.clone())).filter(|id| AWAITED.contains(&id.builtin()));
        let in_copy =
            |id: Id| Id { namespace: id.namespace.map(|it| self.ledger.namespaces[&it].clone()), ..id };
        let ids: BTreeSet<_> = ids.map(in_copy).collect();
        let shelves: BTreeSet<_> =
            ids.iter().map(|id| (health::resource(&id.kind), id.namespace.as_deref())).collect();
        let lists =
            shelves.iter().map(|(resource, namespace)| api.list(resource, Query::within(*namespace), |_| {}));
        let mut live: Vec<Value> = Vec::new();
        for listing in side_by_side(lists).await {
            let is_open = |it: &Value| ids.contains(&Id::of(it)) && health::needs_surroundings(it, runs_pods);
            live.extend(listing?.items.into_iter().filter(is_open));
        }
        let namespaces: BTreeSet<_> = live.iter().map(|it| it["metadata"]["namespace"].as_str()).collect();
        let around = Surroundings::load(api, &Vec::from_iter(namespaces)).await?;
        let healths = side_by_side(live.iter().map(|it| health::judge(api, it, &around, runs_pods))).await;
        let unwell = live.iter().map(Id::of).zip(healths).filter(|(_, health)| !health.state.is_good());
        Ok(unwell.min_by_key(|(_, health)| health.state))
    }

    /// Only once their backends are known to run.
    async fn add_hooks(&mut self, runs_pods: bool) -> Result<(), Stop> {
        let outline = &self.ledger.outline;
        if !outline
            .status
            .resources
            .iter()
            .any(|copied| copied.object.group == "admissionregistration.k8s.io")
        {
            return Ok(());
        }
        if !runs_pods || !outline.excused.is_empty() {
            self.ledger
                .warnings
                .push("admission webhooks were not restored, since their backends may not run".into());
            return Ok(());
        }
        let (items, _) = self.copies().await?;
        self.stage(items.iter().filter(|item| is_hook(item)).collect()).await
    }
}

fn unready(id: &Id, health: &Health, age: Duration) -> Standing {
    let grace = match (&health.cause, health.state) {
        (_, State::Failed) => Duration::ZERO,
        (Some(cause), _) if cause.reason == Reason::RefusedAtAdmission => REFUSAL_GRACE,
        (Some(_), _) => GRACE,
        (None, _) => Duration::MAX,
    };
    let message = format!("{id}: {}", health.cause.as_ref().map_or(&health.detail, |cause| &cause.message));
    if age >= grace {
        Standing::new(Phase::Blocked, "WorkloadNotReady", message)
    } else {
        Standing::new(Phase::Verifying, "Verifying", message)
    }
}
