//! The end of a replica or a mirror, and the evidence of it.

use std::time::Duration;

use serde_json::json;

use super::queue::{Key, Next};
use super::request::{Request, Status};
use super::{OWNER, Operator, RESYNC};
use crate::api::{Kind, Object, Phase, ReceiptSpec, ReceiptStatus, Ref, Span, Standing, Time, manifest};
use crate::stop::Stop;

const KEPT: Span = Span::hours(168);

impl Operator<'_> {
    /// Deletes a request whose time is up. Its receipt says that it was for that.
    pub(super) async fn expire<K: Kind>(&self, key: &Key, request: &Object<K>) -> Result<Next, Stop> {
        self.receipt(key, "Expired").await?;
        request.delete(&self.api).await?;
        Ok(Next::NOW)
    }

    /// Calls `clear` once in each reconcile, until it finds nothing left. It is given what earlier calls
    /// found, and lists what it finds as it goes.
    pub(super) async fn wind_up<K: Kind<Status: Status>>(
        &self,
        key: &Key,
        mut request: Option<&mut Request<K>>,
        clear: impl AsyncFnOnce(&[Ref], &mut Vec<Ref>) -> Result<(), Stop>,
    ) -> Result<Next, Stop> {
        let is_revoked = request.as_ref().is_some_and(|request| !request.object.is_being_deleted());
        let mut receipt = self.receipt(key, if is_revoked { "GrantRevoked" } else { "Deleted" }).await?;
        let before = receipt.as_ref().map(|receipt| receipt.status.clone()).unwrap_or_default();
        let seen = [&before.removed[..], &before.remaining].concat();
        let (mut remaining, mut cleared) = (Vec::new(), Ok(()));
        if !before.complete {
            cleared = clear(&seen, &mut remaining).await;
        }
        if cleared.is_err() {
            remaining.extend(before.remaining.iter().cloned());
        }
        remaining.sort();
        remaining.dedup();
        let complete = cleared.is_ok() && remaining.is_empty();
        let message = cleared.as_ref().err().map_or("", Stop::message).to_owned();
        if let Some(request) = request.as_mut().filter(|_| !is_revoked) {
            let held_up = if message.is_empty() { "what it owns is being deleted" } else { &message };
            *request.status.standing() = Standing::new(Phase::Deleting, "Deleting", held_up);
            if complete {
                self.hold(&mut request.object, false).await?;
            }
        }

        let is_moving = remaining != before.remaining;
        let removed = seen.into_iter().filter(|id| !remaining.contains(id)).collect();
        let completed_at = before.completed_at.or(complete.then(Time::now));
        let mut age = Duration::ZERO;
        if let Some(receipt) = &mut receipt {
            self.write_status(receipt, ReceiptStatus { complete, completed_at, removed, remaining, message })
                .await?;
            age = receipt.metadata.creation_timestamp.age();
        }
        cleared?;
        Ok(match (completed_at.map(|at| at.plus(KEPT)), receipt) {
            (None, Some(_)) if is_moving => Next::NOW,
            (None, _) => Next::Await((age / 4).clamp(Duration::from_secs(1), RESYNC)),
            (Some(end), Some(receipt)) if end.has_passed() => {
                receipt.delete(&self.api).await.map(|()| Next::Never)?
            }
            (Some(end), _) => Next::Idle(end.left()),
        })
    }

    /// `None` where none can be kept, since the requester's namespace is going too.
    async fn receipt(&self, key: &Key, reason: &str) -> Result<Option<Object<ReceiptSpec>>, Stop> {
        if let Some(receipt) = Object::find(&self.api, &key.namespace, &key.uid).await? {
            return Ok(Some(receipt));
        }
        let spec = ReceiptSpec { kind: key.kind.into(), subject: key.link(), reason: reason.into() };
        let mut receipt = manifest::<ReceiptSpec>(&key.namespace, &key.uid, &spec);
        receipt["metadata"]["annotations"] = json!({OWNER: key.to_string()});
        match self.api.create(&ReceiptSpec::resource().collection(Some(&key.namespace)), &receipt).await {
            Ok(reply) => Ok(Some(Object::parse(reply.object)?)),
            Err(failure) if failure.code == 404 || failure.message.contains("terminat") => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}
