//! What the editor shares with the shell and the agent, and what it keeps to itself.

use super::editor::Editor;
use super::{DOCKERFILE, stored};
use crate::support::{Sandbox, token};

#[test]
fn what_another_process_ignores_or_resolves_leaves_the_editor() {
    let sandbox = Sandbox::committed(&[("Dockerfile", DOCKERFILE), ("closed/Dockerfile", DOCKERFILE)]);
    let mut editor = Editor::on(&sandbox);
    editor.open("Dockerfile");
    for (verb, lines) in [("ignore", &[][..]), ("reopen", &[1])] {
        for id in stored(&sandbox, "all", "from_latest") {
            sandbox.json(&["findings", verb, &id]);
        }
        editor.until_lines("Dockerfile", "from_latest", lines);
        editor.until_lines("closed/Dockerfile", "from_latest", lines);
    }

    sandbox.write("closed/Dockerfile", DOCKERFILE.replace("latest", "3.20"));
    sandbox.json(&["check"]);
    editor.until_lines("closed/Dockerfile", "from_latest", &[]);
    assert_eq!(editor.projects()[0]["by_severity"], sandbox.json(&["check"])["by_severity"]);
}

#[test]
fn unsaved_text_never_reaches_the_state_folder() {
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let sandbox = Sandbox::committed(&[
        ("Dockerfile", DOCKERFILE),
        ("README.md", "# Shop\n"),
        ("k8s/map.yaml", manifest),
        ("k8s/kustomization.yaml", "resources: [map.yaml]\n"),
    ]);
    let mut editor = Editor::on(&sandbox);
    let everything = || sandbox.json(&["findings", "list", "--status", "all"]);
    let renders = || std::fs::read_dir(sandbox.state.join("cache/renders")).unwrap().count();
    let before = (everything(), renders());

    editor.open_with("Dockerfile", "FROM alpine:3.20\nUSER 1000\n");
    editor.open_with("README.md", &format!("[a](unsaved-word.md)\n{}\n", token(3)));
    editor.open_with("k8s/kustomization.yaml", "resources: [map.yaml]\nnamePrefix: unsaved-word_\n");
    assert_eq!(editor.lines("README.md", "link_local_broken"), [1]);
    assert_eq!(editor.action("README.md", "link_local_broken", "on this machine"), None);
    editor.type_in("k8s/kustomization.yaml", "resources: [map.yaml, unsaved-word.yaml]\n");
    editor.until_lines("k8s/kustomization.yaml", "render_failed", &[1]);
    assert_eq!((everything(), renders()), before);

    // A check of the saved files, which the save of another starts, must not pick it up either.
    editor.open_with("other.txt", "<<<<<<< a\n=======\n>>>>>>> b\n");
    editor.save("other.txt");
    editor.close("other.txt");
    editor.until(|editor| editor.diagnostics("other.txt").is_empty());
    editor.until(|editor| !editor.diagnostics("other.txt").is_empty());
    assert_eq!(stored(&sandbox, "open", "from_latest").len(), 1);
    drop(editor);
    assert!(!sandbox.stored().contains("unsaved-word"));
    assert_eq!(sandbox.sh("git status --porcelain"), "?? other.txt\n");
}

#[test]
fn taking_out_a_saved_directive_brings_its_finding_back() {
    let waived = format!("# lockgate: ignore from_latest reason: nightly\n{DOCKERFILE}");
    let sandbox = Sandbox::committed(&[("Dockerfile", &waived)]);
    let mut editor = Editor::on(&sandbox);
    editor.open("Dockerfile");
    assert_eq!(editor.lines("Dockerfile", "from_latest"), [0; 0]);
    editor.type_in("Dockerfile", DOCKERFILE);
    assert_eq!(editor.lines("Dockerfile", "from_latest"), [1]);
}
