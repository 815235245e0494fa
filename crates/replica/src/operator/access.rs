//! A ReplicaAccess: a ServiceAccount of its own, bound in the replica's namespaces for a while.
//!
//! A token lives for ten minutes at least, and the server caches its verdict on one. So what ends an access is
//! the deletion of its RoleBindings, which takes effect at once.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockgate_cluster::api::{MERGE, side_by_side};
use lockgate_cluster::json::Fields;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::queue::{Key, Next, Outcome};
use super::replica::{self, Ledger, Step, binding, guest_role};
use super::request::{GRANT_CHANGED, Request, revoked, without_grant};
use super::runtime::Runtime;
use super::state::Record;
use super::{Operator, REPLICA, RESYNC};
use crate::api::{AccessSpec, Link, Phase, ReplicaSpec, Role, Span, Standing, Subject, Time};
use crate::copy::Item;
use crate::copy::restore::{NEWBORN_PATIENCE, insist, is_not_yet, not_yet};
use crate::policy::{Policy, RBAC};
use crate::stop::Stop;

/// On a kubeconfig's Secret: it leads to the cluster that holds it.
pub(crate) const ON_HOST: &str = "lockgate.dev/on-host";
const SHORTEST_TOKEN: u64 = 600;

#[derive(Serialize, Deserialize)]
struct Pass {
    replica: Link,
    issued_at: Time,
    /// All who have been able to read the kubeconfig.
    readers: Vec<Subject>,
    is_issued: bool,
}

fn name(key: &Key) -> String {
    format!("lockgate-access-{}", key.uid)
}

pub(super) async fn reconcile(operator: &Operator<'_>, key: &Key) -> Outcome {
    let converge = async |request: Option<&mut Request<AccessSpec>>| {
        let pass = operator.store.load::<Pass>(key, name(key)).await?;
        match request {
            Some(request)
                if !request.object.is_being_deleted() && !request.status.standing.phase.is_final() =>
            {
                let has_begun = pass.is_some() || request.status.credential_secret.is_some();
                match converge(operator, key, request, pass).await {
                    Err(Stop::Rejected(reason, message)) if has_begun => {
                        request.status.standing = Standing::new(Phase::Revoked, reason, message);
                        request.status.credential_secret = None;
                        Ok(Next::NOW)
                    }
                    next => next,
                }
            }
            request => withdraw(operator, key, request, pass).await,
        }
    };
    operator.attend(key, converge).await
}

