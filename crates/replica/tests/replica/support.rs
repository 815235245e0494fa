use std::io::Write;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use kube::config::{AuthInfo, Kubeconfig};
use lockgate_cluster::api::MERGE;
use lockgate_cluster::deploy::Options;
use lockgate_cluster::json::Fields;
use lockgate_cluster::local::ControlPlane;
use lockgate_cluster::{Api, block_on, testing};
use lockgate_replica::api::{Link, Phase, Role};
use lockgate_replica::client::{Client, Mirror, Plan, Replica, Waited};
use lockgate_replica::operator::{Operator, SYSTEM_NAMESPACE};
use lockgate_replica::{Endpoint, assets, install};
use serde_json::{Value, json};

pub const PATIENCE: Duration = Duration::from_secs(300);
pub const LOCKGATE: &str = "/apis/lockgate.dev/v1alpha1";

pub const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
";
pub const SETTINGS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {edition: first}}";
pub const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {pin: swordfish}}";

/// What kubectl prints. `words` are split at spaces.
pub fn kubectl(plane: &ControlPlane, words: &str, input: &str) -> String {
    let mut command = testing::kubectl(plane);
    command
        .args(words.split_whitespace())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "kubectl {words}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The identity of a ServiceAccount.
pub async fn account(plane: &ControlPlane, namespace: &str, name: &str) -> kube::Config {
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
    let reply =
        plane.api().unwrap().create(&path, &json!({"spec": {"expirationSeconds": 7200}})).await.unwrap();
    let mut config = kube::Config::try_from(Kubeconfig::read_from(plane.kubeconfig()).unwrap()).unwrap();
    config.auth_info =
        AuthInfo { token: Some(reply.object.text("/status/token").into()), ..AuthInfo::default() };
    config.proxy_url = None;
    config
}

/// Installs the operator, and returns its identity.
pub async fn install(plane: &ControlPlane) -> kube::Config {
    install::install(&plane.api().unwrap(), None, &Options::new(str::to_owned)).await.unwrap();
    account(plane, SYSTEM_NAMESPACE, "lockgate-operator").await
}

/// The control plane that the tests share, with an operator at work on it.
pub fn host() -> &'static ControlPlane {
    static HOST: LazyLock<&ControlPlane> = LazyLock::new(|| {
        let (plane, (sender, started)) = (testing::shared(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            block_on(async {
                let config = install(plane).await;
                let operator =
                    Operator::new(Api::new(config.clone())?, Endpoint::of(&config), &|_| {}).await?;
                sender.send(()).unwrap();
                operator.work().await;
                Ok(())
            })
            .unwrap();
        });
        started.recv().unwrap();
        plane
    });
    &HOST
}

/// Asks until the answer is yes, for what a controller does in its own time.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "it never happened: {what}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// A source namespace and a grant of one name, and an agent in the trust group `NAME-lab`.
pub struct Lab {
    pub name: String,
    pub plane: &'static ControlPlane,
    pub admin: Api,
    pub agent: Client,
    /// The agent's identity, without the client.
    pub raw: Api,
}

impl Lab {
    /// The fields of `grant` replace those of one that covers every kind and role.
    pub async fn new(name: &str, objects: &[&str], grant: Value) -> Self {
        Self::on(host(), name, objects, grant).await
    }

    pub async fn on(plane: &'static ControlPlane, name: &str, objects: &[&str], grant: Value) -> Self {
        let target = format!("{name}-lab");
        let mut spec = json!({
            "targetNamespace": target,
            "sourceNamespaces": [name],
            "resources": [{"group": "*", "kind": "*"}],
            "accessRoles": ["viewer", "deployer", "admin"],
            "accessSubjects": [{"kind": "ServiceAccount", "name": "agent", "namespace": target}],
        });
        grant.entries("").for_each(|(field, value)| spec[field] = value.clone());
        let setup = [
            assets::AGENT.yaml().unwrap().replace("replica-lab", &target),
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string(),
            json!({"apiVersion": "lockgate.dev/v1alpha1", "kind": "ReplicaGrant", "metadata": {"name": name}, "spec": spec})
                .to_string(),
        ];
        kubectl(plane, "apply --server-side -f -", &setup.join("\n---\n"));
        let config = account(plane, &target, "agent").await;
        let (admin, raw) = (plane.api().unwrap(), Api::new(config.clone()).unwrap());
        let lab = Self { name: name.into(), plane, admin, raw, agent: Client::new(config, &target).unwrap() };
        let default = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
        eventually("the default account", async || lab.exists(&default).await).await;
        eventually("the agent's rights", async || lab.agent.list().await.is_ok()).await;
        if !objects.is_empty() {
            lab.apply(&objects.join("\n---\n"));
        }
        lab
    }

