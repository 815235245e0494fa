//! Workflow commands, which GitHub Actions shows as annotations.

use lockgate_common::text::printable;

use crate::{Finding, Severity};

/// One line, with no line end.
pub fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Info => "notice",
        other => other.as_str(),
    };
    let properties = [
        ("file", Some(finding.file_path.clone()).filter(|path| !path.is_empty())),
        ("line", finding.line.map(|line| line.to_string())),
        ("col", finding.column.map(|column| column.to_string())),
        ("title", Some(format!("{} ({})", finding.title, finding.rule_path()))),
    ];
    let properties: Vec<String> = properties
        .into_iter()
        .filter_map(|(name, value)| {
            Some(format!("{name}={}", escape(&value?).replace(':', "%3A").replace(',', "%2C")))
        })
        .collect();
    format!("::{level} {}::{}", properties.join(","), escape(&finding.message))
}

fn escape(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
