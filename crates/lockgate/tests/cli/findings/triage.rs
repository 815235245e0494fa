use serde_json::json;

use crate::check::leaks;
use crate::support::{Sandbox, column, token};

fn status(sandbox: &Sandbox, id: &str) -> String {
    sandbox.json(&["fix", id])["finding"]["status"].as_str().unwrap().to_owned()
}

#[test]
fn triage_follows_the_secret_and_not_the_line() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    leaks(&sandbox, &[]);
    assert_eq!(
        sandbox.json(&["findings", "ignore", "#1", "--reason", "revoked"])["finding"]["reason"],
        "revoked"
    );

    sandbox.write("a.py", format!("\n\n{}", token(1)));
    assert_eq!(sandbox.run(&["check", ".", "secrets_scan"]).code, 0);
    assert_eq!(sandbox.json(&["fix", "1"])["finding"]["line"], 3);

    sandbox.write("a.py", format!("\n\n{}", token(2)));
    assert_eq!(leaks(&sandbox, &[]), ["a.py"]);
    assert_eq!([status(&sandbox, "1"), status(&sandbox, "2")], ["resolved", "open"]);

    sandbox.write("a.py", token(1));
    leaks(&sandbox, &[]);
    assert_eq!(status(&sandbox, "1"), "ignored");
    sandbox.json(&["findings", "reopen", "1"]);
    assert_eq!(leaks(&sandbox, &[]), ["a.py"]);
}

#[test]
fn list_filters_sorts_and_pages() {
    let sandbox = Sandbox::committed(&[
        ("z.py", &token(1)),
        ("a/Dockerfile", "FROM alpine\n"),
        ("100%_b.py", "# TODO: a"),
    ]);
    sandbox.json(&["check", "--gate", "secrets_scan,dockerfile_lint,dead_placeholders"]);
    let list = |arguments: &[&str]| sandbox.json(&[&["findings", "list"], arguments].concat());
    for (arguments, expected) in [
        (&[][..], &["z.py", "a/Dockerfile", "100%_b.py"][..]),
        (&["--sort", "file"], &["100%_b.py", "a/Dockerfile", "z.py"]),
        (&["--severity", "Warning"], &["a/Dockerfile"]),
        (&["--gate", "secrets_scan"], &["z.py"]),
        (&["--tag", "security"], &["z.py", "a/Dockerfile"]),
        (&["--query", "%_"], &["100%_b.py"]),
        (&["--query", "' OR 1 --"], &[]),
        (&["--query", "gitlab ACCESS"], &["z.py"]),
        (&["--project", "a"], &["a/Dockerfile"]),
        (&["--status", "resolved"], &[]),
        (&["--offset", "2"], &["100%_b.py"]),
    ] {
        assert_eq!(column(&list(arguments)["findings"], "file_path"), expected, "{arguments:?}");
    }
    let page = list(&["--limit", "2"]);
    assert_eq!((&page["total"], &page["next_offset"]), (&json!(3), &json!(2)));

    let stats = sandbox.json(&["findings", "stats"]);
    assert_eq!(stats["by_severity"], json!({"error": 1, "warning": 1, "info": 1}));
    assert_eq!(
        column(&stats["last_7_days"], "count").iter().map(|it| it.parse::<u8>().unwrap()).sum::<u8>(),
        3
    );
}

#[test]
fn any_spelling_of_a_path_names_the_same_project() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1))]);
    sandbox.sh("ln -s project ../link");
    for project in [".", "./", "../project/", "../link", sandbox.root.to_str().unwrap()] {
        leaks(&sandbox, &[project]);
        assert_eq!(
            column(&sandbox.json(&["findings", "list", "--project", project])["findings"], "id"),
            ["1"]
        );
    }
}

#[test]
fn an_unknown_id_or_filter_is_an_error() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["check"]);
    for (arguments, named) in [
        (&["list", "--gate", "secrets"][..], "secrets"),
        (&["list", "--tag", "securty"], "securty"),
        (&["list", "--severity", "eror"], "eror"),
        (&["list", "--status", "closed"], "closed"),
        (&["list", "--sort", "size"], "size"),
        (&["list", "--project", "../home"], "has not been checked"),
        (&["stats", "--project", "nowhere"], "nowhere"),
        (&["ignore", "999"], "999"),
        (&["reopen", "999"], "999"),
        (&["delete", "999"], "999"),
        (&["remediate", "first"], "first"),
    ] {
        let error = sandbox.error(&[&["findings"], arguments].concat());
        assert!(error["message"].as_str().unwrap().contains(named) && error["hint"].is_string(), "{error}");
    }
}

#[test]
fn delete_and_clear_touch_only_what_they_name() {
    let sandbox = Sandbox::committed(&[("a.py", &token(1)), ("b.py", &token(2))]);
    sandbox.sh("git clone -q . ../project2");
    leaks(&sandbox, &[]);
    leaks(&sandbox, &["../project2"]);
    sandbox.json(&["findings", "delete", "1"]);
    assert_eq!(sandbox.json(&["findings", "clear", "."])["deleted"], 1);
    sandbox.sh("rm -rf ../project2");
    assert_eq!(
        sandbox.json(&["findings", "clear", sandbox.top.join("project2/").to_str().unwrap()])["deleted"],
        2
    );
}
