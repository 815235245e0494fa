//! A disk that is full or read-only. It is here because mounting one takes the sandbox.

use crate::support::Sandbox;

#[test]
fn a_full_or_read_only_disk_is_a_clear_error_and_loses_nothing() {
    assert!(std::env::var_os("LOCKGATE_TEST_SANDBOX").is_some(), "run `cargo xtask test --pods`");
    let sandbox = Sandbox::committed(&[]);
    sandbox.sh("mkdir -m 700 ../state; mount -t tmpfs -o size=2m,mode=700 tmpfs ../state");
    sandbox.json(&["check"]);
    sandbox.json(&["findings", "ignore", "1", "--reason", "kept"]);
    let before = sandbox.json(&["findings", "list", "--status", "ignored"]);
    sandbox.write("Dockerfile", "FROM alpine\n");
    let faults = [
        ("! cat /dev/zero > ../state/fill", "rm ../state/fill", "disk"),
        ("mount -o remount,ro ../state", "mount -o remount,rw ../state", "write to it"),
    ];
    for (spoil, mend, hint) in faults {
        sandbox.sh(spoil);
        for command in [&["check"][..], &["findings", "ignore", "2"], &["findings", "delete", "1"]] {
            let error = sandbox.error(command);
            assert!(error["hint"].as_str().unwrap().contains(hint), "{error}");
        }
        sandbox.sh(mend);
        assert_eq!(sandbox.json(&["findings", "list", "--status", "ignored"]), before);
    }
    assert_eq!(sandbox.json(&["check", ".", "dockerfile_lint"])["by_severity"]["warning"], 1);
    sandbox.sh("umount ../state");
}
