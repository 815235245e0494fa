//! Whether an object works, and if not, why.

mod admission;
mod cause;
mod progress;
mod surroundings;

use serde::Serialize;
use serde_json::Value;

use crate::api::Api;
use crate::json::Fields;
use crate::object;
pub use admission::try_pod;
pub use cause::{Cause, Reason};
pub(crate) use cause::{missing_reference, of_pod};
pub use progress::{is_observed, progress, wanted};
pub use surroundings::{Surroundings, is_passing, resource};
pub(crate) use surroundings::{WORKLOADS, trim};

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It will not get there by itself.
    Failed,
    /// It is not there, and something is in its way.
    Stalled,
    /// It is on its way.
    Pending,
    /// Its Pods were accepted by a cluster that has no node to run them.
    Admitted,
    Ready,
}

impl State {
    pub fn is_good(self) -> bool {
        self >= Self::Admitted
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Stalled => "stalled",
            Self::Pending => "pending",
            Self::Admitted => "admitted",
            Self::Ready => "ready",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Health {
    pub state: State,
    /// Such as `1/3 ready`.
    pub detail: String,
    pub cause: Option<Cause>,
}

impl Health {
    fn new(state: State, detail: impl Into<String>) -> Self {
        Self { state, detail: detail.into(), cause: None }
    }

    fn because(self, cause: Option<Cause>) -> Self {
        let state = if cause.is_some() { self.state.min(State::Stalled) } else { self.state };
        Self { state, cause: cause.or(self.cause), ..self }
    }
}

/// Whether [`judge`] needs the Pods and events around `object`.
pub fn needs_surroundings(object: &Value, runs_pods: bool) -> bool {
    object::template(object).is_some() && (!runs_pods || !progress(object, runs_pods).state.is_good())
}

pub async fn judge(api: &Api, object: &Value, around: &Surroundings, runs_pods: bool) -> Health {
    let health = progress(object, runs_pods);
    if object::template(object).is_none() || health.state.is_good() {
        return health;
    }
    let maker = around.maker(object);
    let pods = if object.kind() == "Pod" { vec![object] } else { around.current_pods(object) };
    let sickness = pods.iter().find_map(|pod| of_pod(pod, around.warning(pod), runs_pods));
    if !runs_pods && sickness.is_none() && health.state != State::Failed {
        return admission::judge(api, object, around).await;
    }
    let refusal = || Some(Cause::refused(maker.and_then(|maker| around.refusal(maker))?));
    health.because(sickness.or_else(refusal))
}
