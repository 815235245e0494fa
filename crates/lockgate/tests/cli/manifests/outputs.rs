//! The same outputs, directives, configuration and remediation as every other gate.

use lockgate_common::Home;
use lockgate_findings::Store;
use serde_json::json;

use super::{WEB, found, report, run, unpinned};
use crate::support::{Sandbox, column};

fn privileged() -> String {
    unpinned() + "            privileged: true\n"
}

#[test]
fn the_text_shows_the_line_and_the_score() {
    let ran = run(&Sandbox::committed(&[("web.yaml", &privileged())]), &["audit"]);
    assert_eq!(ran.code, 1);
    for expected in
        ["web.yaml:21:13", "21 |             privileged: true", "Examined 1 object\nScore 70, grade C\n"]
    {
        assert!(ran.stdout.contains(expected), "{}", ran.stdout);
    }
}

#[test]
fn the_last_score_is_kept_with_what_was_audited() {
    let sandbox = Sandbox::committed(&[("a/web.yaml", &privileged()), ("b/web.yaml", WEB)]);
    let recorded = |arguments: &[&str]| {
        run(&sandbox, arguments);
        let store = Store::open(&Home::at(sandbox.state.clone())).unwrap();
        store
            .scores(None)
            .unwrap()
            .into_iter()
            .map(|it| format!("{} {} {}", it.score, it.grade, it.scope))
            .collect::<Vec<_>>()
    };
    assert_eq!(recorded(&["lint"]), [""; 0]);
    assert_eq!(recorded(&["audit", "a"]), ["70 C a"]);
    assert_eq!(recorded(&["audit", "b"]), ["100 A b"]);
}

#[test]
fn ci_formats_and_the_exit_code_follow_the_findings() {
    let sandbox = Sandbox::committed(&[("web.yaml", &unpinned())]);
    assert_eq!([&["audit"][..], &["audit", "--fail-on", "warning"]].map(|it| run(&sandbox, it).code), [0, 1]);
    assert_eq!(
        run(&sandbox, &["audit", "--output", "sarif"]).json()["runs"][0]["results"][0]["ruleId"],
        "k8s_audit/latest_tag"
    );
    assert!(
        run(&sandbox, &["audit", "--output", "github"]).stdout.starts_with("::warning file=web.yaml,line=15")
    );
}

#[test]
fn restricted_is_info_unless_the_namespace_enforces_it() {
    let web = WEB
        .replace("  name: web\nspec", "  name: web\n  namespace: shop\nspec")
        .replace("runAsNonRoot: true", "runAsUser: 1");
    for (level, severity) in [("baseline", "info"), ("restricted", "error")] {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}});
        let audit = report(
            &Sandbox::committed(&[("web.yaml", &web), ("shop.json", &namespace.to_string())]),
            &["audit"],
        );
        assert_eq!(column(&audit["findings"], "rule"), ["pss_restricted_run_as_non_root"]);
        assert_eq!(column(&audit["findings"], "severity"), [severity]);
    }
}

#[test]
fn a_directive_covers_its_line_or_what_it_stands_above() {
    let directive = "# lockgate: ignore latest_tag reason: built from main\n";
    for line in ["          image:", "        - name: web", "apiVersion:", "kind:"] {
        let web = privileged().replacen(line, &format!("{directive}{line}"), 1);
        let sandbox =
            Sandbox::committed(&[("kustomization.yaml", "resources: [web.yaml]"), ("web.yaml", &web)]);
        let audit = report(&sandbox, &["audit"]);
        assert_eq!(column(&audit["findings"], "rule"), ["pss_baseline_privileged"], "{line}");
        assert_eq!(json!([audit["ignored"], audit["score"]]), json!([1, 75]));
    }
}

#[test]
fn the_configuration_applies() {
    let sandbox = Sandbox::committed(&[
        ("a/web.yaml", &privileged()),
        ("b/kustomization.yaml", "resources: [gone.yaml]"),
    ]);
    let options = json!({"k8s_audit": {"disabled_rules": ["latest_tag"]}});
    sandbox.write(".lockgate.json", json!({"exclude_paths": ["b/**"], "gate_options": options}).to_string());
    assert_eq!(found(&sandbox, &["audit"]), ["a/web.yaml:21 pss_baseline_privileged"]);
    assert_eq!(found(&sandbox, &["audit", "b"]), [""; 0]);
    sandbox.write(".lockgate.json", json!({"ignore": ["k8s_audit"]}).to_string());
    assert_eq!(report(&sandbox, &["audit"])["gates_ignored"], json!(["k8s_audit"]));
    assert_eq!(sandbox.json(&["findings", "list"])["total"], 0);
}

#[test]
fn a_finding_has_a_remediation() {
    let sandbox = Sandbox::committed(&[("web.yaml", &unpinned())]);
    let id = report(&sandbox, &["audit"])["findings"][0]["id"].to_string();
    let remediation = &sandbox.json(&["findings", "remediate", &id])["remediation"];
    assert!(remediation["summary"].as_str().unwrap().contains("digest"), "{remediation}");
    assert!(remediation["claude_prompt"].as_str().unwrap().contains("lockgate audit"), "{remediation}");
}