async fn converge(
    operator: &Operator<'_>,
    key: &Key,
    request: &mut Request<AccessSpec>,
    pass: Option<Record<Pass>>,
) -> Result<Next, Stop> {
    let AccessSpec { replica_name, replica_uid, role, duration_seconds } = request.object.spec.clone();
    let expired = || Err(Stop::Rejected("Expired", "its time is up".into()));
    let is_lost = pass.is_none() && request.status.credential_secret.is_some();
    if is_lost || request.status.expires_at.is_some_and(Time::has_passed) {
        return expired();
    }
    // First, so that a replica which ends from now on waits for this access.
    operator.hold(&mut request.object, true).await?;
    let replica_key = Key::new::<ReplicaSpec>(&key.namespace, Link { name: replica_name, uid: replica_uid });
    let replica = operator.current::<ReplicaSpec>(&replica_key).await?;
    let Some(replica) = replica.filter(|it| !it.is_being_deleted() && !it.status.standing.phase.is_final())
    else {
        return Err(Stop::Rejected(
            "ReplicaUnavailable",
            "no replica of that name and UID is in service".into(),
        ));
    };
    let grant = operator.grant(&replica.spec.grant_ref).await?;
    let grant = grant.ok_or_else(|| without_grant(&replica.spec.grant_ref, pass.is_some()))?;
    let policy = Policy::new(&grant, &key.namespace, &replica.spec)?;
    if !grant.access_roles.contains(&role) {
        return Err(Stop::Rejected("RoleNotGranted", format!("the grant does not allow the role `{role}`")));
    } else if pass.is_none() && duration_seconds > grant.max_access_seconds {
        let message =
            format!("the grant allows {} seconds, not {duration_seconds}", grant.max_access_seconds);
        return Err(Stop::Rejected("DurationNotGranted", message));
    }
    let ledger = replica::ledger(operator, &replica_key).await?;
    let Some(ledger) = ledger.filter(|ledger| ledger.step != Step::Planned) else {
        let phase = replica.status.standing.phase;
        let own = if phase.is_under_way() { Phase::Pending } else { Phase::Blocked };
        request.status.standing = Standing::new(own, "ReplicaNotReady", format!("its replica is {phase}"));
        return Ok(Next::Await(RESYNC));
    };
    replica::check(policy, &ledger).map_err(revoked)?;

    let mut pass = pass.unwrap_or_else(|| {
        let (replica, readers) = (replica_key.link(), grant.access_subjects.clone());
        let mut pass =
            Record::new(key, name(key), Pass { replica, issued_at: Time::now(), readers, is_issued: false });
        pass.labels.insert(REPLICA, replica_key.uid.clone());
        pass
    });
    if let Some(Subject { kind, name, .. }) =
        pass.readers.iter().find(|it| !grant.access_subjects.contains(it))
    {
        return Err(Stop::Rejected(
            GRANT_CHANGED,
            format!("{kind} `{name}` may have its kubeconfig, and lost that right"),
        ));
    }
    let end = policy.expiry(replica.metadata.creation_timestamp).min(ledger.expires_at);
    let end = end.min(pass.issued_at.plus(Span(duration_seconds.min(grant.max_access_seconds))));
    let end =
        *request.status.expires_at.insert(request.status.expires_at.map_or(end, |known| known.min(end)));
    if end.has_passed() {
        return expired();
    }
    if !pass.is_issued {
        let runtime = operator.runtime(policy.target).await?;
        Issuer { operator, runtime: &runtime, key, ledger: &ledger, role }.issue(&mut pass, end).await?;
    }
    if pass.readers != grant.access_subjects {
        add_readers(operator, &mut pass, &grant.access_subjects).await?;
    }
    request.status.credential_secret = Some(name(key));
    request.status.standing =
        Standing::new(Phase::Ready, "CredentialIssued", format!("as {role}, until {end}"));
    Ok(Next::Again(end.left().min(RESYNC)))
}

struct Issuer<'a> {
    operator: &'a Operator<'a>,
    runtime: &'a Runtime,
    key: &'a Key,
    ledger: &'a Record<Ledger>,
    role: Role,
}

