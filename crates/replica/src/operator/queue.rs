//! Which request is reconciled when. None is ever reconciled twice at once.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::watch::{self, Event};
use super::{Operator, RESYNC, access, mirror, replica};
use crate::api::{AccessSpec, Kind, Link, MirrorSpec, ReplicaSpec, RunSpec};
use crate::stop::Stop;

/// Of each kind, so that slow replicas never hold up a revocation.
const AT_ONCE: usize = 16;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const FIRST_RETRY_WHEN_BLOCKED: Duration = Duration::from_secs(2);
const KINDS: [&str; 4] = [ReplicaSpec::KIND, AccessSpec::KIND, MirrorSpec::KIND, RunSpec::KIND];

/// One request. It outlives the object, since what was made for that may.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Key {
    pub fn new<K: Kind>(namespace: &str, Link { name, uid }: Link) -> Self {
        Self { kind: K::KIND, namespace: namespace.to_owned(), name, uid }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [kind, namespace, name, uid] = text.split('/').collect::<Vec<_>>()[..] else { return None };
        let kind = KINDS.into_iter().find(|known| *known == kind)?;
        let is_uid = uid.len() == 36 && uid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        is_uid.then(|| Self { kind, namespace: namespace.into(), name: name.into(), uid: uid.into() })
    }

    pub fn link(&self) -> Link {
        Link { name: self.name.clone(), uid: self.uid.clone() }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.kind, self.namespace, self.name, self.uid)
    }
}

/// When to look at a request again, at the latest. A change to it always counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Never,
    /// It is over, and no grant bears on it.
    Idle(Duration),
    /// Or when a grant changes.
    Again(Duration),
    /// Or when a grant changes, or a request in its namespace that it may be waiting for.
    Await(Duration),
}

impl Next {
    pub const NOW: Self = Self::Again(Duration::ZERO);

    pub fn at_most(self, limit: Duration) -> Self {
        match self {
            Self::Never => Self::Never,
            Self::Idle(pause) => Self::Idle(pause.min(limit)),
            Self::Again(pause) => Self::Again(pause.min(limit)),
            Self::Await(pause) => Self::Await(pause.min(limit)),
        }
    }

    fn pause(self) -> Option<Duration> {
        match self {
            Self::Never => None,
            Self::Idle(pause) | Self::Again(pause) | Self::Await(pause) => Some(pause),
        }
    }

    fn is_woken_by(self, key: &Key, event: &Event) -> bool {
        match (event, self) {
            (Event::Request(changed), _) => changed == key,
            (Event::Grant, Self::Again(_) | Self::Await(_)) => true,
            (Event::Namespace(namespace), Self::Await(_)) => *namespace == key.namespace,
            (Event::Progress(namespace, mirror), Self::Await(_)) => {
                *namespace == key.namespace && (key.kind == AccessSpec::KIND || mirror.as_ref() == Some(key))
            }
            _ => false,
        }
    }
}

/// A reconcile's outcome, and the time by which the request expires, whatever became of it.
pub(super) struct Outcome {
    pub result: Result<Next, Stop>,
    pub limit: Option<Duration>,
}

struct Slot {
    due: Instant,
    next: Next,
    /// While it runs: what has happened since it began.
    missed: Option<Vec<Event>>,
    failures: u32,
}

#[derive(Default)]
struct Queue(HashMap<Key, Slot>);

impl Queue {
    fn notice(&mut self, event: &Event) {
        if let Event::Request(key) = event {
            let fresh = Slot { due: Instant::now(), next: Next::NOW, missed: None, failures: 0 };
            self.0.entry(key.clone()).or_insert(fresh);
        }
        for (key, slot) in &mut self.0 {
            match &mut slot.missed {
                Some(missed) if Next::Await(RESYNC).is_woken_by(key, event) && !missed.contains(event) => {
                    missed.push(event.clone());
                }
                None if slot.next.is_woken_by(key, event) => slot.due = slot.due.min(Instant::now()),
                _ => {}
            }
        }
    }

