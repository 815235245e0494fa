//! `rehearse`, against real control planes. What needs running Pods is in `tests/pods`.

mod empty;
mod lifecycle;
mod source;
mod suite;
mod verdicts;
mod walk_through;

use lockgate_cluster::local::ControlPlane;
use serde_json::Value;

use crate::cluster::bed::Bed;
use crate::project::site::Site;
use crate::support::column;

/// A project that has the servers for a copy.
fn bed(plane: &ControlPlane, namespace: &str) -> Bed {
    let mut bed = Bed::on(plane, namespace);
    equip(&mut bed);
    bed
}

fn equip(site: &mut Site) {
    let programs = ["kustomize", "helm", "kubectl", "etcd", "kube-apiserver"];
    site.environment.insert("PATH", lockgate_toolchain::testing::path(&programs));
}

/// The verdict, and then the rule of each finding.
fn outcome(report: &Value) -> Vec<String> {
    let verdict = report["verdict"].as_str().unwrap_or_else(|| panic!("{report:#}"));
    [vec![verdict.to_owned()], column(&report["findings"], "rule")].concat()
}

/// All that is named under one topic of `not_verified`.
fn unverified(report: &Value, topic: &str) -> String {
    let gaps = report["not_verified"].as_array().unwrap().iter().filter(|gap| gap["topic"] == topic);
    gaps.map(Value::to_string).collect()
}
