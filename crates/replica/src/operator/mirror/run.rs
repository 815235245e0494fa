//! One run: capture, a new generation, and the switch to it.

use std::time::Duration;

use super::{Mirror, derived_name, record_name, snapshot};
use crate::api::{Link, Phase, RunSpec, Standing, Time};
use crate::copy::restore::{MANAGER, create};
use crate::operator::RESYNC;
use crate::operator::queue::Next;
use crate::operator::replica::{self, Capture};
use crate::operator::request::Request;
use crate::stop::Stop;

/// For a run, not counting a wait for approval.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const DEFAULT_REVISIONS: u32 = 2;

impl Mirror<'_> {
    pub(super) async fn advance(&mut self, run: &mut Request<RunSpec>) -> Result<Next, Stop> {
        let link = run.object.link();
        if self.request.status.pending_run.as_ref() != Some(&link) {
            self.request.status.pending_run = Some(link.clone());
            self.request.status.standing = syncing(&link);
            // A generation is let in only while the status names its run.
            self.operator.publish(self.request).await?;
        }
        match self.step(run).await {
            Err(Stop::Blocked(reason, message) | Stop::Rejected(reason, message)) => {
                run.status.standing = Standing::new(Phase::Failed, reason, message);
                run.status.finished_at = Some(Time::now());
                self.operator.publish(run).await?;
                self.request.status.pending_run = None;
                Ok(Next::NOW)
            }
            next => next,
        }
    }

    async fn step(&mut self, run: &mut Request<RunSpec>) -> Result<Next, Stop> {
        let (link, started) = (run.object.link(), *run.status.started_at.get_or_insert_with(Time::now));
        let name = derived_name(&self.key.name, &link.uid);
        let Some(replica) = self.generations.iter().find(|replica| replica.metadata.name == name) else {
            if run.status.replica_ref.is_some() {
                return Err(Stop::Rejected("GenerationLost", "its generation was deleted".into()));
            } else if !self.capture(run).await? {
                run.status.standing =
                    Standing::new(Phase::Capturing, "Capturing", "snapshots are being taken");
                let pause = (started.age() / 4).clamp(Duration::from_millis(250), Duration::from_secs(10));
                return in_time(started, &run.status.standing).map(|()| Next::Again(pause));
            }
            return match create(&self.operator.api, &self.generation(&name), MANAGER).await? {
                Some(_) => Ok(Next::NOW),
                None => {
                    Err(Stop::Rejected("OwnershipConflict", format!("another replica is called `{name}`")))
                }
            };
        };
        run.status.replica_ref = Some(replica.link());
        run.status.captured_at = replica.status.plan.as_ref().map(|plan| plan.captured_at);
        let (standing, status) = (&replica.status.standing, &mut self.request.status);
        match standing.phase {
            Phase::Ready if !replica.is_being_deleted() => {}
            Phase::AwaitingApproval => {
                let message = format!("replica `{name}`: {}", standing.message);
                run.status.standing = Standing::new(Phase::AwaitingApproval, "AwaitingApproval", message);
                run.status.started_at = None;
                status.standing = run.status.standing.clone();
                return Ok(Next::Await(RESYNC));
            }
            phase if phase.is_under_way() => {
                run.status.standing =
                    Standing::new(Phase::Restoring, "Restoring", format!("replica `{name}` is being made"));
                status.standing = syncing(&link);
                return in_time(started, standing).map(|()| Next::Await(RESYNC));
            }
            _ => {
                return Err(Stop::Rejected(
                    "GenerationFailed",
                    format!("{}: {}", standing.reason, standing.message),
                ));
            }
        }

        if run.object.spec.revision_ref.is_none() {
            let wanted = self.request.object.spec.retain_revisions.unwrap_or(DEFAULT_REVISIONS);
            let count = wanted.min(self.policy.grant.mirror.max_revisions) as usize;
            status.revisions.push(link.clone());
            status.revisions.drain(..status.revisions.len().saturating_sub(count));
        }
        (status.active_run, status.pending_run) = (Some(link), None);
        (status.active_replica, status.namespaces) =
            (Some(replica.link()), replica.status.namespaces.clone());
        (status.captured_at, status.activated_at) = (run.status.captured_at, Some(Time::now()));
        Ok(Next::NOW)
    }

    /// Returns whether the run's revision is whole, snapshots and all.
    async fn capture(&self, run: &Request<RunSpec>) -> Result<bool, Stop> {
        let operator = self.operator;
        if let Some(revision) = &run.object.spec.revision_ref {
            let unknown = || {
                Stop::Rejected("RevisionNotRetained", format!("revision `{}` is not retained", revision.name))
            };
            return self.request.status.revisions.contains(revision).then_some(true).ok_or_else(unknown);
        }
        let (name, volumes) = (record_name(&run.object.link()), &self.request.object.spec.volumes);
        let _room = operator.captures.acquire().await;
        let mut revision = match operator.store.load::<Capture>(self.key, name.clone()).await? {
            Some(revision) => revision,
            None => replica::capture(operator, self.key, name, self.policy, volumes).await?,
        };
        snapshot::take(operator, self.policy, &run.object.metadata.uid, &mut revision).await
    }
}

fn syncing(run: &Link) -> Standing {
    Standing::new(Phase::Syncing, "Syncing", format!("run `{}` is under way", run.name))
}

fn in_time(started: Time, standing: &Standing) -> Result<(), Stop> {
    if started.age() < PATIENCE {
        return Ok(());
    }
    Err(Stop::Rejected(
        "TimedOut",
        format!("not done after {} minutes: {}", PATIENCE.as_secs() / 60, standing.message),
    ))
}