    /// The most overdue of those for whose kind there is room.
    fn first(&self) -> Option<(&Key, Instant)> {
        let running = |kind: &str| {
            self.0.iter().filter(|(key, slot)| key.kind == kind && slot.missed.is_some()).count()
        };
        let open: Vec<_> = KINDS.into_iter().filter(|kind| running(kind) < AT_ONCE).collect();
        let waiting = self.0.iter().filter(|(key, slot)| slot.missed.is_none() && open.contains(&key.kind));
        waiting.map(|(key, slot)| (key, slot.due)).min_by_key(|(_, due)| *due)
    }

    fn finish(&mut self, key: &Key, Outcome { result, limit }: Outcome) {
        let Some(slot) = self.0.get_mut(key) else { return };
        slot.failures = if result.is_ok() { 0 } else { slot.failures + 1 };
        let backoff = |first: Duration| (first * (1 << (slot.failures - 1).min(12))).min(RESYNC);
        let next = match result {
            Ok(next) => next,
            Err(Stop::Passing(_) | Stop::Rejected(..)) => Next::Again(backoff(FIRST_RETRY)),
            Err(Stop::Blocked(..)) => Next::Again(backoff(FIRST_RETRY_WHEN_BLOCKED)),
        };
        slot.next = limit.map_or(next, |limit| next.at_most(limit));
        let is_stale = slot.missed.take().iter().flatten().any(|event| slot.next.is_woken_by(key, event));
        match if is_stale { Some(Duration::ZERO) } else { slot.next.pause() } {
            Some(pause) => slot.due = Instant::now() + pause,
            None => drop(self.0.remove(key)),
        }
    }
}

pub(super) async fn run(operator: &Operator<'_>) {
    let (sender, mut events) = mpsc::unbounded_channel();
    let mut watching = Box::pin(watch::all(operator, sender));
    let (mut queue, mut running) = (Queue::default(), FuturesUnordered::new());
    loop {
        operator.metrics.tracked.set(queue.0.len());
        let first = queue.first().map(|(key, due)| (key.clone(), due));
        if let Some((key, _)) = first.as_ref().filter(|(_, due)| *due <= Instant::now()) {
            queue.0.entry(key.clone()).and_modify(|slot| slot.missed = Some(Vec::new()));
            running.push(reconcile(operator, key.clone()));
            continue;
        }
        tokio::select! {
            () = &mut watching => return,
            Some(event) = events.recv() => queue.notice(&event),
            Some((key, outcome)) = running.next() => queue.finish(&key, outcome),
            () = tokio::time::sleep_until(first.map_or(Instant::now() + RESYNC, |(_, due)| due)) => {}
        }
    }
}

async fn reconcile(operator: &Operator<'_>, key: Key) -> (Key, Outcome) {
    let started = Instant::now();
    let work = match key.kind {
        ReplicaSpec::KIND => replica::reconcile(operator, &key).boxed_local(),
        AccessSpec::KIND => access::reconcile(operator, &key).boxed_local(),
        MirrorSpec::KIND => mirror::reconcile(operator, &key).boxed_local(),
        _ => mirror::reconcile_run(operator, &key).boxed_local(),
    };
    // One request's fault must not stop the others' revocations.
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Stop::Passing("internal error".into()).into());
    operator.metrics.count(key.kind, &outcome.result, started.elapsed());
    if let Err(Stop::Passing(message)) = &outcome.result {
        (operator.log)(&format!(
            "{} {}/{} will be tried again: {message}",
            key.kind, key.namespace, key.name
        ));
    }
    (key, outcome)
}

impl From<Stop> for Outcome {
    fn from(stop: Stop) -> Self {
        Err(stop).into()
    }
}

impl From<Result<Next, Stop>> for Outcome {
    fn from(result: Result<Next, Stop>) -> Self {
        Self { result, limit: None }
    }
}
