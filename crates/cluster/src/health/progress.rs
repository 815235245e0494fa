//! What an object's own status says.

use serde_json::Value;

use super::{Cause, Health, Reason, State};
use crate::json::Fields;
use crate::object::{self, Id};

/// How many Pods it should have.
pub fn wanted(workload: &Value) -> i64 {
    match workload.kind() {
        "DaemonSet" => workload.number("/status/desiredNumberScheduled"),
        "Job" if workload["spec"]["suspend"] == true => 0,
        "Job" => workload["spec"]["parallelism"]
            .as_i64()
            .unwrap_or(1)
            .min(workload["spec"]["completions"].as_i64().unwrap_or(i64::MAX)),
        _ => workload["spec"]["replicas"].as_i64().unwrap_or(1),
    }
}

/// Whether its controller has seen its latest spec.
pub fn is_observed(object: &Value) -> bool {
    object.number("/status/observedGeneration") >= object.number("/metadata/generation")
}

/// Where no Pod runs, most workloads are pending here, and their admission decides.
pub fn progress(object: &Value, runs_pods: bool) -> Health {
    let id = Id::of(object);
    match id.builtin() {
        _ if object.is_being_deleted() => Health::new(State::Pending, "being deleted"),
        "CustomResourceDefinition" => match object.condition("NamesAccepted", "False") {
            Some(clash) => failed("not served", clash),
            None => ready_if(object.condition("Established", "True").is_some(), ""),
        },
        "APIService" => match object.condition("Available", "False").filter(|_| runs_pods) {
            Some(down) => ready_if(false, "not available").because(Some(Cause::of_condition(down))),
            None => ready_if(true, ""),
        },
        "Pod" => match object.text("/status/phase") {
            "Succeeded" => ready_if(true, "completed"),
            "Failed" => Health::new(State::Failed, "failed"),
            phase => ready_if(object.condition("Ready", "True").is_some(), phase.to_lowercase()),
        },
        "Job" => match object.condition("Failed", "True") {
            Some(failure) => failed("failed", failure),
            None if object.condition("Complete", "True").is_some() => ready_if(true, "completed"),
            None if wanted(object) == 0 => ready_if(true, "suspended"),
            None => ready_if(
                false,
                format!(
                    "{} active, {} failed",
                    object.number("/status/active"),
                    object.number("/status/failed")
                ),
            ),
        },
        "CronJob" => {
            ready_if(runs_pods, if object["spec"]["suspend"] == true { "suspended" } else { "scheduled" })
        }
        "Deployment" if object["spec"]["paused"] == true => ready_if(true, "paused"),
        _ if object::template(object).is_some() => rollout(object, runs_pods),
        _ => by_conditions(object, runs_pods),
    }
}

fn rollout(workload: &Value, runs_pods: bool) -> Health {
    let (wanted, count) = (wanted(workload), |field| workload["status"][field].as_i64().unwrap_or_default());
    let is_manual = workload.text("/spec/updateStrategy/type") == "OnDelete";
    let (ready, outdated) = match workload.kind() {
        "Deployment" => {
            (count("availableReplicas"), wanted.max(count("replicas")) - count("updatedReplicas"))
        }
        "DaemonSet" => (count("numberAvailable"), wanted - count("updatedNumberScheduled")),
        "StatefulSet" => {
            let held_back = workload.number("/spec/updateStrategy/rollingUpdate/partition");
            (count("readyReplicas"), wanted - held_back - count("updatedReplicas"))
        }
        _ => (count("readyReplicas"), 0),
    };
    let is_current = outdated <= 0 || is_manual;
    let detail = format!(
        "{ready}/{wanted} ready{}",
        if is_current || ready == 0 { "" } else { ", but not all of this version" }
    );
    let overdue =
        workload.condition("Progressing", "False").filter(|it| it["reason"] == "ProgressDeadlineExceeded");
    match overdue.filter(|_| runs_pods && is_observed(workload)) {
        Some(overdue) => failed(&detail, overdue),
        None => ready_if(runs_pods && is_observed(workload) && is_current && ready >= wanted, detail),
    }
}

/// By the conventions that most custom resources follow. One that follows none is ready.
fn by_conditions(object: &Value, runs_pods: bool) -> Health {
    let is_stale = object["status"]["observedGeneration"].is_i64() && !is_observed(object);
    if let Some(stalled) = object.condition("Stalled", "True").filter(|_| !is_stale) {
        return failed("stalled", stalled);
    }
    if let Some(unready) = object.condition("Ready", "False") {
        return ready_if(false, "not ready").because(Some(Cause::of_condition(unready)));
    }
    let is_busy = is_stale
        || object.condition("Ready", "Unknown").or(object.condition("Reconciling", "True")).is_some();
    // Without Pods, no operator will come.
    if is_busy && runs_pods { ready_if(false, "its controller is at work") } else { ready_if(true, "") }
}

fn ready_if(is_ready: bool, detail: impl Into<String>) -> Health {
    Health::new(if is_ready { State::Ready } else { State::Pending }, detail)
}

fn failed(detail: &str, condition: &Value) -> Health {
    Health::new(State::Failed, detail)
        .because(Some(Cause { reason: Reason::Failed, ..Cause::of_condition(condition) }))
}
