//! The ReplicaSets, Pods and events that explain a workload.

use std::collections::HashMap;

use serde_json::Value;

use super::progress::{is_observed, wanted};
use crate::api::{Api, Failure, Query, Resource, side_by_side};
use crate::json::{self, Fields};

/// The kinds that make Pods.
pub(crate) const WORKLOADS: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"];

/// One of the built-in, namespaced kinds that this crate reads without discovery.
pub fn resource(kind: &str) -> Resource {
    let api_version = match kind {
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => "apps/v1",
        "Job" | "CronJob" => "batch/v1",
        _ => "v1",
    };
    Resource::new(api_version, kind, &format!("{}s", kind.to_lowercase()), true)
}

/// Drops the bulk of a listed object that says nothing of its health.
pub(crate) fn trim(object: &mut Value) {
    json::remove(object, "/metadata", &["managedFields"]);
    json::remove(object, "/status", &["images"]);
    match (object.kind(), object.controller()) {
        ("Pod", Some(_)) => json::remove(object, "", &["spec"]),
        ("ReplicaSet", Some(_)) => json::remove(object, "/spec", &["template"]),
        _ => {}
    }
}

#[derive(Default)]
pub struct Surroundings {
    /// ReplicaSets and Pods, by their controller's UID. Those without one are under the empty UID.
    children: HashMap<String, Vec<Value>>,
    /// The latest of each object, by its UID.
    warnings: HashMap<String, Value>,
    /// The kinds that this identity may not list.
    pub denied: Vec<&'static str>,
}

impl Surroundings {
    /// `None` stands for all namespaces.
    pub async fn load(api: &Api, namespaces: &[Option<&str>]) -> Result<Self, Failure> {
        let mut around = Self::default();
        let lists: Vec<_> =
            namespaces.iter().flat_map(|it| ["ReplicaSet", "Pod", "Event"].map(|kind| (*it, kind))).collect();
        let listed = side_by_side(lists.iter().map(|&(namespace, kind)| async move {
            let fields = if kind == "Event" { "type=Warning,reason!=FailedScheduling" } else { "" };
            api.list(&resource(kind), Query { fields, ..Query::within(namespace) }, trim).await
        }));
        for ((_, kind), listing) in lists.iter().zip(listed.await) {
            match listing {
                Ok(listing) => listing.items.into_iter().for_each(|item| around.add(item)),
                Err(failure) if failure.code == 403 => around.denied.push(kind),
                Err(failure) => return Err(failure),
            }
        }
        Ok(around)
    }

    fn add(&mut self, item: Value) {
        if item.kind() == "Event" {
            let time = |event: &Value| event.text("/lastTimestamp").max(event.text("/eventTime")).to_owned();
            let subject = item.text("/involvedObject/uid").to_owned();
            // A back-off only repeats what the container's status says.
            if item["reason"] != "BackOff"
                && self.warnings.get(&subject).is_none_or(|known| time(known) <= time(&item))
            {
                self.warnings.insert(subject, item);
            }
        } else if !item.is_being_deleted() {
            let controller = item.controller().map_or("", |owner| owner.text("/uid"));
            self.children.entry(controller.to_owned()).or_default().push(item);
        }
    }

    fn children(&self, uid: &str) -> &[Value] {
        self.children.get(uid).map_or(&[], Vec::as_slice)
    }

    /// The ReplicaSets and Pods that nothing controls.
    pub fn loose(&self) -> &[Value] {
        self.children("")
    }

    pub fn all_pods(&self) -> impl Iterator<Item = &Value> {
        self.children.values().flatten().filter(|child| child.kind() == "Pod")
    }

    pub fn warning(&self, object: &Value) -> Option<&Value> {
        self.warnings.get(object.uid())
    }

    /// What creates the workload's newest Pods: a Deployment's current ReplicaSet, or the workload itself.
    pub fn maker<'a>(&'a self, workload: &'a Value) -> Option<&'a Value> {
        const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";
        if workload.kind() != "Deployment" || self.denied.contains(&"ReplicaSet") {
            return Some(workload);
        }
        let is_current = |set: &&Value| set.text(REVISION) == workload.text(REVISION);
        self.children(workload.uid()).iter().find(is_current).filter(|_| is_observed(workload))
    }

    pub fn current_pods(&self, workload: &Value) -> Vec<&Value> {
        let pods = self.maker(workload).map_or(&[][..], |maker| self.children(maker.uid()));
        pods.iter().collect()
    }

    /// The Pods of every version.
    pub fn pods(&self, workload: &Value) -> Vec<&Value> {
        let children = self.children(workload.uid()).iter();
        children
            .flat_map(|child| if child.kind() == "Pod" { vec![child] } else { self.pods(child) })
            .collect()
    }

    /// Why `maker` last failed to create a Pod that it still lacks.
    pub fn refusal<'a>(&'a self, maker: &'a Value) -> Option<&'a str> {
        let is_short = (self.children(maker.uid()).len() as i64) < wanted(maker);
        let event = self.warning(maker).filter(|event| event["reason"] == "FailedCreate" && is_short);
        let message = maker.condition("ReplicaFailure", "True").or(event)?.text("/message");
        (!is_passing(message)).then_some(message)
    }
}

/// What admission says of any Pod in the first moments of a namespace or of a quota.
pub fn is_passing(refusal: &str) -> bool {
    refusal.contains(r#"serviceaccount "default" not found"#) || refusal.contains("status unknown for quota")
}
