use serde_json::json;

use crate::support::{Sandbox, random, token};

#[test]
fn people_get_a_snippet_a_summary_and_the_next_command() {
    let app = format!("import os\nclient = connect(\"{}\")\n", token(1));
    let sandbox =
        Sandbox::committed(&[("app.py", &app), ("Dockerfile", "FROM alpine\nUSER app\n# TODO: slim\n")]);
    let ran = sandbox.run(&["check", "--gate", "secrets_scan,dockerfile_lint,dead_placeholders"]);
    insta::assert_snapshot!(ran.stdout, @r#"
    error[secrets_scan/gitlab_pat]: GitLab access token in the file's text (#3)
     --> app.py:2:19
    2 | client = connect("[redacted]…
      |                   ^^^^^^^^^^

    warning[dockerfile_lint/from_untagged]: `alpine` has no tag, so it means `latest` (#2)
     --> Dockerfile:1:1
    1 | FROM alpine
      | ^^^^^^^^^^^

    #1  info  dead_placeholders/todo  Dockerfile:3:3  TODO note left in the file

    1 error, 1 warning, 1 info from 3 gates
    next: lockgate fix 3  shows how to mend the first
    "#);
}

#[test]
fn no_output_and_no_stored_byte_holds_a_secret() {
    let secrets = [token(1), random(2, 20), random(3, 14), token(4), token(5), token(6), token(7)];
    let [in_code, assigned, in_url, in_name, in_link, in_broken_file, in_reason] = &secrets;
    let sandbox = Sandbox::committed(&[
        ("a.py", &format!("t = '{in_code}'; password = '{assigned}'  # TODO: move {in_code}\n")),
        ("b.conf", &format!("db = postgres://app:{in_url}@52.14.77.201/app\n")),
        (&format!("{in_name} copy.txt"), ""),
        ("README.md", &format!("[a](missing/{in_link})\n")),
        ("c.yaml", &format!("{in_broken_file}: 1\n{in_broken_file}: 2\n")),
        ("d.sh", &format!("ftp://a.acme.io # lockgate: ignore ftp reason: {in_reason}\n")),
    ]);
    // Only what is past its clock tick is cached.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let mut seen = String::new();
    let mut run = |arguments: &[&str]| {
        let ran = sandbox.run(arguments);
        assert!(ran.code < 2, "{ran:?}");
        seen += &[ran.stdout, ran.stderr].concat();
    };
    for format in ["text", "json", "sarif", "github"] {
        run(&["check", "--output", format]);
        run(&["check", ".", "secrets_scan_history", "--output", format]);
        run(&["findings", "list", "--status", "all", "--output", format]);
    }
    for id in 1..=sandbox.json(&["findings", "stats"])["total"].as_u64().unwrap() {
        run(&["fix", &id.to_string()]);
        run(&["fix", &id.to_string(), "--output", "json"]);
    }
    run(&["findings", "ignore", "1", "--reason", in_code]);
    seen += &sandbox.stored();
    for secret in &secrets {
        assert!(!seen.contains(secret), "{secret} leaked");
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let sandbox = Sandbox::committed(&[(
        "a\u{1b}[2J\u{9b}\n::error::b.md",
        "\u{1b}]0;title\u{7} [x](gone\u{202e}.md)\n",
    )]);
    for format in ["text", "json", "sarif", "github"] {
        let stdout = sandbox.run(&["check", "--output", format]).stdout;
        assert!(stdout.contains("link_local_broken"), "{stdout}");
        assert!(!stdout.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']), "{stdout:?}");
        assert!(!stdout.contains("\n::error::b"), "{stdout:?}");
    }
}

#[test]
fn sarif_and_github_point_at_the_place() {
    let sandbox = Sandbox::committed(&[("my dir/a,b.py", &format!("\né = {}", token(1)))]);
    let output =
        |format| sandbox.run(&["check", "--gate", "secrets_scan,readme_present", "--output", format]);
    let log = output("sarif").json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&log["version"], &result["level"]), (&json!("2.1.0"), &json!("error")));
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        result["ruleId"]
    );
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20dir/a%2Cb.py");
    assert_eq!((&place["region"]["startLine"], &place["region"]["startColumn"]), (&json!(2), &json!(5)));
    insta::assert_snapshot!(output("github").stdout, @r"
    ::error file=my dir/a%2Cb.py,line=2,col=5,title=GitLab access token (secrets_scan/gitlab_pat)::GitLab access token in the file's text
    ::warning title=No README (readme_present)::the project has no README
    ");
}

#[test]
fn the_reference_pages_are_current() {
    let pages =
        ["commands", "gates", "tools"].map(|page| ("reference", page, format!("docs/reference/{page}.md")));
    let schemas = ["config", "cluster"].map(|file| ("schema", file, format!("schemas/{file}.json")));
    for (command, name, path) in pages.into_iter().chain(schemas) {
        let kept = std::fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let is_current = kept == Sandbox::new().run(&[command, name]).stdout;
        assert!(is_current, "{path} is out of date: run `cargo xtask docs`");
    }
}

#[test]
fn a_hidden_value_is_masked_once() {
    let sandbox = Sandbox::committed(&[("a.yaml", "password: hunter2: x\n")]);
    let shown = sandbox.run(&["check", ".", "config_parse_error"]).stdout;
    assert!(shown.contains("1 | password: [redacted]\n"), "{shown}");
}
