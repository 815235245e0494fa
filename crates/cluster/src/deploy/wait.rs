//! Waits for applied objects to work.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lockgate_common::Error;
use serde_json::Value;

use super::plan::{Plan, read_live};
use super::{Entry, Options, Outcome, until};
use crate::api::{Api, Failure, Resource, side_by_side, within};
use crate::health::{self, Health, Reason, State, Surroundings};
use crate::json::Fields;
use crate::object::{self, Id};

/// Pods and events change without their workload changing, so a watch alone would miss some causes.
const TICK: Duration = Duration::from_secs(1);
/// A container without a readiness probe is ready in the moment before it crashes.
const STEADY: Duration = Duration::from_secs(3);
/// How long a refusal at admission must last to be believed, without Pods and with.
const REFUSED: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(15)];
/// How far a last look may run past the end of the wait.
const OVERRUN: Duration = Duration::from_secs(20);

pub(super) struct Awaited {
    /// Of its entry.
    pub index: usize,
    pub resource: Resource,
    pub object: Value,
}

struct Watched {
    index: usize,
    resource: Resource,
    id: Id,
    object: Value,
    health: Health,
    /// When its state or its reason last changed.
    since: Instant,
}

/// Records the health of each of `awaited` in its entry, once all have settled or the time is up.
pub(super) async fn settle(
    api: &Api,
    plan: &Plan,
    options: &Options<'_>,
    awaited: Vec<Awaited>,
    patience: Duration,
    entries: &mut [Entry],
) {
    let (started, total) = (Instant::now(), awaited.len());
    let mut open = Vec::new();
    for Awaited { index, resource, object } in awaited {
        let health = health::progress(&object, plan.runs_pods);
        let watched =
            Watched { index, resource, id: entries[index].id.clone(), object, health, since: started };
        // What was just written may have a status that is not yet about it.
        if watched.health.state.is_good()
            && (entries[index].outcome == Outcome::Unchanged || watched.object.get("status").is_none())
        {
            watched.record(plan, entries, "");
        } else {
            open.push(watched);
        }
    }
    let mut failure = None;
    while !open.is_empty() {
        (options.progress)("Waiting", total - open.len(), total);
        let looked = Instant::now();
        let limit = patience.saturating_sub(started.elapsed()) + OVERRUN;
        let Some(seen) = until(options.cutoff, within(limit, look(api, &mut open, plan.runs_pods))).await
        else {
            break;
        };
        failure = seen.err();
        for watched in open.extract_if(.., |watched| watched.is_settled(plan.runs_pods, started)) {
            watched.record(
                plan,
                entries,
                if watched.health.state == State::Failed { "failed" } else { "cannot create its Pods" },
            );
        }
        let Some(first) = open.first().filter(|_| started.elapsed() < patience) else { break };
        // All must settle, so the end cannot come before the first one changes. A busy one gets no more than half our time.
        let rest = tokio::time::sleep(looked.elapsed().min(TICK));
        let change = tokio::time::timeout(
            TICK.min(patience.saturating_sub(started.elapsed())),
            api.changed(&first.resource, &first.object),
        );
        until(options.cutoff, async { tokio::join!(rest, change) }).await;
    }
    let is_cut_off = started.elapsed() < patience;
    for mut watched in open {
        if !watched.health.state.is_good() {
            watched.health.state = if is_cut_off { State::Pending } else { State::Stalled };
            failure
                .iter()
                .for_each(|failure| watched.health.detail = format!("the cluster cannot be read: {failure}"));
        }
        let verdict = if is_cut_off {
            "is not ready yet".into()
        } else {
            format!("was not ready after {}s", patience.as_secs())
        };
        watched.record(plan, entries, &verdict);
    }
}

/// Reads the objects again, and then what explains them.
async fn look(api: &Api, open: &mut [Watched], runs_pods: bool) -> Result<(), Failure> {
    let found =
        read_live(api, &open.iter().map(|watched| (&watched.resource, &watched.id)).collect::<Vec<_>>())
            .await;
    let mut gone = BTreeSet::new();
    for (watched, live) in open.iter_mut().zip(found) {
        match live? {
            Some(live) => watched.object = live,
            None => drop(gone.insert(watched.index)),
        }
    }
    let unclear = open.iter().filter(|watched| health::needs_surroundings(&watched.object, runs_pods));
    let namespaces: BTreeSet<_> = unclear.map(|watched| watched.id.namespace.as_deref()).collect();
    let around = Surroundings::load(api, &Vec::from_iter(namespaces)).await?;
    let healths =
        side_by_side(open.iter().map(|watched| health::judge(api, &watched.object, &around, runs_pods)))
            .await;
    for (watched, health) in open.iter_mut().zip(healths) {
        watched.update(if gone.contains(&watched.index) { watched.vanished() } else { health });
    }
    Ok(())
}

impl Watched {
    fn update(&mut self, mut health: Health) {
        // Between two crashes a container looks as if it were only starting.
        if health.state == State::Pending && self.reason() == Some(Reason::CrashLoop) {
            (health.state, health.cause) = (self.health.state, self.health.cause.clone());
        }
        let before = (self.health.state, self.reason());
        self.health = health;
        if before != (self.health.state, self.reason()) {
            self.since = Instant::now();
        }
    }

    fn reason(&self) -> Option<Reason> {
        self.health.cause.as_ref().map(|cause| cause.reason)
    }

    fn vanished(&self) -> Health {
        let cleans_up =
            !self.object["spec"]["ttlSecondsAfterFinished"].is_null() && self.health.cause.is_none();
        let (state, detail) = if cleans_up {
            (State::Ready, "finished, and was cleaned up")
        } else {
            (State::Failed, "it was deleted during the wait")
        };
        Health { state, detail: detail.into(), cause: None }
    }

    /// Whether waiting longer would tell us nothing more.
    fn is_settled(&self, runs_pods: bool, started: Instant) -> bool {
        let serves = object::template(&self.object).is_some() && self.id.kind != "Job";
        match (self.health.state, &self.health.cause) {
            (State::Ready, _) if runs_pods && serves && self.since > started => {
                self.since.elapsed() >= STEADY
            }
            (State::Ready | State::Admitted | State::Failed, _) => true,
            (_, Some(cause)) if cause.reason == Reason::RefusedAtAdmission => {
                // Where Pods run, old ones give their quota back, and a webhook may be starting.
                let may_pass = runs_pods
                    && ["exceeded quota", "failed calling webhook"]
                        .iter()
                        .any(|it| cause.message.contains(it));
                !may_pass && self.since.elapsed() >= REFUSED[usize::from(runs_pods)]
            }
            _ => false,
        }
    }

    /// `verdict` is what is said of it if it is not well.
    fn record(&self, plan: &Plan, entries: &mut [Entry], verdict: &str) {
        let (entry, Health { state, detail, cause }) = (&mut entries[self.index], &self.health);
        (entry.health, entry.detail, entry.reason) = (Some(*state), detail.clone(), self.reason());
        if !state.is_good() {
            let error = Error::new(format!("{} {verdict}", self.id));
            entry.error = Some(
                plan.mask.error(match cause {
                    Some(cause) => error.cause(&cause.message).hint(cause.hint(self.object.name())),
                    None => error
                        .cause(detail)
                        .hint("deploy again to go on waiting; `lockgate status` shows how it is doing"),
                }),
            );
        }
    }
}
