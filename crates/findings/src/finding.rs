use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Info];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Ignored,
    Resolved,
}

impl Status {
    pub const ALL: [Self; 3] = [Self::Open, Self::Ignored, Self::Resolved];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Ignored => "ignored",
            Self::Resolved => "resolved",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub id: i64,
    pub project: String,
    pub gate_id: String,
    pub rule: String,
    pub severity: Severity,
    pub title: String,
    pub message: String,
    /// From the project root. Empty when the finding is about the project as a whole.
    pub file_path: String,
    pub line: Option<u32>,
    /// In characters, from 1.
    pub column: Option<u32>,
    /// How many characters of the line the finding points at.
    #[serde(skip)]
    pub width: u32,
    pub tags: Vec<String>,
    pub status: Status,
    /// Why it is ignored, from `findings ignore` or from an inline directive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
    #[serde(skip)]
    pub fingerprint: crate::Fingerprint,
}

impl Finding {
    /// `path:line:column`, as far as each is known.
    pub fn location(&self) -> String {
        let numbers = self.line.iter().chain(&self.column);
        numbers.fold(self.file_path.clone(), |location, number| format!("{location}:{number}"))
    }

    /// `gate/rule`, or just the gate where its only rule has the same name.
    pub fn rule_path(&self) -> String {
        if self.rule == self.gate_id { self.rule.clone() } else { format!("{}/{}", self.gate_id, self.rule) }
    }

    /// The order of [`crate::Sort::Severity`], so that a list continues where a check's page ends.
    pub(crate) fn rank(&self) -> impl Ord + '_ {
        (Reverse(self.severity), &self.file_path, self.line, self.column, self.id)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct BySeverity {
    pub error: usize,
    pub warning: usize,
    pub info: usize,
}

impl BySeverity {
    pub fn add(&mut self, severity: Severity, count: usize) {
        match severity {
            Severity::Error => self.error += count,
            Severity::Warning => self.warning += count,
            Severity::Info => self.info += count,
        }
    }

    pub fn worst(&self) -> Option<Severity> {
        let counts = [self.error, self.warning, self.info];
        Severity::ALL.into_iter().zip(counts).find(|(_, count)| *count > 0).map(|(severity, _)| severity)
    }
}
