//! Leader election through a Lease, by client-go's rules.

use std::time::{Duration, Instant};

use lockgate_cluster::api::{Failure, MERGE, within};
use lockgate_cluster::json::Fields;
use lockgate_common::{OrFail, Result};
use serde_json::{Value, json};

use super::{Operator, SYSTEM_NAMESPACE};

const NAME: &str = "lockgate-operator";

pub(super) struct Election<'a> {
    operator: &'a Operator<'a>,
    identity: String,
    duration: Duration,
    collection: String,
}

/// The Lease's version, and when we first saw it. Clocks differ, so only its standing still shows that it lapsed.
type Seen = Option<(String, Instant)>;

impl<'a> Election<'a> {
    pub fn new(operator: &'a Operator<'a>, duration: Duration) -> Result<Self> {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.into());
        let identity = format!("{host}_{:016x}", getrandom::u64().or_fail(|| "cannot get random numbers")?);
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{SYSTEM_NAMESPACE}/leases");
        Ok(Self { operator, identity, duration, collection })
    }

    pub async fn run(&self) {
        let Operator { log, metrics, .. } = self.operator;
        loop {
            let (mut seen, mut is_announced) = (None, false);
            let held = loop {
                let asked = Instant::now();
                match self.claim(&mut seen).await {
                    Ok(true) => break asked,
                    Ok(false) if !std::mem::replace(&mut is_announced, true) => {
                        log("another operator leads; standing by")
                    }
                    Ok(false) => {}
                    Err(failure) => log(&format!("cannot take part in the election: {failure}")),
                }
                tokio::time::sleep(self.duration / 10).await;
            };
            log(&format!("leading, as {}", self.identity));
            metrics.is_leader.set(true);
            tokio::select! {
                biased;
                () = self.renew(held) => {}
                () = self.operator.work() => {}
            }
            metrics.is_leader.set(false);
            log("no longer leading");
        }
    }

    /// Ends well before another operator may take the Lease for lapsed.
    async fn renew(&self, mut held: Instant) {
        loop {
            let renewal = async {
                loop {
                    tokio::time::sleep(self.duration / 8).await;
                    let asked = Instant::now();
                    if let Ok(is_ours) = self.claim(&mut None).await {
                        return is_ours.then_some(asked);
                    }
                }
            };
            match tokio::time::timeout_at((held + self.duration * 2 / 3).into(), renewal).await {
                Ok(Some(renewed)) => held = renewed,
                _ => return,
            }
        }
    }

    /// Takes or renews the Lease, if that is allowed. Returns whether it is ours.
    async fn claim(&self, seen: &mut Seen) -> Result<bool, Failure> {
        let claimed = within(self.duration / 2, self.try_claim(seen)).await;
        let claimed = claimed.or_else(|failure| if failure.code == 409 { Ok(false) } else { Err(failure) });
        self.operator.metrics.is_connected.set(claimed.is_ok());
        claimed
    }

    async fn try_claim(&self, seen: &mut Seen) -> Result<bool, Failure> {
        let (api, now) = (&self.operator.api, format!("{:.6}", jiff::Timestamp::now()));
        let mut spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": now});
        let Some(lease) = api.find(&self.path()).await? else {
            api.create(&self.collection, &json!({"metadata": {"name": NAME}, "spec": spec})).await?;
            return Ok(true);
        };
        let (holder, version) = (lease.text("/spec/holderIdentity"), lease.text("/metadata/resourceVersion"));
        if holder != self.identity {
            seen.take_if(|(known, _)| known != version);
            let (_, since) = seen.get_or_insert_with(|| (version.to_owned(), Instant::now()));
            let granted = Duration::from_secs(lease.number("/spec/leaseDurationSeconds").unsigned_abs());
            if !holder.is_empty() && since.elapsed() < granted {
                return Ok(false);
            }
            spec["acquireTime"] = now.into();
            spec["leaseTransitions"] = (lease.number("/spec/leaseTransitions") + 1).into();
        }
        self.write(&lease, spec).await.map(|()| true)
    }

    /// Spares the next leader the wait. If it fails, the Lease lapses by itself.
    pub async fn resign(&self) {
        let resign = async {
            let lease = self.operator.api.get(&self.path()).await?;
            if lease["spec"]["holderIdentity"] == *self.identity {
                self.write(&lease, json!({"holderIdentity": ""})).await?;
            }
            Ok(())
        };
        let _ = within(Duration::from_secs(5), resign).await;
    }

    async fn write(&self, lease: &Value, spec: Value) -> Result<(), Failure> {
        let patch =
            json!({"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec});
        self.operator.api.patch(&self.path(), MERGE, &patch).await.map(drop)
    }

    fn path(&self) -> String {
        format!("{}/{NAME}", self.collection)
    }
}
