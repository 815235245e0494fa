//! `lint` and `audit`. Each rule's own cases are with its crate.

mod constraints;
mod outputs;
mod paths;
mod pod_security;
mod projects;
mod resolution;
mod safety;
mod sources;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

/// Lints and audits clean.
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: web
          image: web:1
          resources: {limits: {cpu: 1, memory: 1Gi}}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
";
const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";

/// [`WEB`] with one finding for `audit`, on line 15.
fn unpinned() -> String {
    WEB.replace("web:1", "web:latest")
}

/// Runs with the pinned kustomize and helm.
fn run(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    Ran::of(
        sandbox
            .lockgate(arguments)
            .env("PATH", lockgate_toolchain::testing::path(&["kustomize", "helm", "sops"])),
    )
}

#[track_caller]
fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let ran = run(sandbox, &[&["--output", "json"], arguments].concat());
    assert!(matches!(ran.code, 0 | 1), "{ran:?}");
    ran.json()
}

/// `FILE:LINE RULE` for each finding, sorted.
fn places(report: &Value) -> Vec<String> {
    let place = |it: &Value| {
        let line = it["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line} {}", it["file_path"].as_str().unwrap(), it["rule"].as_str().unwrap())
    };
    let mut places: Vec<String> = report["findings"].as_array().unwrap().iter().map(place).collect();
    places.sort();
    places
}

#[track_caller]
fn found(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    places(&report(sandbox, arguments))
}

/// The command must find exactly what `# <- RULE …` marks in `files`.
#[track_caller]
fn assert_marked(files: &[(&str, &str)], arguments: &[&str]) {
    let mut marked = Vec::new();
    for (path, text) in files {
        for (line, number) in text.lines().zip(1..) {
            let rules = line.split_once("# <- ").into_iter().flat_map(|(_, rules)| rules.split(' '));
            marked.extend(rules.map(|rule| format!("{path}:{number} {rule}")));
        }
    }
    marked.sort();
    assert_eq!(found(&Sandbox::committed(files), arguments), marked);
}
