//! `cargo xtask interop report` drives the page itself, in Chromium.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Ran, Sandbox, token};

#[test]
fn the_page_holds_no_secret_and_no_markup_of_the_repository() {
    let sandbox = Sandbox::committed(&[("<b>a.sh", &token(1))]);
    sandbox.json(&["check"]);
    let page = sandbox.run(&["findings", "report"]).stdout;
    assert!(page.contains(r"\u003cb>a.sh") && !page.contains("<b>a.sh"));
    assert!(!page.contains(&token(1)));
    assert!(sandbox.json(&["findings", "report"])["html"].as_str().unwrap().starts_with("<!doctype html>"));
}

#[test]
#[cfg(target_os = "linux")]
fn open_hands_a_private_file_to_the_desktop() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["check"]);
    sandbox.sh("mkdir ../bin; mkfifo ../opened; printf '#!/bin/sh\necho \"$1\" > ../opened' > ../bin/xdg-open; chmod +x ../bin/*");
    let mut open = sandbox.lockgate(&["findings", "report", "--open"]);
    let ran = Ran::of(open.env("PATH", sandbox.top.join("bin")));
    assert_eq!(ran.code, 0, "{ran:?}");
    let page = sandbox.state.join("report.html");
    assert_eq!(sandbox.read("../opened").trim(), page.to_str().unwrap());
    assert_eq!(page.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
