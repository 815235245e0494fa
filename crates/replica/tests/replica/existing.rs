//! Replicas on a second control plane.

use std::sync::LazyLock;

use lockgate_cluster::api::MERGE;
use lockgate_cluster::json::Fields;
use lockgate_cluster::local::{ControlPlane, Throwaway};
use lockgate_cluster::testing;
use lockgate_replica::api::{Phase, Role};
use serde_json::{Value, json};

use crate::confinement::try_the_rails;
use crate::support::{Lab, PATIENCE, SETTINGS, WEB, define, eventually, get, host, kubectl, link, yaml};

/// It passes for a cluster that runs Pods, and a test plays their kubelet.
fn target() -> &'static ControlPlane {
    static TARGET: LazyLock<Throwaway> = LazyLock::new(|| {
        let plane = testing::private(&[]);
        kubectl(&plane, "-n kube-public delete configmap lockgate-local", "");
        plane
    });
    &TARGET
}

fn uid(plane: &ControlPlane) -> String {
    get(plane, "default", "namespace/kube-system").uid().to_owned()
}

/// The entry of a grant for `plane`, pinned to `uid`.
fn register(name: &str, plane: &ControlPlane, uid: &str) -> Value {
    let file = plane.kubeconfig();
    kubectl(
        host(),
        &format!("-n lockgate-system create secret generic {name} --from-file=config={}", file.display()),
        "",
    );
    json!({"name": name, "kubeconfigSecret": {"namespace": "lockgate-system", "name": name}, "clusterUID": uid})
}

async fn lab(name: &str, objects: &[&str]) -> Lab {
    let targets = [register(name, target(), &uid(target()))];
    Lab::new(
        name,
        objects,
        json!({"existingTargets": targets, "clusterResources": [{"group": "*", "kind": "*"}]}),
    )
    .await
}

fn on(name: &str) -> Value {
    json!({"target": {"provider": "existing", "existingRef": name}})
}

#[tokio::test]
async fn a_custom_resource_follows_its_definition_and_nothing_is_left() {
    let lab = lab("remote", &[SETTINGS]).await;
    define(lab.plane, "Gadget");
    lab.apply("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}");
    let (replica, copy) = lab.replica("a", on("remote")).await;
    assert_eq!(get(target(), &copy, "gadget/a").name(), "a");
    assert!(!lab.exists(&format!("/api/v1/namespaces/{copy}")).await);
    let (_, guest) = lab.enter(&replica, Role::Admin).await;
    guest.get(&format!("/api/v1/namespaces/{copy}/configmaps/settings")).await.unwrap();
    try_the_rails(&guest, &copy, "cannot").await;
    let exposed = yaml("{metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}]}}");
    assert_eq!(
        guest.create(&format!("/api/v1/namespaces/{copy}/services"), &exposed).await.unwrap_err().code,
        403
    );

    // A second replica shares the definition, which the first must then not take from under it.
    let (second, second_copy) = lab.replica("b", on("remote")).await;
    lab.agent.delete(&replica).await.unwrap();
    let remaining = async || lab.agent.receipt(&replica.uid, Default::default()).await.unwrap().remaining;
    eventually("all but the definition", async || {
        Vec::from_iter(remaining().await.iter().map(|it| it.name.as_str())) == ["gadgets.example.com"]
    })
    .await;
    assert_eq!(get(target(), &second_copy, "gadget/a").name(), "a");
    assert!(lab.agent.discard(&second, PATIENCE).await.unwrap().complete);
    lab.sees_complete(&replica).await;
    let left = kubectl(
        target(),
        "get crd,ns,clusterroles,validatingadmissionpolicies,validatingadmissionpolicybindings -o name",
        "",
    );
    for trace in [&replica.uid[..8], &second.uid[..8], "lg-a-", "lg-b-", "gadgets"] {
        assert!(!left.contains(trace), "{trace} in {left}");
    }
}

#[tokio::test]
async fn a_webhook_comes_only_when_its_backend_is_ready() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 443}]}}";
    let hook = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooked},
        webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: hooked, name: web}},
          rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [unheardofs]}]}]}";
    let lab = lab("hooked", &[WEB, service, hook]).await;
    let mut spec = on("hooked");
    spec["grantRef"] = "hooked".into();
    let replica = lab.agent.create("hook", &spec).await.unwrap();
    let copy = lab.reaches("hook", Phase::Verifying).await.namespaces["hooked"].clone();
    let name = format!("validatingwebhookconfiguration/hooked-{}", &replica.uid[..8]);
    let (api, pods) = (target().api().unwrap(), format!("/api/v1/namespaces/{copy}/pods"));
    eventually("its Pod", async || !api.get(&pods).await.unwrap().list("/items").is_empty()).await;
    assert_eq!(get(target(), &copy, &name), Value::Null);

    let pod = api.get(&pods).await.unwrap()["items"][0].take();
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    api.patch(&format!("{pods}/{}/status", pod.name()), MERGE, &ready).await.unwrap();
    lab.reaches("hook", Phase::Ready).await;
    let hook = &get(target(), &copy, &name)["webhooks"][0];
    assert_eq!(hook["clientConfig"]["service"]["namespace"], copy);
    assert_eq!(hook["namespaceSelector"]["matchExpressions"][0]["values"], json!([copy]));
}

#[tokio::test]
async fn a_target_is_pinned_and_none_of_its_namespaces_is_adopted() {
    let targets = [
        register("moved", target(), "another-uid"),
        register("itself", host(), &uid(host())),
        register("right", target(), &uid(target())),
    ];
    let lab = Lab::new("pinned", &[SETTINGS], json!({"existingTargets": targets})).await;
    for name in ["moved", "itself"] {
        let replica = lab.request(name, on(name)).await;
        assert_eq!((replica.phase, replica.reason.as_str()), (Phase::Blocked, "TargetIdentityMismatch"));
    }
    kubectl(target(), "create namespace taken", "");
    let mut spec = on("right");
    spec["replication"] = json!({"namespaceMap": {"pinned": "taken"}});
    let replica = lab.request("right", spec).await;
    assert_eq!((replica.phase, replica.reason.as_str()), (Phase::Blocked, "OwnershipConflict"));
    assert!(lab.agent.discard(&link(&replica), PATIENCE).await.unwrap().complete);
    assert_eq!(get(target(), "taken", "namespace/taken")["status"]["phase"], "Active");
    assert_eq!(get(target(), "taken", "configmap/settings"), Value::Null);
}