impl Issuer<'_> {
    async fn issue(&self, pass: &mut Record<Pass>, end: Time) -> Result<(), Stop> {
        let Self { operator, runtime, key, ledger, .. } = *self;
        let (store, host, name) = (&operator.store, operator.host(), name(key));
        if !replica::has_namespaces(operator, runtime, ledger).await? {
            return Err(Stop::Rejected(
                "ReplicaUnavailable",
                "a namespace of its replica was deleted".into(),
            ));
        }
        let account = Item::of("v1", "ServiceAccount", &ledger.guests, &name, json!({}));
        let guest = json!([{"kind": "ServiceAccount", "namespace": ledger.guests, "name": name}]);
        let bindings = self.rights().map(|(namespace, role)| {
            let role_name = guest_role(role, &ledger.owner, runtime.is_remote);
            binding(namespace, &format!("{name}-{role}"), ("ClusterRole", &role_name), guest.clone())
        });
        store.make_all(runtime, pass, bindings.chain([account.clone()]).collect()).await?;
        side_by_side(self.rights().map(|it| self.await_right(it)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;

        let seconds = end.left().as_secs().max(SHORTEST_TOKEN);
        let asked = json!({"spec": {"expirationSeconds": seconds}});
        let token = runtime.api.create(&format!("{}/token", account.path()), &asked).await?.object;
        let namespace = ledger.namespaces.values().next().map_or("", String::as_str);
        let kubeconfig =
            runtime.endpoint.kubeconfig(&ledger.owner.name, namespace, token.text("/status/token"));
        let text = serde_saphyr::to_string(&kubeconfig)
            .map_err(|_| Stop::Passing("cannot write a kubeconfig".into()))?;
        let content = json!({"type": "lockgate.dev/kubeconfig", "immutable": true, "data": {"config": STANDARD.encode(text)}});
        let mut secret = Item::of("v1", "Secret", &key.namespace, &name, content);
        secret.object["metadata"]["annotations"] = json!({ON_HOST: (!runtime.is_remote).to_string()});
        let rule =
            json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get"]});
        let role = Item::of(&format!("{RBAC}/v1"), "Role", &key.namespace, &name, json!({"rules": [rule]}));
        store.make_all(&host, pass, vec![secret, role]).await?;
        // The server checks a binding against its Role, which must therefore exist.
        let readers = readers(key, &pass.readers);
        store.make_all(&host, pass, vec![readers]).await?;
        pass.is_issued = true;
        store.save(pass).await
    }

    fn rights(&self) -> impl Iterator<Item = (&str, Role)> {
        let roles = Role::ALL.into_iter().filter(|role| *role <= self.role);
        self.ledger.namespaces.values().flat_map(move |it| roles.clone().map(move |role| (it.as_str(), role)))
    }

    /// So that the kubeconfig works from the moment it can be read.
    async fn await_right(&self, (namespace, role): (&str, Role)) -> Result<(), Stop> {
        let (verb, subresource) = match role {
            Role::Viewer => ("get", "log"),
            Role::Deployer => ("create", ""),
            Role::Admin => ("create", "exec"),
        };
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{}:{}", self.ledger.guests, name(self.key)),
            "resourceAttributes": {"namespace": namespace, "verb": verb, "resource": "pods", "subresource": subresource},
        }});
        let ask = || async {
            let reply = self
                .runtime
                .api
                .create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)
                .await?;
            if reply.object["status"]["allowed"] == true {
                Ok(())
            } else {
                Err(not_yet("the guests' roles are not in force"))
            }
        };
        Ok(insist(NEWBORN_PATIENCE, is_not_yet, ask).await?)
    }
}

fn readers(key: &Key, subjects: &[Subject]) -> Item {
    binding(&key.namespace, &name(key), ("Role", &name(key)), json!(subjects))
}

async fn add_readers(
    operator: &Operator<'_>,
    pass: &mut Record<Pass>,
    subjects: &[Subject],
) -> Result<(), Stop> {
    let binding = readers(&pass.owner, subjects);
    let owned = pass.content.owned.iter().find(|owned| owned.id == binding.id().into());
    let patch = json!({"metadata": {"uid": owned.map(|owned| &owned.uid)}, "subjects": subjects});
    operator.api.patch(&binding.path(), MERGE, &patch).await?;
    pass.readers = subjects.to_vec();
    operator.store.save(pass).await
}

async fn withdraw(
    operator: &Operator<'_>,
    key: &Key,
    request: Option<&mut Request<AccessSpec>>,
    pass: Option<Record<Pass>>,
) -> Result<Next, Stop> {
    let store = &operator.store;
    if let Some(pass) = pass {
        let owned = &pass.content.owned;
        let mut remaining = store.unmake(&operator.host(), key, owned).await?;
        if owned.iter().any(|owned| owned.is_remote) {
            let ledger =
                replica::ledger(operator, &Key::new::<ReplicaSpec>(&key.namespace, pass.replica.clone()))
                    .await?;
            if let Some(ledger) = ledger {
                remaining.extend(
                    store.unmake(&operator.runtime(ledger.target.as_ref()).await?, key, owned).await?,
                );
            }
        }
        if !remaining.is_empty() {
            return Ok(Next::Again(std::time::Duration::from_millis(100)));
        }
        for record in store.of(key).await? {
            store.delete(&record).await?;
        }
    }
    if let Some(request) = request {
        operator.hold(&mut request.object, false).await?;
    }
    Ok(Next::Never)
}
