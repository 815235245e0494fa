//! Findings, for people and for CI.

use std::collections::BTreeMap;

use anstyle::Style;
use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_findings::{BySeverity, Finding, Severity, Skipped, Status, github, sarif};
use lockgate_gates::{Excerpt, Reader};
use unicode_width::UnicodeWidthStr;

use super::{Format, Text, Ui, style};

impl Ui {
    /// Prints the findings if the format is one for CI, and says whether it was.
    pub fn for_ci(self, findings: &[Finding], skipped: &[Skipped]) -> Option<Result<()>> {
        match self.format {
            Format::Sarif => Some(self.json(&sarif::log(findings, skipped))),
            Format::Github => {
                Some(self.text(|out| findings.iter().for_each(|it| _ = out.line(github::annotation(it)))))
            }
            Format::Text | Format::Json => None,
        }
    }
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Error => style::ERROR,
        Severity::Warning => style::WARNING,
        Severity::Info => style::INFO,
    }
}

impl Text {
    /// One finding, with the line that it points at.
    pub fn finding(&mut self, finding: &Finding, reader: &mut Reader) -> &mut Self {
        let level = severity_style(finding.severity);
        self.styled(level, format!("{}[{}]", finding.severity.as_str(), finding.rule_path()));
        self.styled(style::BOLD, format!(": {}", finding.message));
        self.styled(style::DIM, format!(" (#{})", finding.id)).end_line();
        let number = finding.line.unwrap_or(1).to_string();
        let margin = " ".repeat(number.len());
        if !finding.file_path.is_empty() {
            self.styled(style::INFO, format!("{margin}--> ")).line(finding.location());
        }
        if let Some(Excerpt { text, span }) = reader.excerpt(finding) {
            let (indent, marks) =
                (" ".repeat(text[..span.start].width()), "^".repeat(text[span].width().max(1)));
            self.styled(style::INFO, format!("{number} | ")).line(&text);
            self.styled(style::INFO, format!("{margin} | ")).plain(indent).styled(level, marks).end_line();
        }
        self.end_line()
    }

    /// A line for each finding.
    pub fn finding_rows(&mut self, findings: &[Finding]) -> &mut Self {
        let row = |finding: &Finding| {
            let status = match (finding.status, &finding.reason) {
                (Status::Open, _) => String::new(),
                (Status::Ignored, Some(reason)) => format!(" (ignored: {reason})"),
                (status, _) => format!(" ({})", status.as_str()),
            };
            [
                (style::DIM, format!("#{}", finding.id)),
                (severity_style(finding.severity), finding.severity.as_str().to_owned()),
                (style::DIM, finding.rule_path()),
                (style::BOLD, finding.location()),
                (style::PLAIN, format!("{}{status}", finding.message)),
            ]
        };
        self.table(&findings.iter().map(row).collect::<Vec<_>>())
    }

    /// A line for each rule, with how often it fired.
    pub fn finding_counts(&mut self, findings: &[Finding]) -> &mut Self {
        let mut counts: BTreeMap<(&str, &str), (usize, &Finding)> = BTreeMap::new();
        for finding in findings {
            counts.entry((&finding.gate_id, &finding.rule)).or_insert((0, finding)).0 += 1;
        }
        let row = |(count, example): (usize, &Finding)| {
            [
                (severity_style(example.severity), example.severity.as_str().to_owned()),
                (style::BOLD, format!("{count:>5}")),
                (style::DIM, example.rule_path()),
                (style::PLAIN, example.title.clone()),
            ]
        };
        self.table(&counts.into_values().map(row).collect::<Vec<_>>())
    }

    /// `1 error, 2 warnings, 0 info`, with no line end.
    pub fn severity_counts(&mut self, counts: BySeverity) -> &mut Self {
        let coloured = |count, style| if count > 0 { style } else { style::PLAIN };
        self.styled(coloured(counts.error, style::ERROR), counted(counts.error, "error")).plain(", ");
        self.styled(coloured(counts.warning, style::WARNING), counted(counts.warning, "warning")).plain(", ");
        self.plain(format!("{} info", counts.info))
    }

    /// A line for each reason, with the first path that has it.
    pub fn skipped(&mut self, skipped: &[Skipped]) -> &mut Self {
        let mut by_reason: BTreeMap<&str, (usize, &Skipped)> = BTreeMap::new();
        for one in skipped {
            by_reason.entry(&one.reason).or_insert((0, one)).0 += 1;
        }
        for (reason, (count, first)) in by_reason {
            let what =
                if first.path.is_empty() { first.gate_id.as_deref().unwrap_or(".") } else { &first.path };
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            self.styled(style::DIM, format!("skipped {what}{others}: {reason}")).end_line();
        }
        self
    }
}
