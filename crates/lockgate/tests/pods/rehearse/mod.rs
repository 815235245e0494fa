//! Rehearsals of a cluster on which Pods run.

mod replica;
mod truth;

use crate::cluster::bed::Bed;
use crate::node::node;

/// A project on the node's cluster that has the servers for a copy.
fn bed(namespace: &str) -> Bed {
    let mut bed = Bed::on(node(), namespace);
    let programs = ["kustomize", "kubectl", "etcd", "kube-apiserver"];
    bed.environment.insert("PATH", lockgate_toolchain::testing::path(&programs));
    bed
}
