//! Lint and audit as one types, with the real kustomize and helm.

use super::editor::Editor;
use crate::support::Sandbox;

/// Its container is on line 10.
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:latest
";
const PRIVILEGED: &str = "          securityContext: {privileged: true}\n";

#[test]
fn a_manifest_is_linted_and_audited_at_each_keystroke() {
    for extra in [("notes.txt", ""), ("kustomization.yaml", "resources: [web.yaml]\n")] {
        let sandbox = Sandbox::committed(&[("web.yaml", WEB), extra]);
        let mut editor = Editor::on(&sandbox);
        editor.open("web.yaml");
        assert_eq!(editor.lines("web.yaml", "latest_tag"), [11]);

        editor.type_in("web.yaml", &format!("# Web\n{WEB}{PRIVILEGED}          prots: []\n"));
        assert_eq!(editor.lines("web.yaml", "latest_tag"), [12]);
        assert_eq!(editor.lines("web.yaml", "pss_baseline_privileged"), [13]);
        assert_eq!(editor.lines("web.yaml", "unknown_field"), [14]);

        editor.type_in("web.yaml", &WEB.replace("latest", "1"));
        assert_eq!(editor.lines("web.yaml", "latest_tag"), [0; 0]);
        editor.type_in("web.yaml", &format!("{WEB} ]\n"));
        assert_eq!(editor.lines("web.yaml", "invalid_yaml"), [12]);
    }
}

#[test]
fn what_every_overlay_mends_stays_unreported_in_the_base() {
    let sandbox = Sandbox::committed(&[
        ("base/web.yaml", WEB),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("prod/kustomization.yaml", "resources: [../base]\nimages: [{name: web, newTag: '1'}]\n"),
    ]);
    let mut editor = Editor::on(&sandbox);
    editor.open("base/web.yaml");
    assert_eq!(editor.lines("base/web.yaml", "latest_tag"), [0; 0]);
    // Only the render knows that the build has no such ServiceAccount.
    editor.type_in("base/web.yaml", &format!("{WEB}{PRIVILEGED}      serviceAccountName: nobody\n"));
    editor.until_lines("base/web.yaml", "non_existent_service_account", &[13]);
    assert_eq!(editor.lines("base/web.yaml", "pss_baseline_privileged"), [12]);
    assert_eq!(editor.lines("base/web.yaml", "latest_tag"), [0; 0]);
}

#[test]
fn a_chart_is_rendered_with_unsaved_values_and_templates() {
    let template = WEB.replace("web:latest", "web:{{ .Values.tag }}");
    let sandbox = Sandbox::committed(&[
        ("shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
        ("shop/values.yaml", "tag: v1\n"),
        ("shop/templates/web.yaml", &template),
    ]);
    let mut editor = Editor::on(&sandbox);
    editor.open_with("shop/values.yaml", "# The image's\ntag: latest\n");
    editor.until_lines("shop/values.yaml", "latest_tag", &[2]);

    let path = "shop/templates/web.yaml";
    editor.open_with(path, &format!("{{{{- if true }}}}\n{template}{PRIVILEGED}{{{{- end }}}}\n"));
    assert_eq!(editor.lines(path, "invalid_yaml"), [0; 0]);
    editor.until_lines(path, "pss_baseline_privileged", &[13]);
}

#[test]
fn a_directive_covers_a_manifest_finding() {
    let sandbox = Sandbox::committed(&[("web.yaml", WEB)]);
    let mut editor = Editor::on(&sandbox);
    editor.open("web.yaml");
    let action = editor.action("web.yaml", "latest_tag", "with a comment").unwrap();
    editor.apply(&action);
    assert!(editor.text("web.yaml").contains("\n          # lockgate: ignore latest_tag reason: intended\n"));
    assert_eq!(editor.lines("web.yaml", "latest_tag"), [0; 0]);
}

#[test]
fn a_script_that_quotes_a_manifest_is_not_linted() {
    let sandbox = Sandbox::committed(&[("deploy", "#!/bin/sh\n")]);
    let mut editor = Editor::on(&sandbox);
    editor.open_with("deploy", &format!("#!/bin/sh\nkubectl apply -f - <<EOF\n{WEB}EOF\n"));
    assert_eq!(editor.rules("deploy"), [""; 0]);
}

#[test]
fn nothing_that_the_repository_supplies_is_run() {
    let plugin = "apiVersion: example.com/v1\nkind: Plugin\nmetadata:\n  name: a\n  annotations:\n    \
                  config.kubernetes.io/function: 'exec: {path: ./.bin/kustomize}'\n";
    let kustomization = "resources: [web.yaml]\ngenerators: [plugin.yaml]\n";
    let sandbox = Sandbox::committed(&[
        ("web.yaml", WEB),
        ("plugin.yaml", plugin),
        ("kustomization.yaml", kustomization),
    ]);
    let trace = sandbox.top.join("ran");
    sandbox.write(".bin/kustomize", format!("#!/bin/sh\ntouch '{}'\n", trace.display()));
    sandbox.sh("chmod +x .bin/kustomize && git config core.fsmonitor .bin/kustomize");
    let mut editor = Editor::on(&sandbox);
    editor.open_with("web.yaml", &format!("{WEB}      serviceAccountName: a\n"));
    editor.open_with("kustomization.yaml", &format!("{kustomization}components: [missing]\n"));
    editor.until_lines("kustomization.yaml", "render_failed", &[3]);
    assert_eq!(editor.lines("web.yaml", "latest_tag"), [11]);
    assert!(!trace.exists());
}

#[test]
fn a_domain_is_examined_with_its_unsaved_spec() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["init"]);
    let spec = sandbox.sh("ls clusters/*/cluster.yaml");
    let spec = spec.trim();
    let mut editor = Editor::on(&sandbox);
    editor.open_with(
        spec,
        &format!("# Local\nkind: Locl\n{}", sandbox.read(spec).replace("kind: Local\n", "")),
    );
    editor
        .until(|editor| editor.diagnostics(spec).iter().any(|it| it["message"].to_string().contains("Locl")));
    assert_eq!(editor.diagnostics(spec)[0]["range"]["start"]["line"], 1);
}
