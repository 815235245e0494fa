//! One number for an audit, on lok8s's scale.

use std::collections::BTreeMap;

use lockgate_findings::{Finding, Severity};
use serde::Serialize;

/// lok8s's cluster checks: the id, and how the rules that decide it begin.
const CHECKS: [(&str, &[&str]); 6] = [
    ("encryption-at-rest", &["encryption_at_rest"]),
    ("cilium-policy-enforcement", &["cilium_policy_enforcement"]),
    ("exposed-endpoints", &["exposed_"]),
    ("k8s-version-support", &["k8s_version_support"]),
    (
        "privileged-workloads",
        &["pss_baseline_privileged", "pss_baseline_host_namespaces", "pss_baseline_host_path"],
    ),
    ("plaintext-endpoints", &["plaintext_endpoints"]),
];

/// Those of them that only rendered objects can pass.
const ON_OBJECTS: [&str; 3] = ["exposed-endpoints", "privileged-workloads", "plaintext-endpoints"];

/// What could not be examined cannot earn more than this.
const UNPROVEN: u32 = 70;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub id: &'static str,
    pub status: Verdict,
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub score: u32,
    pub grade: char,
    /// The cluster checks. Empty unless a domain was audited.
    pub checks: Vec<Check>,
    /// It would be higher, but for something that could not be examined.
    pub score_capped: bool,
}

/// What an audit could not see.
#[derive(Debug, Default)]
pub(crate) struct Doubts {
    /// The rules of cluster checks that had no evidence either way.
    pub rules: Vec<&'static str>,
    /// A whole kustomization or chart was not rendered.
    pub unrendered: bool,
}

impl Score {
    /// A rule costs once, however often it fires, so that a large project does not score worse for its size.
    pub(crate) fn of(open: &[Finding], doubts: &Doubts, objects: usize, of_domain: bool) -> Self {
        let mut costs: BTreeMap<&str, u32> = BTreeMap::new();
        for finding in open {
            let cost = match (finding.severity, finding.rule.as_str()) {
                (Severity::Info, _) => 0,
                (Severity::Warning, "exposed_load_balancer") => 2,
                (Severity::Warning, _) => 5,
                (Severity::Error, "exposed_node_port") => 15,
                (Severity::Error, _) => 25,
            };
            let worst = costs
                .entry(if finding.rule.starts_with("exposed_") { "exposed_" } else { &finding.rule })
                .or_default();
            *worst = cost.max(*worst);
        }
        let earned = 100u32.saturating_sub(costs.values().sum());
        let is_unproven = doubts.unrendered || doubts.rules.iter().any(|rule| *rule != "k8s_version_support");
        let score = if is_unproven { earned.min(UNPROVEN) } else { earned };
        let check = |(id, starts): (&'static str, &[&str])| {
            let decides = |rule: &str| starts.iter().any(|start| rule.starts_with(start));
            let status = match open.iter().filter(|it| decides(&it.rule)).map(|it| it.severity).max() {
                Some(Severity::Error) => Verdict::Fail,
                Some(_) => Verdict::Warn,
                None if doubts.rules.iter().any(|rule| decides(rule)) => Verdict::Unknown,
                None if ON_OBJECTS.contains(&id) && (doubts.unrendered || objects == 0) => Verdict::Unknown,
                None => Verdict::Pass,
            };
            Check { id, status }
        };
        Self {
            score,
            grade: [(90, 'A'), (80, 'B'), (70, 'C'), (60, 'D')]
                .into_iter()
                .find(|(least, _)| score >= *least)
                .map_or('F', |it| it.1),
            checks: CHECKS.into_iter().filter(|_| of_domain).map(check).collect(),
            score_capped: score < earned,
        }
    }
}
