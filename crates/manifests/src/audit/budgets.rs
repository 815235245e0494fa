//! PodDisruptionBudgets that would stop a node from being drained.

use lockgate_yaml::Node;

use crate::Version;
use crate::build::Build;
use crate::fields::Fields;
use crate::flaw::{Flaws, rules};
use crate::object::Object;
use crate::selector::Selector;

rules! {
    MAX_UNAVAILABLE = "pdb_max_unavailable", Warning, "Budget allows no disruption",
        "Set `maxUnavailable` to at least 1, or no node that runs these Pods can be drained.";
    MIN_AVAILABLE = "pdb_min_available", Warning, "Budget needs every replica",
        "Lower `minAvailable` below the number of replicas, or no node that runs these Pods can be drained.";
    EVICTION_POLICY = "pdb_unhealthy_pod_eviction_policy", Info, "Broken Pods can block a drain",
        "Set `unhealthyPodEvictionPolicy`, usually to `AlwaysAllow`.";
}

pub(super) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for budget in build.all("policy", "PodDisruptionBudget") {
        let Some(spec) = budget.node.field("spec") else { continue };
        if spec.field("maxUnavailable").and_then(|share| pods_of(share, 100)) == Some(0) {
            flaws.add(&MAX_UNAVAILABLE, budget, spec, "maxUnavailable", "maxUnavailable is 0");
        }
        if let Some(problem) = spec.field("minAvailable").and_then(|least| needs_all(build, budget, least)) {
            flaws.add(&MIN_AVAILABLE, budget, spec, "minAvailable", problem);
        }
        let policy = "unhealthyPodEvictionPolicy";
        if !spec.has(policy) && build.version() >= Version(27) {
            flaws.add(&EVICTION_POLICY, budget, spec, policy, format!("{policy} is not set"));
        }
    }
}

fn needs_all<'a>(build: &Build<'a>, budget: &Object<'a>, least: &Node) -> Option<String> {
    if least.word("") == "100%" {
        return Some("minAvailable is 100%".to_owned());
    }
    let selected = build.selected(Selector::of(budget.node.field("spec.selector")?), budget.namespace);
    // A DaemonSet's size is not known, and a Job ends by itself.
    let sized = |object: &Object| !matches!(object.kind, "DaemonSet" | "Job" | "CronJob");
    let replicas: Option<i64> =
        selected.iter().map(|(it, _)| sized(it).then(|| fewest_replicas(build, it))).sum();
    let replicas = replicas.filter(|replicas| *replicas > 0)?;
    let needed = pods_of(least, replicas).filter(|needed| *needed >= replicas)?;
    Some(format!("minAvailable needs {needed} of the {replicas} replicas"))
}

fn fewest_replicas(build: &Build, workload: &Object) -> i64 {
    let scalers = [("HorizontalPodAutoscaler", "spec.minReplicas"), ("ScaledObject", "spec.minReplicaCount")];
    let scaled = scalers.into_iter().find_map(|(kind, least)| {
        let scales_it = |it: &&Object| {
            it.node.word("spec.scaleTargetRef.name") == workload.name && it.may_be_in(workload.namespace)
        };
        build.of_kind(kind).find(scales_it)?.node.number(least)
    });
    scaled.or(workload.node.number("spec.replicas")).unwrap_or(1).clamp(0, i32::MAX.into())
}

/// A count, or a percentage of `total` rounded up as the controller does.
fn pods_of(share: &Node, total: i64) -> Option<i64> {
    let percent = || share.word("").strip_suffix('%')?.parse::<u8>().ok();
    share.as_i64().or_else(|| Some((i64::from(percent()?) * total + 99) / 100))
}
