use lockgate_cluster::api::Failure;

use crate::api::{Phase, Standing};

/// Why the operator did not get to the end of a request. Each but the last has a one-word reason and a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The request asks for what it may not have. That is final.
    Rejected(&'static str, String),
    /// Something outside the request must change.
    Blocked(&'static str, String),
    /// It may well work next time.
    Passing(String),
}

impl Stop {
    /// `what` could not be done. If the server refused it, that is for `reason`.
    pub fn of(failure: &Failure, reason: &'static str, what: impl std::fmt::Display) -> Self {
        let message = format!("{what}: {failure}");
        match failure.code {
            0 | 409 | 410 | 429 | 502.. => Self::Passing(message),
            500 if ["etcdserver", "timeout", "deadline"].iter().any(|it| message.contains(it)) => {
                Self::Passing(message)
            }
            _ => Self::Blocked(reason, message),
        }
    }

    pub fn message(&self) -> &str {
        let (Self::Rejected(_, message) | Self::Blocked(_, message) | Self::Passing(message)) = self;
        message
    }

    /// What a status that was `before` should say. A passing fault does not unsettle what is settled.
    pub fn standing(&self, before: &Standing) -> Standing {
        match self {
            Self::Rejected(reason, message) => Standing::new(Phase::Rejected, reason, message),
            Self::Blocked(reason, message) => Standing::new(Phase::Blocked, reason, message),
            Self::Passing(message) if before.phase.is_under_way() => {
                Standing::new(before.phase, "Retrying", message)
            }
            Self::Passing(_) => before.clone(),
        }
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::of(&failure, "OperatorRefused", "a request of the operator failed")
    }
}
