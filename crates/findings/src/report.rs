use serde::{Deserialize, Serialize};

use crate::{BySeverity, Finding, Status};

/// Something that a run did not read, or that one gate did not examine.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    /// From the project root. Empty when a gate was skipped as a whole.
    pub path: String,
    pub reason: String,
    /// `None` if no gate read it.
    pub gate_id: Option<String>,
}

impl Skipped {
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into(), gate_id: None }
    }

    pub fn by(self, gate_id: &str) -> Self {
        Self { gate_id: Some(gate_id.to_owned()), ..self }
    }
}

/// The result of a run. The totals stay true when `findings` and `skipped` are cut to a page.
#[derive(Debug, Serialize)]
pub struct CheckReport {
    pub project: String,
    pub gates_run: Vec<&'static str>,
    /// Those that the configuration ignores.
    pub gates_ignored: Vec<&'static str>,
    /// Those that run only when they are named or enabled.
    pub gates_off: Vec<&'static str>,
    pub total: usize,
    pub by_severity: BySeverity,
    /// How many more were seen, but are ignored by triage or by an inline directive.
    pub ignored: usize,
    /// Open findings, most severe first.
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub skipped_total: usize,
    pub next_offset: Option<usize>,
}

impl CheckReport {
    pub fn new(project: String, mut findings: Vec<Finding>, mut skipped: Vec<Skipped>) -> Self {
        let seen = findings.len();
        findings.retain(|finding| finding.status == Status::Open);
        findings.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        skipped.sort_unstable();
        let mut by_severity = BySeverity::default();
        findings.iter().for_each(|finding| by_severity.add(finding.severity, 1));
        Self {
            project,
            gates_run: Vec::new(),
            gates_ignored: Vec::new(),
            gates_off: Vec::new(),
            total: findings.len(),
            by_severity,
            ignored: seen - findings.len(),
            findings,
            skipped_total: skipped.len(),
            skipped,
            next_offset: None,
        }
    }
}
