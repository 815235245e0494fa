//! `lockgate check`.

mod bad_input;
mod history;
mod layouts;
mod output;
mod selection;

use crate::support::{Sandbox, column};

/// The files in which a check finds secrets, with a name for each finding.
pub fn leaks(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let report = sandbox.json(&[&["check", "--gate", "secrets_scan"], arguments].concat());
    column(&report["findings"], "file_path")
}

/// Why a report did not read `path`.
fn why_skipped(report: &serde_json::Value, path: &str) -> String {
    let skipped = report["skipped"].as_array().unwrap().iter().find(|it| it["path"] == path);
    skipped.unwrap_or_else(|| panic!("{path} is not in {}", report["skipped"]))["reason"]
        .as_str()
        .unwrap()
        .to_owned()
}