    /// In the source, as the administrator.
    pub fn apply(&self, yaml: &str) {
        kubectl(self.plane, &format!("-n {} apply -f -", self.name), &format!("---\n{yaml}"));
    }

    pub async fn exists(&self, path: &str) -> bool {
        self.admin.find(path).await.unwrap().is_some()
    }

    /// Such as `configmap/a`. Null if it does not exist.
    pub fn get(&self, namespace: &str, name: &str) -> Value {
        get(self.plane, namespace, name)
    }

    pub async fn edit_grant(&self, spec: Value) {
        let path = format!("{LOCKGATE}/replicagrants/{}", self.name);
        self.admin.patch(&path, MERGE, &json!({"spec": spec})).await.unwrap();
    }

    /// Requests a replica with `spec`, and waits for the operator's answer.
    pub async fn request(&self, name: &str, mut spec: Value) -> Replica {
        spec.as_object_mut().unwrap().entry("grantRef").or_insert(self.name.as_str().into());
        self.agent.create(name, &spec).await.unwrap();
        match self.agent.wait(name, PATIENCE).await.unwrap() {
            Waited::Replica(replica) => replica,
            other => panic!("{other:?}"),
        }
    }

    /// A replica that is Ready, and the name of the source's copy.
    pub async fn replica(&self, name: &str, spec: Value) -> (Link, String) {
        let replica = self.request(name, spec).await;
        assert_eq!(replica.phase, Phase::Ready, "{replica:#?}");
        (link(&replica), replica.namespaces[&self.name].clone())
    }

    pub async fn plan(&self, name: &str) -> Plan {
        self.agent.plan(name).await.unwrap()
    }

    /// Why the plan leaves out the object with this kind and name.
    pub async fn left_out(&self, replica: &str, kind: &str, name: &str) -> String {
        let plan = self.plan(replica).await;
        let found = plan.left_out.iter().find(|it| (&*it.object.kind, &*it.object.name) == (kind, name));
        found.unwrap_or_else(|| panic!("{kind} {name} is not left out: {plan:#?}")).reason.clone()
    }

    pub async fn reaches(&self, name: &str, phase: Phase) -> Replica {
        eventually(&format!("{name} is {phase}"), async || self.plan(name).await.replica.phase == phase)
            .await;
        self.plan(name).await.replica
    }

    pub async fn enter(&self, replica: &Link, role: Role) -> (Link, Api) {
        self.agent.enter(replica, role, 900, PATIENCE).await.unwrap()
    }

    /// The mirror, once it has no run left to make.
    pub async fn settled(&self, name: &str) -> Mirror {
        match self.agent.wait(name, PATIENCE).await.unwrap() {
            Waited::Mirror(mirror) => mirror,
            other => panic!("{other:?}"),
        }
    }

    pub async fn sees_complete(&self, subject: &Link) -> String {
        let receipt = self.agent.receipt(&subject.uid, PATIENCE).await.unwrap();
        assert!(receipt.complete && receipt.remaining.is_empty(), "{receipt:#?}");
        receipt.reason.unwrap()
    }
}

pub fn get(plane: &ControlPlane, namespace: &str, name: &str) -> Value {
    let words = format!("-n {namespace} get {name} --ignore-not-found --show-managed-fields -o json");
    serde_json::from_str(&kubectl(plane, &words, "")).unwrap_or_default()
}

pub fn link(replica: &Replica) -> Link {
    Link { name: replica.name.clone(), uid: replica.uid.clone() }
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// A namespaced kind that takes any `spec`.
pub fn define(plane: &ControlPlane, kind: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let definition = format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{kind: {kind}, plural: {plural}}}
  versions:
    - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: copy-{plural}, labels: {{lockgate.dev/aggregate-to-operator: 'true'}}}}
rules: [{{apiGroups: [example.com], resources: [{plural}], verbs: [get, list, create, patch]}}]"
    );
    kubectl(plane, "apply -f -", &definition);
    let started = Instant::now();
    let is_usable = || {
        get(plane, "default", &format!("crd/{plural}.example.com")).condition("Established", "True").is_some()
            && get(plane, "default", "clusterrole/lockgate-operator-custom").to_string().contains(&plural)
    };
    while !is_usable() {
        assert!(started.elapsed() < PATIENCE);
    }
}
