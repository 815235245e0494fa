//! A run resolves what it looked at, and nothing else.

use super::{WEB, places, report, run, unpinned};
use crate::support::Sandbox;

const IN_BASE: [&str; 2] = ["base/web.yaml:12 pss_restricted_run_as_user", "base/web.yaml:15 latest_tag"];

/// Two overlays of a base that has both of [`IN_BASE`], and has been audited as a whole.
fn audited() -> Sandbox {
    let web = unpinned().replace("runAsNonRoot: true", "runAsNonRoot: true, runAsUser: 0");
    let sandbox = Sandbox::committed(&[
        (".lockgate.json", r#"{"gate_options": {"k8s_audit": {"disabled_rules": ["run_as_non_root"]}}}"#),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &web),
        ("dev/kustomization.yaml", "resources: [../base]"),
        ("prod/kustomization.yaml", "resources: [../base]"),
    ]);
    assert_eq!(open_after(&sandbox, &["audit"]), IN_BASE);
    sandbox
}

fn open_after(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    report(sandbox, arguments);
    places(&sandbox.json(&["findings", "list"]))
}

#[test]
fn a_finding_stays_while_another_overlay_has_it() {
    let sandbox = audited();
    let pinned = "resources: [../base]\nimages: [{name: web, newTag: '1'}]";
    sandbox.write("dev/kustomization.yaml", pinned);
    assert_eq!(open_after(&sandbox, &["audit", "dev"]), IN_BASE);
    sandbox.write("prod/kustomization.yaml", pinned);
    assert_eq!(open_after(&sandbox, &["audit", "prod"]), IN_BASE[..1]);
}

#[test]
fn a_mended_base_is_resolved_by_any_run_that_reads_it() {
    for path in ["dev", "base", "base/web.yaml", "."] {
        let sandbox = audited();
        sandbox.write("base/web.yaml", sandbox.read("base/web.yaml").replace("latest", "1"));
        assert_eq!(open_after(&sandbox, &["audit", path]), IN_BASE[..1], "{path}");
    }
}

#[test]
fn another_gate_or_path_resolves_nothing() {
    let sandbox = audited();
    sandbox.write_all(&[("base/web.yaml", WEB), ("other/web.yaml", WEB)]);
    assert_eq!(open_after(&sandbox, &["lint"]), IN_BASE);
    assert_eq!(open_after(&sandbox, &["audit", "other"]), IN_BASE);
    assert_eq!(open_after(&sandbox, &["check", ".", "secrets_scan"]), IN_BASE);
}

#[test]
fn what_does_not_render_keeps_its_findings() {
    let sandbox = audited();
    let web = sandbox.read("base/web.yaml");
    sandbox.write("base/web.yaml", format!("{web}  - torn\n"));
    assert_eq!(open_after(&sandbox, &["audit"]), [IN_BASE[0], IN_BASE[1], "base/web.yaml:21 invalid_yaml"]);
    sandbox.write("base/web.yaml", web);
    assert_eq!(open_after(&sandbox, &["audit"]), IN_BASE);
}

#[test]
fn what_was_deleted_is_resolved() {
    let sandbox = audited();
    sandbox.sh("rm -r base dev prod");
    assert_eq!(open_after(&sandbox, &["audit"]), [""; 0]);
}

#[test]
fn a_finding_keeps_its_id_and_triage_as_lines_move_and_overlays_differ() {
    let sandbox = audited();
    let id = report(&sandbox, &["audit"])["findings"][0]["id"].to_string();
    sandbox.json(&["findings", "ignore", &id, "--reason", "on purpose"]);
    sandbox.write("base/web.yaml", format!("# moved\n{}", sandbox.read("base/web.yaml")));
    sandbox.write("prod/kustomization.yaml", "resources: [../base]\nnamespace: prod\nnamePrefix: prod-");
    for path in ["prod", "base", "."] {
        let audit = report(&sandbox, &["audit", path]);
        assert_eq!(
            (places(&audit), &audit["ignored"]),
            (vec![IN_BASE[0].replace("12", "13")], &1.into()),
            "{path}"
        );
    }
}

#[test]
fn claims_of_a_newer_version_are_refused() {
    let sandbox = audited();
    sandbox.sh("for file in \"$LOCKGATE_HOME\"/claims/*; do printf '\\177' > \"$file\"; done");
    let ran = run(&sandbox, &["audit"]);
    assert!(ran.code == 2 && ran.stderr.contains("newer Lockgate"), "{ran:?}");
}
