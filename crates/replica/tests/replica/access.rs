use lockgate_cluster::Api;
use lockgate_replica::api::{Link, Phase, Role};
use serde_json::json;

use crate::support::{Lab, PATIENCE, SETTINGS, eventually, yaml};

async fn is_refused(guest: &Api, copy: &str) -> bool {
    let read = guest.get(&format!("/api/v1/namespaces/{copy}/configmaps/settings")).await;
    read.is_err_and(|failure| matches!(failure.code, 401 | 403))
}

async fn sees_ended(lab: &Lab, access: &Link, guest: &Api, copy: &str) {
    eventually("the refusal", async || is_refused(guest, copy).await).await;
    for (namespace, plural) in
        [(lab.agent.namespace.as_str(), "secrets"), ("lockgate-guests", "serviceaccounts")]
    {
        let path = format!("/api/v1/namespaces/{namespace}/{plural}/lockgate-access-{}", access.uid);
        eventually(&path, async || !lab.exists(&path).await).await;
    }
}

#[tokio::test]
async fn each_role_can_do_what_it_says_and_the_grant_bounds_it() {
    let lab = Lab::new("roles", &[SETTINGS], json!({"accessRoles": ["viewer", "deployer"]})).await;
    let (replica, copy) = lab.replica("a", json!({"ttl": "14m"})).await;
    let (secrets, secret) = (format!("/api/v1/namespaces/{copy}/secrets"), yaml("{metadata: {name: a}}"));
    let ((_, viewer), (_, deployer)) =
        tokio::join!(lab.enter(&replica, Role::Viewer), lab.enter(&replica, Role::Deployer));
    assert!(!is_refused(&viewer, &copy).await);
    assert_eq!(viewer.get(&secrets).await.unwrap_err().code, 403);
    assert_eq!(viewer.create(&secrets, &secret).await.unwrap_err().code, 403);
    deployer.create(&secrets, &secret).await.unwrap();
    assert_eq!(deployer.get(&format!("/api/v1/namespaces/{copy}/pods/a/exec")).await.unwrap_err().code, 403);
    let listed = lab.agent.list().await.unwrap().remove(0);
    assert_eq!(Vec::from_iter(listed.accesses.iter().map(|it| it.expires_at)), [listed.expires_at; 2]);

    for (role, seconds, cause) in
        [(Role::Admin, 900, "the role `admin`"), (Role::Viewer, 901, "allows 900 seconds")]
    {
        let error = lab.agent.enter(&replica, role, seconds, PATIENCE).await.err().unwrap();
        assert!(error.message.contains("Rejected") && error.to_string().contains(cause), "{error}");
    }
    let stale = Link { uid: "0".into(), ..replica };
    assert!(lab.agent.request_access(&stale, Role::Viewer, 900).await.unwrap_err().message.contains("UID"));
}

#[tokio::test]
async fn revocation_expiry_and_a_narrower_grant_each_end_an_access() {
    let lab = Lab::new("ends", &[SETTINGS], json!({})).await;
    let (replica, copy) = lab.replica("a", json!({})).await;
    let (revoked, admin, viewer, expiring) = tokio::join!(
        lab.enter(&replica, Role::Viewer),
        lab.enter(&replica, Role::Admin),
        lab.enter(&replica, Role::Viewer),
        lab.enter(&replica, Role::Deployer),
    );
    assert!(lab.agent.revoke_access(&Link { uid: replica.uid.clone(), ..revoked.0.clone() }).await.is_err());
    assert!(!is_refused(&revoked.1, &copy).await);
    lab.agent.revoke_access(&revoked.0).await.unwrap();
    sees_ended(&lab, &revoked.0, &revoked.1, &copy).await;

    let agent = json!({"kind": "ServiceAccount", "name": "agent", "namespace": "ends-lab"});
    let subjects = json!([agent, {"kind": "User", "name": "reviewer"}]);
    lab.edit_grant(json!({"accessRoles": ["viewer", "deployer"], "accessSubjects": subjects})).await;
    sees_ended(&lab, &admin.0, &admin.1, &copy).await;
    let readers = format!("rolebinding/lockgate-access-{}", viewer.0.uid);
    eventually("the new reader", async || lab.get("ends-lab", &readers)["subjects"][1]["name"] == "reviewer")
        .await;
    assert!(!is_refused(&viewer.1, &copy).await && !is_refused(&expiring.1, &copy).await);

    // A timer ends this one: nothing else happens between its issue and its expiry.
    let brief = lab.agent.request_access(&replica, Role::Viewer, 3).await.unwrap();
    let standing = async |access: &Link| {
        let accesses = lab.agent.list().await.unwrap().remove(0).details.accesses;
        accesses.into_iter().find(|it| it.uid == access.uid).map(|it| (it.phase, it.message)).unwrap()
    };
    eventually("the expiry", async || standing(&brief).await == (Phase::Revoked, "its time is up".into()))
        .await;
    lab.edit_grant(json!({"maxAccessSeconds": 1})).await;
    sees_ended(&lab, &expiring.0, &expiring.1, &copy).await;
    assert_eq!(standing(&expiring.0).await, (Phase::Revoked, "its time is up".into()));
}

#[tokio::test]
async fn one_who_leaves_the_grant_does_not_keep_a_token() {
    let lab = Lab::new("leaver", &[SETTINGS], json!({})).await;
    let (replica, copy) = lab.replica("a", json!({})).await;
    let (access, guest) = lab.enter(&replica, Role::Viewer).await;
    lab.edit_grant(json!({"accessSubjects": [{"kind": "User", "name": "successor"}]})).await;
    sees_ended(&lab, &access, &guest, &copy).await;
    let error = lab.agent.enter(&replica, Role::Viewer, 900, PATIENCE).await.err().unwrap();
    assert!(error.hint.unwrap().contains("accessSubjects"));
}
