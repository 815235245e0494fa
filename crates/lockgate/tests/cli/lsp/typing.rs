//! The gates, on open and as one types.

use serde_json::json;

use super::DOCKERFILE;
use super::editor::{Editor, span};
use crate::support::{Sandbox, token};

#[test]
fn diagnostics_follow_each_keystroke() {
    let sandbox = Sandbox::committed(&[("Dockerfile", DOCKERFILE)]);
    let mut editor = Editor::on(&sandbox);
    editor.open("Dockerfile");
    assert_eq!(editor.lines("Dockerfile", "from_latest"), [1]);
    editor.type_in("Dockerfile", &format!("# The base\n\n{DOCKERFILE}"));
    assert_eq!(editor.lines("Dockerfile", "from_latest"), [3]);
    editor.type_in("Dockerfile", &DOCKERFILE.replace("latest", "3.20"));
    assert_eq!(editor.lines("Dockerfile", "from_latest"), [0; 0]);

    editor.close("Dockerfile");
    editor.until_lines("Dockerfile", "from_latest", &[1]);
}

#[test]
fn columns_count_utf16_units_in_open_and_closed_files() {
    let (secret, path) = (token(1), "dé ja/漢#1%.py");
    let text = format!("# é\r\nnote = '😀漢\té'; key = '{secret}'\r\n");
    let sandbox = Sandbox::committed(&[(path, &format!("\u{feff}{text}"))]);
    let mut editor = Editor::on(&sandbox);
    let underlined =
        |editor: &Editor, text: &str| text[span(text, &editor.diagnostics(path)[0]["range"])].to_owned();
    assert_eq!(underlined(&editor, &text), secret);

    editor.open_with(path, &text);
    for text in [text.clone(), format!("\u{feff}😀 = '{secret}'"), format!("😀😀\n\n'😀' '{secret}'\n")]
    {
        editor.type_in(path, &text);
        assert_eq!(underlined(&editor, &text), secret);
    }
    assert!(!json!(editor.diagnostics(path)).to_string().contains(&secret));
}

#[test]
fn links_are_followed_into_other_files() {
    let sandbox =
        Sandbox::committed(&[("README.md", "# Shop\n"), ("docs/guide.md", "# Setup\n\n[x](gone.md)\n")]);
    let mut editor = Editor::on(&sandbox);
    editor.open("README.md");
    editor
        .type_in("README.md", "# Shop\n\n[a](docs/guide.md#setup)\n[b](docs/guide.md#usage)\n[c](api.md)\n");
    assert_eq!(editor.lines("README.md", "link_anchor_broken"), [4]);
    assert_eq!(editor.lines("README.md", "link_local_broken"), [5]);

    sandbox.write("api.md", "# API\n");
    editor.notice("api.md");
    editor.until_lines("README.md", "link_local_broken", &[]);
    assert!(editor.is_watching);

    editor.open_with("not-saved-yet.md", "[a](api.md)\n[b](gone.md)\n");
    assert_eq!(editor.lines("not-saved-yet.md", "link_local_broken"), [2]);
}

#[test]
fn only_what_a_check_would_read_is_checked() {
    let leak = format!("KEY={}\n", token(2));
    let sandbox =
        Sandbox::committed(&[(".gitignore", "*.env\nbuild/\n"), ("tracked.env", ""), ("app.txt", "")]);
    sandbox.write(".git/info/exclude", "private.txt\n");
    sandbox.write(".lockgate.json", r#"{"exclude_paths": ["gen/**"]}"#);
    sandbox.sh("ln -s app.txt link.txt");
    let mut editor = Editor::on(&sandbox);
    let outside = sandbox.home.join("notes.txt");
    let unread =
        ["local.env", "build/a/b.txt", "private.txt", ".git/COMMIT_EDITMSG", "link.txt", "gen/a.txt"];
    for path in unread.into_iter().chain(outside.to_str()) {
        editor.open_with(path, &leak);
        assert_eq!(editor.rules(path), [""; 0], "{path}");
    }
    for path in ["tracked.env", "new/file.txt"] {
        editor.open_with(path, &leak);
        assert_eq!(editor.diagnostics(path)[0]["severity"], 1, "{path}");
    }
}

#[test]
fn a_broken_configuration_is_reported_and_a_mended_one_applies() {
    let sandbox = Sandbox::committed(&[("Dockerfile", DOCKERFILE), (".lockgate.json", r#"{"ignor": []}"#)]);
    let mut editor = Editor::on(&sandbox);
    assert_eq!(editor.messages, ["Lockgate: .lockgate.json: unknown key `ignor`; did you mean `ignore`?"]);
    editor.open("Dockerfile");

    editor.open(".lockgate.json");
    editor.type_in(".lockgate.json", r#"{"severity": {"dockerfile_lint": "error"}}"#);
    editor.save(".lockgate.json");
    editor.until_lines("Dockerfile", "from_latest", &[1]);
    assert_eq!(editor.diagnostics("Dockerfile")[0]["severity"], 1);
}

#[test]
fn hover_explains_the_rule() {
    let sandbox = Sandbox::committed(&[("Dockerfile", DOCKERFILE)]);
    let mut editor = Editor::on(&sandbox);
    editor.open("Dockerfile");
    let mut hover = |line: u32| {
        let params =
            json!({"textDocument": editor.id("Dockerfile"), "position": {"line": line, "character": 8}});
        editor.request("textDocument/hover", params).unwrap()
    };
    let id = &super::stored(&sandbox, "open", "from_latest")[0];
    let advice = sandbox.json(&["fix", id])["remediation"]["summary"].take();
    assert!(hover(0)["contents"]["value"].as_str().unwrap().contains(advice.as_str().unwrap()));
    assert_eq!(hover(1), json!(null));
}
