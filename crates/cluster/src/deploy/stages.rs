//! The order of a deploy. Objects of one stage do not depend on each other.

use crate::object::Id;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Definitions,
    /// What admission consults, and what a binding or a token refers to.
    Rules,
    Configuration,
    Workloads,
    /// After the workloads, one of which may be the webhook that checks them.
    Custom,
    /// Last, since a webhook whose Pods are not there yet refuses everything.
    Hooks,
}

pub fn of(id: &Id) -> Stage {
    match id.builtin() {
        "Namespace" | "CustomResourceDefinition" => Stage::Definitions,
        "ServiceAccount" | "Role" | "ClusterRole" | "ResourceQuota" | "LimitRange" | "NetworkPolicy"
        | "PersistentVolume" => Stage::Rules,
        kind if kind.ends_with("Class") => Stage::Rules,
        "ConfigMap"
        | "Secret"
        | "Service"
        | "PersistentVolumeClaim"
        | "RoleBinding"
        | "ClusterRoleBinding" => Stage::Configuration,
        "Deployment"
        | "StatefulSet"
        | "DaemonSet"
        | "ReplicaSet"
        | "ReplicationController"
        | "Job"
        | "CronJob"
        | "Pod" => Stage::Workloads,
        "APIService" => Stage::Hooks,
        _ if id.group == "admissionregistration.k8s.io" => Stage::Hooks,
        _ => Stage::Custom,
    }
}
