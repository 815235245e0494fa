//! No file stops a run.

use std::os::unix::ffi::OsStrExt;

use super::{leaks, why_skipped};
use crate::support::{BINARY, Ran, Sandbox, column, token};

#[test]
fn what_cannot_be_examined_is_skipped_with_its_reason() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    let levels = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    sandbox.write("compose.yaml", format!("a0: &a0 [x]\n{}services: *a39\n", levels.collect::<String>()));
    sandbox.write("deep.json", "[".repeat(200_000) + &"]".repeat(200_000));
    sandbox.write("deep.yaml", "[".repeat(200_000) + &"]".repeat(200_000));
    sandbox.write("deep.toml", format!("a = {}{}", "[".repeat(200_000), "]".repeat(200_000)));
    sandbox.write("deep.md", ">".repeat(50_000) + &"[".repeat(50_000));
    sandbox.write("deep.html", "<a><div>".repeat(20_000));
    sandbox.write("deep.css", "a{".repeat(50_000));
    sandbox.write("binary.dat", [0, 159, 146, 150]);
    std::fs::write(sandbox.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    sandbox.sh(&format!(
        "echo {} > ../outside && ln -s ../outside link && ln -s .. up && ln -s loop loop && mkfifo pipe && truncate -s 2G huge.sql",
        token(2)
    ));

    let limited = format!("ulimit -d 1000000 && RAYON_NUM_THREADS=2 exec '{BINARY}' check --output json");
    let report = Ran::of(sandbox.program("sh").args(["-c", &limited])).json();
    assert_eq!(report["by_severity"]["error"], 1, "only the secret in a.py");
    for (path, reason) in [
        ("compose.yaml", "alias"),
        ("deep.json", "nest"),
        ("deep.yaml", "nest"),
        ("deep.toml", "nest"),
        ("binary.dat", "binary"),
        ("caf\u{fffd}", "not UTF-8"),
        ("link", "symbolic link"),
        ("up", "symbolic link"),
        ("loop", "symbolic link"),
        ("pipe", "not a regular file"),
        ("huge.sql", "larger than 1 GiB"),
    ] {
        assert!(why_skipped(&report, path).contains(reason), "{path}: {}", why_skipped(&report, path));
    }
}

#[test]
fn an_unreadable_file_keeps_its_findings_open() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1)), ("locked/b.py", &token(2))]);
    assert_eq!(leaks(&sandbox, &[]).len(), 2);
    sandbox.sh("chmod 0 a.py locked");
    // Root reads everything, unless it gives up the capabilities to.
    let as_user = "[ $(id -u) != 0 ] || set -- setpriv --bounding-set -dac_override,-dac_read_search \"$@\"; exec \"$@\"";
    let report =
        Ran::of(sandbox.program("sh").args(["-c", as_user, "sh", BINARY, "check", "-o", "json"])).json();
    sandbox.sh("chmod 700 a.py locked");
    for path in ["a.py", "locked"] {
        assert!(why_skipped(&report, path).contains("Permission denied"));
    }
    assert_eq!(sandbox.json(&["findings", "list", "--gate", "secrets_scan"])["total"], 2);
}

#[test]
fn a_file_gives_the_same_finding_however_it_was_saved() {
    let text = format!("# café\nkey = \"é {}\"\n", token(1));
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    let sandbox = Sandbox::new();
    sandbox.write("clean", &text);
    sandbox.write("bom", format!("\u{feff}{text}"));
    sandbox.write("crlf", text.replace('\n', "\r\n"));
    sandbox.write("latin1", text.chars().map(|c| c as u8).collect::<Vec<u8>>());
    sandbox.write("utf16le", utf16(u16::to_le_bytes));
    sandbox.write("utf16be", utf16(u16::to_be_bytes));
    let findings = sandbox.json(&["check", ".", "secrets_scan"])["findings"].take();
    assert_eq!(column(&findings, "line"), ["2"; 6]);
    assert_eq!(column(&findings, "column"), ["10"; 6]);
}

#[test]
fn a_configuration_that_links_out_of_the_project_is_not_read() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.sh("echo '{\"private-word\": 1}' > ../outside.json && ln -s ../outside.json .lockgate.json");
    let error = sandbox.error(&["check"]);
    assert_eq!(error["message"], ".lockgate.json: cannot be read");
    assert!(!error.to_string().contains("private-word"));
}
