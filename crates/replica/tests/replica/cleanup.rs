use std::time::Duration;

use lockgate_cluster::api::MERGE;
use lockgate_cluster::json::Fields;
use lockgate_replica::api::{Link, Phase};
use serde_json::json;

use crate::support::{LOCKGATE, Lab, PATIENCE, SETTINGS, eventually, kubectl};

fn finalizers(names: &[&str]) -> serde_json::Value {
    json!({"metadata": {"finalizers": names}})
}

#[tokio::test]
async fn a_receipt_is_complete_only_when_everything_is_gone() {
    let lab = Lab::new("receipt", &[SETTINGS], json!({})).await;
    let before = lab.get("receipt", "configmap/settings");
    let (replica, copy) = lab.replica("a", json!({})).await;
    let receipt = async || lab.agent.receipt(&replica.uid, Duration::ZERO).await.unwrap();
    assert!(lab.agent.delete(&Link { uid: before.uid().into(), ..replica.clone() }).await.is_err());
    assert!(lab.agent.receipt(before.uid(), Duration::ZERO).await.is_err());
    assert_eq!(
        (receipt().await.complete, &*receipt().await.message),
        (false, "its deletion has not been requested")
    );

    let settings = format!("/api/v1/namespaces/{copy}/configmaps/settings");
    lab.admin.patch(&settings, MERGE, &finalizers(&["example.com/keep"])).await.unwrap();
    lab.agent.delete(&replica).await.unwrap();
    eventually("the hindrance", async || receipt().await.message.contains("example.com/keep")).await;
    let held_up = receipt().await;
    assert!(!held_up.complete && held_up.remaining.iter().any(|it| it.name == copy));
    assert_eq!(lab.plan("a").await.replica.phase, Phase::Deleting);

    lab.admin.patch(&settings, MERGE, &finalizers(&[])).await.unwrap();
    assert_eq!(lab.sees_complete(&replica).await, "Deleted");
    assert!(
        lab.agent.list().await.unwrap().is_empty()
            && !lab.exists(&format!("/api/v1/namespaces/{copy}")).await
    );
    assert!(!kubectl(lab.plane, "-n lockgate-system get secrets", "").contains(&replica.uid));
    assert_eq!(lab.get("receipt", "configmap/settings"), before);
}

#[tokio::test]
async fn the_ttl_ends_a_replica_the_same_way_whatever_its_requester_adds() {
    let lab = Lab::new("ttl", &[SETTINGS], json!({})).await;
    let brief = lab.agent.create("brief", &json!({"grantRef": "ttl", "ttl": "3s"})).await.unwrap();
    let (replica, copy) = lab.replica("clinging", json!({})).await;
    let mut access = finalizers(&["example.com/forever"]);
    (access["apiVersion"], access["kind"], access["metadata"]["name"]) =
        (json!("lockgate.dev/v1alpha1"), json!("ReplicaAccess"), json!("a"));
    access["spec"] = json!({"replicaName": replica.name, "replicaUID": replica.uid});
    lab.raw.create(&format!("{LOCKGATE}/namespaces/ttl-lab/replicaaccesses"), &access).await.unwrap();
    let status = format!("{LOCKGATE}/namespaces/ttl-lab/clusterreplicas/clinging/status");
    lab.admin.patch(&status, MERGE, &json!({"status": {"expiresAt": "never"}})).await.unwrap();
    assert_eq!(lab.sees_complete(&brief).await, "Expired");

    lab.edit_grant(json!({"maxTTL": "1s"})).await;
    assert_eq!(lab.sees_complete(&replica).await, "Expired");
    assert!(!lab.exists(&format!("/api/v1/namespaces/{copy}")).await);
}

#[tokio::test]
async fn a_forged_status_or_a_namesake_is_never_deleted() {
    let lab = Lab::new("forged", &[SETTINGS], json!({})).await;
    let (replica, copy) = lab.replica("a", json!({})).await;
    let mut namesake = lab.get("default", &format!("namespace/{copy}"));
    kubectl(lab.plane, &format!("delete namespace {copy} --timeout=300s"), "");
    lockgate_cluster::json::remove(&mut namesake, "/metadata", &["uid", "resourceVersion"]);
    lab.admin.create("/api/v1/namespaces", &namesake).await.unwrap();
    assert_eq!(lab.reaches("a", Phase::Blocked).await.reason, "NamespaceLost");

    let status = format!("{LOCKGATE}/namespaces/forged-lab/clusterreplicas/a/status");
    lab.admin.patch(&status, MERGE, &json!({"status": {"namespaces": {"forged": "forged"}}})).await.unwrap();
    assert!(lab.agent.discard(&replica, PATIENCE).await.unwrap().complete);
    for name in [&copy, "forged"] {
        assert_eq!(lab.get("default", &format!("namespace/{name}"))["status"]["phase"], "Active", "{name}");
    }
}

#[tokio::test]
async fn a_replica_whose_finalizer_is_forced_off_is_still_cleaned_up() {
    let lab = Lab::new("forced", &[SETTINGS], json!({})).await;
    let (replica, copy) = lab.replica("a", json!({})).await;
    lab.agent.delete(&replica).await.unwrap();
    // The operator may be done first.
    let _ = lab
        .admin
        .patch(&format!("{LOCKGATE}/namespaces/forced-lab/clusterreplicas/a"), MERGE, &finalizers(&[]))
        .await;
    let (_, successor) = lab.replica("a", json!({})).await;
    lab.sees_complete(&replica).await;
    assert!(!lab.exists(&format!("/api/v1/namespaces/{copy}")).await);
    assert_eq!(lab.get(&successor, "configmap/settings").name(), "settings");
}
