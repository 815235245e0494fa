//! The store under load and after damage.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Sandbox, token};

const NOTES: usize = 3000;

/// Each generation replaces every finding of the one before.
fn write_notes(sandbox: &Sandbox, generation: usize) {
    sandbox.write("notes.py", (0..NOTES).map(|n| format!("# TODO: {generation} {n}\n")).collect::<String>());
}

fn count(sandbox: &Sandbox, status: &str) -> usize {
    sandbox.json(&["findings", "list", "--status", status, "--limit", "1"])["total"].as_u64().unwrap()
        as usize
}

#[test]
fn parallel_first_checks_and_triage_lose_nothing() {
    let sandbox = Sandbox::new();
    write_notes(&sandbox, 0);
    let check = || {
        assert_eq!(
            sandbox.json(&["check", ".", "dead_placeholders", "--offset", "9999"])["project"],
            sandbox.root.to_str().unwrap()
        )
    };
    std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(check)));
    std::thread::scope(|scope| {
        for id in ["1", "2", "3", "4"] {
            scope.spawn(check);
            scope.spawn(|| sandbox.json(&["findings", "ignore", id]));
        }
    });
    assert_eq!([count(&sandbox, "all"), count(&sandbox, "ignored")], [NOTES, 4]);
}

#[test]
fn a_killed_check_is_recorded_wholly_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("kept.py", "# FIXME: later");
    sandbox.json(&["check", ".", "dead_placeholders"]);
    sandbox.json(&["findings", "ignore", "1"]);
    let start =
        || sandbox.lockgate(&["check", ".", "dead_placeholders"]).stdout(Stdio::null()).spawn().unwrap();
    write_notes(&sandbox, 0);
    let started = Instant::now();
    start().wait().unwrap();
    let whole_run: Duration = started.elapsed();

    for tenth in 1..=12 {
        write_notes(&sandbox, tenth);
        let mut check = start();
        std::thread::sleep(whole_run * tenth as u32 / 10);
        check.kill().unwrap();
        check.wait().unwrap();
        assert_eq!(
            [count(&sandbox, "open"), count(&sandbox, "resolved") % NOTES, count(&sandbox, "ignored")],
            [NOTES, 0, 1]
        );
    }
}

#[test]
fn all_state_is_private_whatever_the_umask() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    sandbox.sh(&format!("umask 0; sleep 0.1; '{}' check --fail-on never", crate::support::BINARY));
    assert_eq!(sandbox.sh("find \"$LOCKGATE_HOME\" -perm /077"), "");
    assert!(sandbox.state.join("findings.db").exists());
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_as_it_is() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["check"]);
    let path = sandbox.state.join("findings.db");
    let mut newer = std::fs::read(&path).unwrap();
    // SQLite's header keeps `user_version` in bytes 60 to 63.
    newer[63] += 1;
    for (bytes, hint) in [(newer, "upgrade Lockgate"), (vec![7; 8192], "it is damaged")] {
        std::fs::write(&path, &bytes).unwrap();
        assert!(sandbox.error(&["check"])["hint"].as_str().unwrap().contains(hint));
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}
