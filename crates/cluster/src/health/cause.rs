//! Why Pods do not run, from their statuses and events.

use serde::Serialize;
use serde_json::Value;

use super::resource;
use crate::api::Api;
use crate::json::Fields;
use crate::object;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ImagePull,
    CrashLoop,
    Unschedulable,
    RefusedAtAdmission,
    MissingSecret,
    MissingConfigMap,
    /// A probe fails, or a condition is not met.
    NotReady,
    /// Anything else that keeps a container from starting, such as a volume.
    CannotStart,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub reason: Reason,
    /// It quotes the cluster, so it needs masking before it is shown.
    pub message: String,
}

impl Cause {
    pub(super) fn refused(message: &str) -> Self {
        let message = format!("its Pods are refused: {}", message.trim_start_matches("Error creating: "));
        Self { reason: Reason::RefusedAtAdmission, message }
    }

    pub(super) fn of_condition(condition: &Value) -> Self {
        Self { reason: Reason::NotReady, message: said(condition) }
    }

    /// The kubelet names a missing Secret or ConfigMap only in words.
    fn cannot_start(message: String) -> Self {
        let lacks = |kind: &str| {
            let is_absent =
                message.contains(&format!("{} \"", kind.to_lowercase())) && message.contains("not found");
            is_absent || message.contains("couldn't find key") && message.contains(&format!(" in {kind} "))
        };
        let reason = match (lacks("Secret"), lacks("ConfigMap")) {
            (true, _) => Reason::MissingSecret,
            (_, true) => Reason::MissingConfigMap,
            _ => Reason::CannotStart,
        };
        Self { reason, message }
    }

    /// The next step, for the workload called `name`.
    pub fn hint(&self, name: &str) -> String {
        match self.reason {
            Reason::ImagePull => "check the image's name and tag, and the Pod's `imagePullSecrets`".into(),
            Reason::CrashLoop => format!("`lockgate logs {name}` shows what it printed before it ended"),
            Reason::Unschedulable => {
                "lower its requests or loosen its constraints, or give the cluster room".into()
            }
            Reason::RefusedAtAdmission => {
                "change the Pod template, or the rule that refuses it, then deploy again".into()
            }
            Reason::MissingSecret => "add that Secret or key to the build, then deploy again".into(),
            Reason::MissingConfigMap => "add that ConfigMap or key to the build, then deploy again".into(),
            Reason::NotReady | Reason::CannotStart | Reason::Failed => {
                "mend what the cause names, then deploy again".into()
            }
        }
    }
}

/// `Reason: message`, of a condition, an event or a container's state.
fn said(status: &Value) -> String {
    let parts = [status.text("/reason"), status.text("/message").trim()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

/// What is wrong with `pod`, whose latest warning event is `warning`. `None` if it only needs time.
pub(crate) fn of_pod(pod: &Value, warning: Option<&Value>, runs_pods: bool) -> Option<Cause> {
    if pod.condition("Ready", "True").is_some() || pod.text("/status/phase") == "Succeeded" {
        return None;
    }
    let mut containers =
        pod.list("/status/initContainerStatuses").iter().chain(pod.list("/status/containerStatuses"));
    if let Some(cause) = containers.find_map(|container| of_container(container, warning)) {
        return Some(cause);
    }
    if pod.text("/status/phase") == "Failed" {
        return Some(Cause {
            reason: Reason::Failed,
            message: format!("Pod `{}` failed: {}", pod.name(), said(&pod["status"])),
        });
    }
    if let Some(unplaced) = pod.condition("PodScheduled", "False") {
        let message = format!("Pod `{}` cannot be scheduled: {}", pod.name(), unplaced.text("/message"));
        return runs_pods.then_some(Cause { reason: Reason::Unschedulable, message });
    }
    let warning = warning.filter(|warning| warning["reason"] != "FailedScheduling")?;
    let message = format!("Pod `{}`: {}", pod.name(), said(warning));
    Some(if warning["reason"] == "Unhealthy" {
        Cause { reason: Reason::NotReady, message }
    } else {
        Cause::cannot_start(message)
    })
}

fn of_container(status: &Value, warning: Option<&Value>) -> Option<Cause> {
    let (name, waiting) = (status.text("/name"), &status["state"]["waiting"]);
    let (ended, restarts) = (&status["state"]["terminated"], status.number("/restartCount"));
    let crash = |end: &Value| {
        let mut message =
            format!("container `{name}` ended with exit code {} ({})", end.number("/exitCode"), said(end));
        if restarts > 0 {
            message += &format!(
                " and is in a crash loop: {}",
                lockgate_common::text::counted(restarts as usize, "restart")
            );
        }
        if let Some(probe) = warning.filter(|warning| warning["reason"] == "Unhealthy") {
            message += &format!("; {}", probe.text("/message").trim());
        }
        Some(Cause { reason: Reason::CrashLoop, message })
    };
    match waiting.text("/reason") {
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull"
        | "ImageInspectError" => {
            let message =
                format!("container `{name}` cannot pull `{}`: {}", status.text("/image"), said(waiting));
            Some(Cause { reason: Reason::ImagePull, message })
        }
        "CrashLoopBackOff" => crash(&status["lastState"]["terminated"])
            .map(|cause| Cause { message: cause.message + " (CrashLoopBackOff)", ..cause }),
        "ContainerCreating" | "PodInitializing" => None,
        "" if ended.number("/exitCode") != 0 => crash(ended),
        "" if restarts > 0 && status["ready"] != true => crash(status.pointer("/lastState/terminated")?),
        "" => None,
        _ => Some(Cause::cannot_start(format!("container `{name}` cannot start: {}", said(waiting)))),
    }
}

/// A Secret or ConfigMap without which a kubelet, if there were one, would not start the workload's Pods.
pub(crate) async fn missing_reference(api: &Api, workload: &Value) -> Option<Cause> {
    for (id, _) in object::references(workload).into_iter().filter(|(_, is_required)| *is_required) {
        if api.find(&resource(&id.kind).path(id.namespace.as_deref(), &id.name)).await == Ok(None) {
            let reason = if id.kind == "Secret" { Reason::MissingSecret } else { Reason::MissingConfigMap };
            return Some(Cause {
                reason,
                message: format!("on a node, its Pods would not start: {id} does not exist"),
            });
        }
    }
    None
}
