//! The shapes that a checkout comes in.

use super::{leaks, why_skipped};
use crate::support::{Sandbox, token};

#[test]
fn tracked_and_untracked_files_are_seen_and_ignored_ones_are_not() {
    let secret = token(1);
    let sandbox =
        Sandbox::committed(&[(".gitignore", "*.log\nout/\n"), ("forced.log", &secret), ("gone.py", &secret)]);
    for path in ["new.py", "a.log", "out/a.py", "sub/kept.log", "local.py", "global.py"] {
        sandbox.write(path, &secret);
    }
    sandbox.write("sub/.gitignore", "!kept.log\n");
    sandbox.sh("rm gone.py; echo local.py >> .git/info/exclude; mkdir -p ~/.config/git; echo global.py > ~/.config/git/ignore");
    assert_eq!(leaks(&sandbox, &[]), ["forced.log", "new.py", "sub/kept.log"]);
}

#[test]
fn a_plain_folder_and_a_repository_with_no_commit_work() {
    let sandbox = Sandbox::new();
    sandbox.write_all(&[("a.py", &token(1)), (".gitignore", "b.py"), ("b.py", &token(2))]);
    assert_eq!(leaks(&sandbox, &[]), ["a.py"]);
    assert_eq!(sandbox.error(&["check", "--staged"])["message"], "--staged needs a git repository");

    sandbox.sh("git init -q");
    assert_eq!(leaks(&sandbox, &[]), ["a.py"]);
    assert_eq!(leaks(&sandbox, &["--since", "HEAD"]), ["a.py"]);
    assert_eq!(leaks(&sandbox, &["--staged"]), [""; 0]);
    assert_eq!(sandbox.json(&["check", ".", "secrets_scan_history"])["total"], 0);
}

#[test]
fn a_subfolder_selects_a_part_of_its_project_and_resolves_only_that() {
    let sandbox = Sandbox::committed(&[("api/a.py", &token(1)), ("api2/b.py", &token(2))]);
    assert_eq!(leaks(&sandbox, &[]), ["api/a.py", "api2/b.py"]);
    assert_eq!(leaks(&sandbox, &["api"]), ["api/a.py"]);
    assert_eq!(leaks(&sandbox, &["api2/b.py"]), ["api2/b.py"]);

    sandbox.write_all(&[("api/a.py", ""), ("api2/b.py", "")]);
    let report = sandbox.json(&["check", "api/"]);
    assert_eq!((report["project"].as_str(), &report["total"]), (sandbox.root.to_str(), &0.into()));
    assert_eq!(sandbox.json(&["findings", "list"])["findings"][0]["file_path"], "api2/b.py");
}

#[test]
fn a_worktree_has_its_own_files_and_index() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    sandbox.sh(&format!(
        "git worktree add -q ../other && cd ../other && echo {} > b.py && git add b.py",
        token(2)
    ));
    assert_eq!(leaks(&sandbox, &["../other", "--staged"]), ["a.py", "b.py"]);
    assert_eq!(leaks(&sandbox, &["../other", "--since", "main"]), ["b.py"]);
    assert_eq!(leaks(&sandbox, &[]), ["a.py"]);
}

#[test]
fn a_submodule_is_named_as_skipped_and_checked_by_its_own_path() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1)), ("README.md", "[lib](lib/README.md)")]);
    sandbox.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib lib");
    let report = sandbox.json(&["check", "--gate", "secrets_scan,markdown_lint"]);
    assert_eq!(report["total"], 1, "{report}");
    assert!(why_skipped(&report, "lib").contains("another repository"));
    assert_eq!(
        sandbox.json(&["check", "lib", "secrets_scan"])["project"],
        sandbox.root.join("lib").to_str().unwrap()
    );
    assert_eq!(leaks(&sandbox, &["lib"]), ["a.py"]);
}

#[test]
fn a_sparse_checkout_says_what_it_lacks_and_resolves_none_of_it() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let files = [("in/a.md", "[b](../out/deep/b.py)"), ("out/deep/b.py", &token(1))];
        let sandbox = Sandbox::committed(&files);
        assert_eq!(leaks(&sandbox, &[]), ["out/deep/b.py"]);
        sandbox.sh(&format!("git sparse-checkout set {index} in"));
        let report = sandbox.json(&["check", "--gate", "secrets_scan,markdown_lint"]);
        assert_eq!(report["total"], 0, "{report}");
        assert_eq!(why_skipped(&report, "out"), "outside the sparse checkout");
        assert_eq!(sandbox.json(&["findings", "list"])["total"], 1);
        assert_eq!(leaks(&sandbox, &["--staged"]), ["out/deep/b.py"]);
    }
}

#[test]
fn every_index_and_object_format_is_read() {
    for set_up in [
        "git init -q --object-format=sha256 && git add .",
        "git init -q && git add . && git update-index --index-version 4",
        "git init -q && git add . && git update-index --split-index",
        "git init -q && git config feature.manyFiles true && git add . && git status",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("src/a.py", token(1));
        sandbox.sh(&format!("{set_up} && git commit -qm first"));
        assert_eq!(leaks(&sandbox, &["--staged"]), ["src/a.py"], "{set_up}");
        assert_eq!(leaks(&sandbox, &["--since", "HEAD"]), [""; 0], "{set_up}");
    }
}

#[test]
fn nothing_that_the_repository_configures_is_run_and_nothing_in_it_is_written() {
    let sandbox = Sandbox::committed(&[(".gitattributes", "* filter=spy diff=spy"), ("a.py", &token(1))]);
    sandbox.sh("printf '#!/bin/sh\ntouch ~/ran\ncat\n' > ../spy && chmod +x ../spy
         for key in core.fsmonitor filter.spy.clean filter.spy.smudge diff.spy.textconv core.pager; do
           git config $key \"$PWD/../spy\"
         done
         cp ../spy .git/hooks/post-index-change && touch a.py");
    let state = || sandbox.sh("find . -printf '%p %s %T@\n' | sort");
    let before = state();
    for mode in [&[][..], &["--staged"], &["--since", "HEAD"], &[".", "secrets_scan_history"]] {
        sandbox.json(&[&["check"], mode].concat());
    }
    sandbox.json(&["fix", "1"]);
    assert_eq!(state(), before);
    assert!(!sandbox.home.join("ran").exists());
    sandbox.sh("git status </dev/null");
    assert!(sandbox.home.join("ran").exists(), "git itself runs them");
}
