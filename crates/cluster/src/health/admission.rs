//! Where no Pod can run, a workload is as good as its Pods' admission.

use serde_json::{Value, json};

use super::progress::{is_observed, wanted};
use super::surroundings::is_passing;
use super::{Cause, Health, State, Surroundings, resource};
use crate::api::{Api, Failure};
use crate::json::Fields;
use crate::object;

pub(super) async fn judge(api: &Api, workload: &Value, around: &Surroundings) -> Health {
    let admitted = || Health::new(State::Admitted, "not run");
    let pending = || Health::new(State::Pending, "its Pods have not been created yet");
    let refused =
        |message: &str| Health::new(State::Stalled, "no Pod admitted").because(Some(Cause::refused(message)));
    let Some(maker) = around.maker(workload) else { return pending() };
    let count = |field| maker["status"][field].as_i64().unwrap_or_default();
    // Without ready Pods, a rollout stops after its first step, and a StatefulSet after its first Pod.
    let has_pods = match maker.kind() {
        "Pod" => true,
        "DaemonSet" | "CronJob" => false,
        "Job" => count("active") >= wanted(maker),
        _ if !is_observed(maker) => false,
        "StatefulSet" | "Deployment" => count("updatedReplicas") >= wanted(maker).min(1),
        _ => count("replicas") >= wanted(maker).max(wanted(workload).min(1)),
    };
    let refusal = around.refusal(maker).filter(|_| maker.kind() == "Deployment" || !has_pods);
    let makes_none = matches!(maker.kind(), "DaemonSet" | "CronJob")
        || maker.kind() == "StatefulSet" && is_observed(maker) && count("replicas") > 0;
    let is_quota = |message: &str| message.contains("exceeded quota");
    match refusal {
        None if has_pods => return admitted(),
        None if !makes_none => return pending(),
        _ => {}
    }
    // A controller that was refused backs off for minutes, so its last word may be out of date.
    match (try_pod(api, workload).await, refusal) {
        (Err(failure), _) if is_passing(&failure.message) => pending(),
        (Err(failure), _) if failure.code != 0 && !failure.is_denied() && !is_quota(&failure.message) => {
            refused(&failure.message)
        }
        (Err(_), Some(refusal)) => refused(refusal),
        (Ok(()), Some(refusal)) if is_quota(refusal) => pending(),
        (Err(failure), None) if failure.code == 0 => pending(),
        (Err(failure), None) if failure.is_denied() => {
            Health::new(State::Admitted, "not run; this identity may not try its Pod")
        }
        _ => admitted(),
    }
}

/// Asks, by a dry run, whether a Pod of `workload` would be admitted now.
pub async fn try_pod(api: &Api, workload: &Value) -> Result<(), Failure> {
    let Some(template) = object::template(workload) else { return Ok(()) };
    let (metadata, name) = (&template["metadata"], format!("{}-", workload.name()));
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": name, "labels": metadata["labels"], "annotations": metadata["annotations"]},
        "spec": template["spec"],
    });
    let claims = workload.list("/spec/volumeClaimTemplates");
    let own = template
        .list("/spec/volumes")
        .iter()
        .filter(|volume| !claims.iter().any(|claim| volume["name"] == claim.name()));
    let claimed = claims
        .iter()
        .map(|claim| json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": claim.name()}}));
    pod["spec"]["volumes"] = own.cloned().chain(claimed).collect();
    api.create(&format!("{}?dryRun=All", resource("Pod").collection(Some(workload.namespace()))), &pod)
        .await
        .map(drop)
}
