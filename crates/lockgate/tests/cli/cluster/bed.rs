//! Projects whose domains lead to real clusters, and objects to deploy to them.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lockgate_cluster::local::ControlPlane;
use lockgate_cluster::testing;
use serde_json::{Value, json};

use crate::mcp::clients::{Agent, Era};
use crate::project::site::Site;
use crate::support::Ran;

pub const SPEC: &str = "clusters/test/cluster.yaml";

/// A project whose trusted domain `test` leads to a namespace of its own.
pub struct Bed {
    site: Site,
    /// Outside the project. An administrator's, whose context has the namespace.
    pub kubeconfig: PathBuf,
}

impl Bed {
    /// On the control plane that the tests share.
    pub fn new(namespace: &str) -> Self {
        Self::on(testing::shared(), namespace)
    }

    pub fn on(plane: &ControlPlane, namespace: &str) -> Self {
        let site = site(&["kubectl"]);
        let bed = Self { kubeconfig: site.sandbox.top.join("kubeconfig"), site };
        let admin = std::fs::read_to_string(plane.kubeconfig()).unwrap();
        let placed = admin.replace("  context:\n", &format!("  context:\n    namespace: {namespace}\n"));
        std::fs::write(&bed.kubeconfig, placed).unwrap();
        bed.kubectl(&format!("create namespace {namespace}"));
        bed.add_domain("test", &[]);
        bed.write("clusters/.active", "test\n");
        bed.ok("trust --yes");
        bed
    }

    /// Another domain on the same cluster.
    pub fn add_domain(&self, name: &str, objects: &[Value]) {
        let file = |file: &str| format!("clusters/{name}/{file}");
        self.write(&file("cluster.yaml"), spec("Existing", &json!({"kubeconfig": self.kubeconfig})));
        self.write(&file("kustomization.yaml"), "resources: [objects.yaml]\n");
        self.write(&file("objects.yaml"), stream(objects));
    }

    /// Makes the domain `test` build these.
    pub fn builds(&self, objects: &[Value]) {
        self.write("clusters/test/objects.yaml", stream(objects));
    }

    /// Makes it build these, and deploys them with success.
    pub fn deploys(&self, objects: &[Value]) -> Value {
        self.builds(objects);
        let report = self.json("deploy");
        assert_eq!(report["ok"], true, "{report:#}");
        report
    }

    /// What kubectl prints. `line` is read by a shell.
    pub fn kubectl(&self, line: &str) -> String {
        self.sh(&format!("kubectl --kubeconfig '{}' {line}", self.kubeconfig.display()))
    }

    /// Gives `objects` to a kubectl command such as `apply`.
    pub fn feed(&self, verb: &str, objects: &[Value]) {
        std::fs::write(self.sandbox.top.join("fed.yaml"), stream(objects)).unwrap();
        self.kubectl(&format!("{verb} -f ../fed.yaml"));
    }

    /// Such as `configmap/a`. Null if it does not exist.
    pub fn live(&self, name: &str) -> Value {
        let printed = self.kubectl(&format!("get {name} --ignore-not-found --show-managed-fields -o json"));
        serde_json::from_str(&printed).unwrap_or_default()
    }

    /// A kubeconfig outside the project, of a new ServiceAccount that has only `rules`, in the namespace.
    pub fn identity(&self, name: &str, rules: Value) -> String {
        let rbac = |kind, fields| object("rbac.authorization.k8s.io/v1", kind, name, fields);
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name});
        let binding = json!({"roleRef": role, "subjects": [{"kind": "ServiceAccount", "name": name}]});
        let account = object("v1", "ServiceAccount", name, json!({}));
        self.feed("create", &[account, rbac("Role", json!({"rules": rules})), rbac("RoleBinding", binding)]);
        let token = self.kubectl(&format!("create token {name}"));
        let admin = std::fs::read_to_string(&self.kubeconfig).unwrap();
        let (rest, _) = admin.split_once("client-certificate-data").unwrap();
        let file = self.sandbox.top.join(name);
        std::fs::write(&file, format!("{rest}token: {token}\n")).unwrap();
        file.display().to_string()
    }

    /// A client of a server that was started with `flags`.
    pub fn server(&self, flags: &str) -> Agent {
        Agent::connect(self.lockgate(format!("mcp start {flags}").trim_end()), Era::Handshake)
    }
}

impl Deref for Bed {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for Bed {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}

/// What `init` makes, with the programs that its `Local` cluster needs. Whatever it starts ends with it.
pub struct Local(pub Site);

impl Local {
    pub fn new(programs: &[&str]) -> Self {
        let site = site(&[&["kubectl", "etcd", "kube-apiserver"], programs].concat());
        site.ok("init");
        Self(site)
    }

    pub fn kubectl(&self, line: &str) -> String {
        std::fs::write(self.sandbox.top.join("kubeconfig"), self.ok("kubeconfig")).unwrap();
        self.sh(&format!("kubectl --kubeconfig ../kubeconfig {line}"))
    }
}

impl Deref for Local {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.0
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        for line in ["registry down", "destroy --force"] {
            Ran::of(&mut self.lockgate(line));
        }
    }
}

/// An empty repository, with kustomize and the pinned `programs`.
pub fn site(programs: &[&str]) -> Site {
    let mut site = Site::new(&[]);
    site.environment.insert("PATH", lockgate_toolchain::testing::path(&[&["kustomize"], programs].concat()));
    site
}

pub fn spec(kind: &str, settings: &Value) -> String {
    format!(
        "apiVersion: cluster.lok8s.dev/v1beta1\nkind: {kind}\nmetadata:\n  name: test\nspec: {settings}\n"
    )
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

pub fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    fields
}

/// `object`, with `value` at a path such as `spec/replicas`.
pub fn with(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    let place = path.split('/').fold(&mut object, |parent, step| match step.parse::<usize>() {
        Ok(index) => &mut parent[index],
        Err(_) => &mut parent[step],
    });
    *place = value.into();
    object
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name, json!({}))
}

pub fn settings(name: &str, value: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"key": value}}))
}

pub fn secret(name: &str, value: &str) -> Value {
    object("v1", "Secret", name, json!({"stringData": {"key": value}}))
}

/// The path of a workload's only container, for [`with`].
pub fn container(field: &str) -> String {
    format!("spec/template/spec/containers/0/{field}")
}

pub fn deployment(name: &str, image: &str) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": image}], "terminationGracePeriodSeconds": 0});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

/// A namespaced kind, whose `spec.size` is a number.
pub fn definition(kind: &str, group: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let spec = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema =
        json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{plural}.{group}"),
        json!({"spec": spec}),
    )
}

/// A report's objects, each as `created a` or `prune b`.
pub fn summary(report: &Value) -> Vec<String> {
    let line = |it: &Value| {
        format!(
            "{} {}",
            it["outcome"].as_str().or(it["action"].as_str()).unwrap(),
            it["name"].as_str().unwrap()
        )
    };
    report["objects"].as_array().unwrap_or_else(|| panic!("{report}")).iter().map(line).collect()
}

/// The object or workload of a report that has this name.
pub fn entry<'a>(report: &'a Value, name: &str) -> &'a Value {
    let entries = report["objects"].as_array().or(report["workloads"].as_array()).unwrap();
    entries.iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

/// Asks until the answer is yes, for what a controller does in its own time.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "it never happened");
        std::thread::sleep(Duration::from_millis(200));
    }
}
