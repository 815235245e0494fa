use lockgate_replica::api::{Link, Phase, Role};
use lockgate_replica::client::Mirror;
use serde_json::json;

use crate::support::{LOCKGATE, Lab, SETTINGS, WEB, eventually, kubectl};

fn edition(lab: &Lab, mirror: &Mirror) -> serde_json::Value {
    lab.get(&mirror.namespaces[&lab.name], "configmap/settings")["data"]["edition"].clone()
}

#[tokio::test]
async fn a_sync_takes_the_source_again_and_a_reset_a_retained_revision() {
    let lab = Lab::new("mirror", &[SETTINGS], json!({"maxConcurrentReplicas": 1})).await;
    let mirror = lab.agent.create_mirror("m", &json!({"template": {"grantRef": "mirror"}})).await.unwrap();
    let first = lab.settled("m").await;
    assert_eq!((first.phase, edition(&lab, &first)), (Phase::Ready, json!("first")), "{first:#?}");
    let (_, guest) = lab.enter(first.active_replica.as_ref().unwrap(), Role::Viewer).await;

    lab.apply(&SETTINGS.replace("first", "second"));
    let stale = Link { uid: first.revisions[0].uid.clone(), ..mirror.clone() };
    assert!(lab.agent.sync(&stale).await.is_err() && lab.agent.reset(&stale, None).await.is_err());
    lab.agent.sync(&mirror).await.unwrap();
    let second = lab.settled("m").await;
    assert_eq!(edition(&lab, &second), "second");
    lab.agent.reset(&mirror, Some(&first.revisions[0].name)).await.unwrap();
    assert_eq!(edition(&lab, &lab.settled("m").await), "first");
    lab.sees_complete(first.active_replica.as_ref().unwrap()).await;
    assert!(
        guest.get(&format!("/api/v1/namespaces/{}/configmaps", first.namespaces["mirror"])).await.is_err()
    );

    let run = lab.agent.sync(&mirror).await.unwrap();
    assert_eq!(lab.settled("m").await.revisions, [second.revisions[1].clone(), run]);
    assert!(lab.agent.reset(&mirror, Some(&first.revisions[0].name)).await.is_err());
    let dropped = format!("/api/v1/namespaces/lockgate-system/secrets/revision-{}", first.revisions[0].uid);
    eventually("the old revision goes", async || !lab.exists(&dropped).await).await;

    lab.agent.delete_mirror(&mirror).await.unwrap();
    lab.sees_complete(&mirror).await;
    assert_eq!(kubectl(lab.plane, "-n mirror-lab get rmirror,rmrun,crpl -o name", ""), "");
}

#[tokio::test]
async fn a_failed_generation_leaves_the_old_one_serving() {
    let lab = Lab::new("failing", &[SETTINGS], json!({})).await;
    let mirror = lab.agent.create_mirror("m", &json!({"template": {"grantRef": "failing"}})).await.unwrap();
    let first = lab.settled("m").await;
    lab.apply(
        &WEB.replace("image: web}", "image: web, securityContext: {capabilities: {add: [SYS_ADMIN]}}}"),
    );
    lab.agent.sync(&mirror).await.unwrap();
    let after = lab.settled("m").await;
    assert_eq!(
        (after.phase, &*after.reason, &after.active_replica),
        (Phase::Ready, "LastRunFailed", &first.active_replica)
    );
    assert!(after.message.contains("PodSecurity") && after.revisions == first.revisions, "{after:#?}");
    eventually("the failed generation goes", async || lab.agent.list().await.unwrap().len() == 1).await;
    assert_eq!(edition(&lab, &after), "first");

    kubectl(lab.plane, "delete replicagrant failing", "");
    assert_eq!(lab.sees_complete(&mirror).await, "GrantRevoked");
    assert!(lab.agent.list().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_mirror_syncs_at_its_interval_if_the_grant_allows_it() {
    let lab = Lab::new("interval", &[SETTINGS], json!({"mirror": {"minInterval": "3s"}})).await;
    let spec = |interval| json!({"template": {"grantRef": "interval"}, "interval": interval});
    lab.agent.create_mirror("hasty", &spec("2s")).await.unwrap();
    assert_eq!(lab.settled("hasty").await.reason, "IntervalNotGranted");
    let mirror = lab.agent.create_mirror("m", &spec("3s")).await.unwrap();
    lab.settled("m").await;
    lab.apply(&SETTINGS.replace("first", "second"));
    eventually("a sync by itself", async || edition(&lab, &lab.settled("m").await) == "second").await;
    lab.agent.delete_mirror(&mirror).await.unwrap();
}

#[tokio::test]
async fn no_request_gets_at_another_mirrors_capture() {
    let (lab, other) =
        (Lab::new("thief", &[], json!({})).await, Lab::new("victim", &[SETTINGS], json!({})).await);
    let theirs = other.agent.create_mirror("m", &json!({"template": {"grantRef": "victim"}})).await.unwrap();
    let ours = lab.agent.create_mirror("m", &json!({"template": {"grantRef": "thief"}})).await.unwrap();
    let (revision, _) = (other.settled("m").await.revisions[0].clone(), lab.settled("m").await);
    let post = async |kind: &str, name: &str, annotations: serde_json::Value, spec: serde_json::Value| {
        let metadata = json!({"name": name, "annotations": annotations});
        let object =
            json!({"apiVersion": "lockgate.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        let path = format!("{LOCKGATE}/namespaces/thief-lab/{}s", kind.to_lowercase());
        lab.raw.create(&path, &object).await.unwrap();
        let reason =
            async || lab.raw.get(&format!("{path}/{name}")).await.unwrap()["status"]["reason"].clone();
        eventually("an answer", async || reason().await.is_string()).await;
        reason().await
    };
    let reset = json!({"mirrorRef": ours, "action": "Reset", "revisionRef": revision});
    assert_eq!(post("ReplicaMirrorRun", "reset", json!({}), reset).await, "RevisionNotRetained");
    let sync = json!({"mirrorRef": theirs, "action": "Sync"});
    assert_eq!(post("ReplicaMirrorRun", "sync", json!({}), sync).await, "MirrorUnavailable");
    let marks = json!({"lockgate.dev/mirror": "m", "lockgate.dev/owner": format!("ReplicaMirror/victim-lab/m/{}", theirs.uid)});
    assert_eq!(
        post("ClusterReplica", "generation", marks, json!({"grantRef": "thief"})).await,
        "NotAGeneration"
    );
}
