//! Runs one gate over a small folder, through the real engine and store.

use std::fmt::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use lockgate_common::{Home, Located};
use lockgate_findings::CheckReport;

use crate::{Config, Request};

/// One line for each open finding, in file order, and then one for each skipped file.
/// Options go in a `.lockgate.json` among the files.
pub fn check(gate_id: &str, files: &[(&str, &str)]) -> String {
    let report = report(gate_id, files);
    let mut lines = String::new();
    for finding in &report.findings {
        let (severity, rule) = (finding.severity.as_str(), &finding.rule);
        writeln!(lines, "{}: {severity}[{rule}]: {}", finding.location(), finding.message).unwrap();
    }
    for skipped in &report.skipped {
        writeln!(lines, "{}: skipped: {}", skipped.path, skipped.reason).unwrap();
    }
    lines
}

/// `LINE SEVERITY RULE` for each open finding in one file. The line is 0 where there is none.
pub fn brief(gate_id: &str, path: &str, text: &str) -> Vec<String> {
    let findings = report(gate_id, &[(path, text)]).findings;
    findings
        .iter()
        .map(|it| format!("{} {} {}", it.line.unwrap_or(0), it.severity.as_str(), it.rule))
        .collect()
}

/// Its findings are in file order.
pub fn report(gate_id: &str, files: &[(&str, &str)]) -> CheckReport {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join("project");
    std::fs::create_dir(&root).unwrap();
    for (path, text) in files {
        write(&root.join(path), text.as_bytes());
    }
    let mut report = run(&root, &scratch.path().join("home"), &[gate_id.to_owned()]);
    report.findings.sort_by_key(|finding| (finding.file_path.clone(), finding.line, finding.column));
    report
}

pub fn run(root: &Path, home: &Path, gates: &[String]) -> CheckReport {
    run_counting(root, home, gates).0
}

/// With the number of files that the cache did not answer for.
pub fn run_counting(root: &Path, home: &Path, gates: &[String]) -> (CheckReport, usize) {
    let read = AtomicUsize::new(0);
    let progress = &|_, total| read.store(total, Ordering::Relaxed);
    let target = Located { root: root.canonicalize().unwrap(), part: String::new() };
    let config = Config::load(&target.root, &[]).unwrap();
    let request = Request { target: &target, gates, staged: false, since: None, progress };
    (crate::check(&Home::at(home), &config, &request).unwrap().report, read.load(Ordering::Relaxed))
}

pub fn write(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

/// Letters and digits that look random, the same for the same seed.
pub fn random(seed: u8, length: usize) -> String {
    let mut bytes = vec![0; 8 * length];
    blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut bytes);
    bytes.into_iter().filter(u8::is_ascii_alphanumeric).take(length).map(char::from).collect()
}

/// A credential in a known format. It is made here so that none stands in the repository.
pub fn token(seed: u8) -> String {
    format!("glpat-{}", random(seed, 20))
}
