//! Which findings a run reports: `--staged`, `--since`, named gates and the configuration.

use super::leaks;
use crate::support::{BINARY, Ran, Sandbox, column, token};

#[test]
fn staged_reads_the_index_and_not_the_disk() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.write_all(&[("staged.py", &token(1)), ("unstaged.py", "")]);
    sandbox.sh("git add .");
    sandbox.write_all(&[("staged.py", ""), ("unstaged.py", &token(2)), ("untracked.py", &token(3))]);
    assert_eq!(leaks(&sandbox, &[]), ["unstaged.py", "untracked.py"]);
    assert_eq!(leaks(&sandbox, &["--staged"]), ["staged.py"]);
    let resolved = sandbox.json(&["findings", "list", "--status", "resolved"]);
    assert_eq!(resolved["total"], 0, "the working tree still has the other two");
}

#[test]
fn as_a_hook_it_stops_a_commit_of_unstaged_work() {
    let sandbox = Sandbox::committed(&[("a.py", "")]);
    sandbox.write(".git/hooks/pre-commit", format!("#!/bin/sh\nexec '{BINARY}' check --staged\n"));
    sandbox.write("a.py", token(1));
    sandbox.sh("chmod +x .git/hooks/pre-commit && git commit -q --allow-empty -m clean");
    let commit = Ran::of(sandbox.program("git").args(["commit", "-am", "leak"]));
    assert!(commit.code != 0 && commit.stderr.contains("gitlab_pat"), "{commit:?}");
}

#[test]
fn since_reports_only_what_the_branch_added() {
    let sandbox =
        Sandbox::committed(&[("old.py", &token(1)), ("moved.py", &token(2)), ("mended.py", &token(3))]);
    sandbox.sh("git branch work && git rm -q mended.py && git commit -qm mend && git switch -q work && git mv moved.py to.py");
    sandbox.write_all(&[("old.py", &format!("\n\n{}\n{}", token(1), token(4))), ("copy.py", &token(1))]);
    let report = sandbox.json(&["check", "--since", "main"]);
    assert_eq!(column(&report["findings"], "file_path"), ["copy.py", "old.py"]);
    assert_eq!(report["findings"][1]["line"], 4);
    assert_eq!(sandbox.error(&["check", "--since", "mian"])["message"], "`mian` names no commit");
}

#[test]
fn the_exit_code_follows_fail_on() {
    let sandbox = Sandbox::committed(&[]);
    let code = |arguments: &[&str]| sandbox.run(&[&["check"], arguments].concat()).code;
    assert_eq!([code(&[]), code(&["--fail-on", "warning"])], [0, 1]);
    sandbox.write("a.py", token(1));
    assert_eq!([code(&[]), code(&["--fail-on", "never"]), code(&["missing"])], [1, 0, 2]);
}

#[test]
fn all_35_gates_are_listed_and_three_are_off() {
    let sandbox = Sandbox::committed(&[]);
    let (listed, report) =
        (column(&sandbox.json(&["gates", "list"])["gates"], "id"), sandbox.json(&["check"]));
    assert_eq!((listed.len(), report["gates_run"].as_array().unwrap().len()), (35, 32));
    let off =
        serde_json::json!(["branch_protection_declared", "secrets_scan_history", "large_blob_in_history"]);
    assert_eq!(report["gates_off"], off);
}

#[test]
fn a_misspelt_name_is_an_error_that_suggests_the_right_one() {
    let sandbox = Sandbox::committed(&[]);
    let hint = |arguments: &[&str]| sandbox.error(arguments)["hint"].as_str().unwrap().to_owned();
    assert!(hint(&["check", ".", "secret_scan"]).contains("`secrets_scan`"));
    assert!(hint(&["check", "secrets_scan"]).contains("lockgate check . secrets_scan"));
    sandbox.write(".l0git.json", r#"{"gate_options": {"large_file_tracked": {"treshold_mb": 1}}}"#);
    assert!(hint(&["check"]).contains("`threshold_mb`"));
}

#[test]
fn a_gate_that_the_configuration_ignores_has_its_findings_resolved() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    assert_eq!(sandbox.run(&["check"]).code, 1);
    sandbox.write(".l0git.json", "\u{feff}{\r\n  // why\r\n  \"ignore\": [\"secrets_scan\",],\r\n}");
    assert_eq!(sandbox.json(&["check"])["gates_ignored"][0], "secrets_scan");
    assert_eq!(
        sandbox.json(&["findings", "list", "--gate", "secrets_scan", "--status", "resolved"])["total"],
        1
    );
}
