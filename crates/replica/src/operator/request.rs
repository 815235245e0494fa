//! What every kind of request goes through: it is read afresh, held by a finalizer, and told how it stands.

use lockgate_cluster::api::{Failure, MERGE};
use serde_json::json;

use super::Operator;
use super::queue::{Key, Next, Outcome};
use crate::api::{
    AccessStatus, FINALIZER, GrantSpec, Kind, MirrorStatus, Object, ReplicaStatus, RunStatus, Standing, Time,
};
use crate::stop::Stop;

pub(super) const GRANT_CHANGED: &str = "GrantChanged";
const JSON_PATCH: &str = "application/json-patch+json";

pub(super) trait Status: Clone {
    fn standing(&mut self) -> &mut Standing;
    fn expires_at(&self) -> Option<Time>;
}

macro_rules! status {
    ($($status:ty),*) => {$(
        impl Status for $status {
            fn standing(&mut self) -> &mut Standing {
                &mut self.standing
            }

            fn expires_at(&self) -> Option<Time> {
                self.expires_at
            }
        }
    )*};
}
status!(ReplicaStatus, AccessStatus, MirrorStatus);

impl Status for RunStatus {
    fn standing(&mut self) -> &mut Standing {
        &mut self.standing
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }
}

/// A request as the server has it, and the status that it should have.
pub(super) struct Request<K: Kind> {
    pub object: Object<K>,
    pub status: K::Status,
}

impl<K: Kind<Status: Clone>> From<Object<K>> for Request<K> {
    fn from(object: Object<K>) -> Self {
        Self { status: object.status.clone(), object }
    }
}

impl Operator<'_> {
    /// `None` if it is gone, even if another has its name.
    pub(super) async fn current<K: Kind>(&self, key: &Key) -> Result<Option<Object<K>>, Failure> {
        let found = Object::<K>::find(&self.api, &key.namespace, &key.name).await?;
        Ok(found.filter(|object| object.metadata.uid == key.uid))
    }

    pub(super) async fn grant(&self, name: &str) -> Result<Option<GrantSpec>, Failure> {
        Ok(Object::<GrantSpec>::find(&self.api, "", name).await?.map(|grant| grant.spec))
    }

    /// Runs `converge` on the request, or on `None` if it is gone, and puts any failure in its status.
    pub(super) async fn attend<K: Kind<Status: Status>>(
        &self,
        key: &Key,
        converge: impl AsyncFnOnce(Option<&mut Request<K>>) -> Result<Next, Stop>,
    ) -> Outcome {
        let mut request = match self.current::<K>(key).await {
            Ok(object) => object.map(Request::from),
            Err(failure) => return Stop::from(failure).into(),
        };
        let result = converge(request.as_mut()).await;
        let Some(mut request) = request else { return result.into() };
        if let Err(stop) = &result {
            let before = request.status.standing();
            // A cleanup that is held up is still a cleanup, and what is final stays so.
            if !request.object.is_being_deleted() && !before.phase.is_final() {
                *before = stop.standing(before);
            }
        }
        let published = self.publish(&mut request).await;
        let limit = request.status.expires_at().map(Time::left).filter(|left| !left.is_zero());
        Outcome { result: published.and(result), limit }
    }

    /// Writes the status, if it has changed.
    pub(super) async fn publish<K: Kind<Status: Status>>(
        &self,
        request: &mut Request<K>,
    ) -> Result<(), Stop> {
        let before = request.object.status.standing().clone();
        self.write_status(&mut request.object, request.status.clone()).await?;
        let (Standing { phase, reason, message, .. }, metadata) =
            (request.status.standing(), &request.object.metadata);
        if (&*phase, &*reason) != (&before.phase, &before.reason) {
            (self.log)(&format!(
                "{} {}/{} is {phase}: {message}",
                K::KIND,
                metadata.namespace,
                metadata.name
            ));
        }
        Ok(())
    }

    pub(super) async fn write_status<K: Kind>(
        &self,
        object: &mut Object<K>,
        status: K::Status,
    ) -> Result<(), Stop> {
        if object.status == status {
            return Ok(());
        }
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.metadata.uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        match self.api.patch(&format!("{}/status", object.path()), JSON_PATCH, &patch).await {
            Ok(reply) => *object = Object::parse(reply.object)?,
            Err(failure) if failure.code == 404 => {}
            Err(failure) => return Err(Stop::Passing(format!("cannot write its status: {failure}"))),
        }
        Ok(())
    }

    /// Adds our finalizer, or takes it off.
    pub(super) async fn hold<K: Kind>(&self, object: &mut Object<K>, is_held: bool) -> Result<(), Stop> {
        if object.is_held() == is_held {
            return Ok(());
        }
        let mut finalizers = object.metadata.finalizers.clone();
        finalizers.retain(|it| it != FINALIZER);
        finalizers.extend(is_held.then(|| FINALIZER.to_owned()));
        let patch = json!({"metadata": {"resourceVersion": object.metadata.resource_version, "finalizers": finalizers}});
        match self.api.patch(&object.path(), MERGE, &patch).await {
            Ok(reply) => object.metadata = Object::<K>::parse(reply.object)?.metadata,
            Err(failure) if failure.code == 404 && !is_held => {}
            Err(failure) => return Err(failure.into()),
        }
        Ok(())
    }
}

/// What becomes of a request whose grant does not exist.
pub(super) fn without_grant(name: &str, has_begun: bool) -> Stop {
    if has_begun {
        Stop::Rejected(GRANT_CHANGED, format!("grant `{name}` was deleted"))
    } else {
        Stop::Blocked("GrantUnavailable", format!("there is no grant `{name}`"))
    }
}

/// A refusal of what was once allowed.
pub(super) fn revoked(stop: Stop) -> Stop {
    match stop {
        Stop::Rejected(_, message) => Stop::Rejected(GRANT_CHANGED, format!("it is revoked: {message}")),
        other => other,
    }
}
