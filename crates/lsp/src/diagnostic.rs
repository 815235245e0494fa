//! Findings as an editor shows them: underlined, and explained on hover.

use std::cmp::Reverse;

use lockgate_common::text::printable;
use lockgate_findings::{About, Observation, Severity};
use lsp_types::{Code, Diagnostic, DiagnosticSeverity, Range};

use crate::lines::Lines;

const MOST_IN_A_FILE: usize = 1000;

/// One underline. Lint and audit share some rules, so it may stand for a finding of each.
pub struct Mark {
    pub range: Range,
    pub findings: Vec<Observation>,
}

/// The marks of `findings` in `text`, the most severe first.
pub fn marks(mut findings: Vec<Observation>, text: &str) -> Vec<Mark> {
    fn key(it: &Observation) -> impl Ord {
        (Reverse(it.severity), it.line, it.column, &it.rule, &it.message)
    }
    findings.sort_by(|a, b| key(a).cmp(&key(b)));
    let lines = Lines::of(text);
    let alike = findings.chunk_by(|a, b| key(a) == key(b)).take(MOST_IN_A_FILE);
    alike.map(|alike| Mark { range: lines.range(&alike[0]), findings: alike.to_vec() }).collect()
}

impl Mark {
    pub fn finding(&self) -> &Observation {
        &self.findings[0]
    }

    pub fn touches(&self, range: Range) -> bool {
        let [start, end, from, to] =
            [self.range.start, self.range.end, range.start, range.end].map(|it| (it.line, it.character));
        start <= to && from <= end
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let finding = self.finding();
        Diagnostic {
            range: self.range,
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
                Severity::Info => DiagnosticSeverity::Information,
            }),
            code: Some(Code::String(finding.rule.clone())),
            source: Some("lockgate".to_owned()),
            message: lsp_types::Message::String(printable(&finding.message).into_owned()),
            ..Diagnostic::default()
        }
    }

    /// What the rule means and how to mend it. It holds no text of the repository, so it is safe as Markdown.
    pub fn explanation(&self, gates: &[&About], is_markdown: bool) -> Option<String> {
        let Observation { gate_id, rule, .. } = self.finding();
        let about = gates.iter().find(|about| about.id == gate_id)?;
        let rule = about.rule(rule.strip_prefix("override_").unwrap_or(rule))?;
        let (bold, code) = if is_markdown { ("**", "`") } else { ("", "") };
        Some(format!(
            "{bold}{}{bold} ({code}{}{code})\n\n{}\n\nGate {code}{}{code}: {}",
            rule.title, rule.id, rule.advice, about.id, about.description
        ))
    }
}
