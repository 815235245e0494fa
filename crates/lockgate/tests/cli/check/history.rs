use super::why_skipped;
use crate::support::{Sandbox, column, token};

#[test]
fn a_secret_is_found_once_in_any_commit_of_any_branch() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    let first = sandbox.sh("git rev-parse --short=12 HEAD");
    sandbox.sh("echo >> a.py && git commit -qam edit && git rm -q a.py && git commit -qm remove && git switch -qc side");
    sandbox.write("b.py", token(2));
    sandbox.sh("git add . && git commit -qm side && git switch -q main && git gc -q");

    let report = sandbox.json(&["check", ".", "secrets_scan_history"]);
    assert_eq!(column(&report["findings"], "file_path"), ["a.py", "b.py"]);
    assert!(report["findings"][0]["message"].as_str().unwrap().ends_with(first.trim()));

    let remediation = sandbox.json(&["fix", &report["findings"][0]["id"].to_string()])["remediation"].take();
    assert_eq!(remediation["confidence"], "guided");
    assert_eq!(remediation["recipe"]["commands"], serde_json::json!([]));
    assert!(remediation["claude_prompt"].as_str().unwrap().contains("git filter-repo --replace-text"));
    assert!(!format!("{report}{remediation}{}", sandbox.stored()).contains(&token(1)));
}

#[test]
fn history_has_no_cap_unless_one_is_set() {
    let sandbox = Sandbox::committed(&[("oldest.py", &token(1))]);
    let files: String = (0..5100).map(|n| format!("M 644 inline f{n}\ndata <<END\n{n}\nEND\n")).collect();
    let commit =
        "commit refs/heads/main\ncommitter test <test@example.com> now\ndata 0\nfrom main^0\ndeleteall\n";
    sandbox.write(".git/import", [commit, &files].concat());
    sandbox.sh("git fast-import --quiet --date-format=now < .git/import");
    assert_eq!(sandbox.json(&["check", ".", "secrets_scan_history"])["total"], 1);

    sandbox.write(".lockgate.json", r#"{"gate_options": {"secrets_scan_history": {"max_blobs": 10}}}"#);
    assert!(why_skipped(&sandbox.json(&["check", ".", "secrets_scan_history"]), "").contains("10 of 5101"));
}

#[test]
fn a_shallow_clone_is_searched_and_says_that_it_is_shallow() {
    let sandbox = Sandbox::committed(&[("old.py", &token(1))]);
    sandbox.write("new.py", token(2));
    sandbox.sh("git rm -q old.py && git add . && git commit -qm second && git clone -q --depth 1 \"file://$PWD\" ../shallow");
    let report = sandbox.json(&["check", "../shallow", "--gate", "secrets_scan,secrets_scan_history"]);
    assert_eq!(column(&report["findings"], "file_path"), ["new.py", "new.py"]);
    assert!(why_skipped(&report, "").contains("shallow"));
}

#[test]
fn a_large_blob_is_found_after_its_file_is_gone() {
    let config = r#"{"gate_options": {"large_blob_in_history": {"enabled": true, "threshold_mb": 0.01}}}"#;
    let sandbox = Sandbox::committed(&[("video.mp4", &"x".repeat(20_000)), (".lockgate.json", config)]);
    sandbox.sh("git rm -q video.mp4 && git commit -qm remove && git gc -q");
    sandbox.json(&["check"]);
    let listed = sandbox.json(&["findings", "list", "--tag", "history"]);
    assert_eq!(column(&listed["findings"], "file_path"), ["video.mp4"]);
}
