//! The workloads that a copy can do without.
//!
//! Most of a copy's time would go to controllers taking up workloads that the deploy leaves alone. These are
//! examined, and their Pods are tried, from the capture. Only their share of a quota must be in the copy.

use std::collections::{BTreeMap, BTreeSet};

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;

use crate::Request;
use crate::world::{BINDING, Build, POLICY, World};

/// `written` is what the deploy may write.
pub(super) fn find(request: &Request, world: &World, build: &Build, written: &BTreeSet<Id>) -> BTreeSet<Id> {
    let is_visited = request.keep || !request.command.is_empty();
    if is_visited || request.options.prune || build.has_any(&[POLICY, BINDING]) {
        return BTreeSet::new();
    }
    // Whether a quota counts the workloads themselves, for each namespace that has one.
    let mut quotas = BTreeMap::<_, bool>::new();
    for (id, quota) in
        world.all("ResourceQuota").chain(build.all("ResourceQuota").map(|(id, quota)| (id, quota)))
    {
        let counts =
            |(name, _): (&String, _)| [".apps", ".batch", "controllers"].iter().any(|it| name.ends_with(it));
        *quotas.entry(&id.namespace).or_default() |= quota.entries("/spec/hard").any(counts);
    }
    let is_idle = |id: &Id| match quotas.get(&id.namespace) {
        None => true,
        Some(counts_workloads) => !counts_workloads && id.kind != "Pod",
    };
    let mut idle: Vec<_> = world.workloads().filter(|(id, _)| !written.contains(id) && is_idle(id)).collect();
    let mut generation = 0..idle.len();
    while !generation.is_empty() {
        let uids: BTreeSet<_> = idle[generation.clone()].iter().map(|(_, it)| it.uid()).collect();
        let children = world.objects.iter().filter(|(id, object)| {
            matches!(id.builtin(), "ReplicaSet" | "ControllerRevision" | "Job" | "Pod")
                && object.controller().is_some_and(|owner| uids.contains(owner.text("/uid")))
        });
        idle.extend(children.filter(|(id, _)| is_idle(id)));
        generation = generation.end..idle.len();
    }
    idle.into_iter().map(|(id, _)| id.clone()).collect()
}
