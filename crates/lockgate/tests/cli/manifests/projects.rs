//! Domains: lok8s's checks of their files and of their clusters.

use serde_json::{Value, json};

use super::{WEB, assert_marked, found, places, report, run, unpinned};
use crate::support::{Ran, Sandbox, column};

const SPEC: &str = "clusters/prod/cluster.lok8s.yaml";
const LISTED: (&str, &str) = ("clusters/prod/kustomization.yaml", "resources: [web.yaml]\n");

fn spec(kind: &str, body: &str) -> String {
    format!("apiVersion: cluster.lok8s.dev/v1beta1\nkind: {kind}\nmetadata: {{name: prod}}\nspec:\n{body}")
}

fn checks(audit: &Value) -> Vec<String> {
    let all = column(&audit["checks"], "id").into_iter().zip(column(&audit["checks"], "status"));
    all.filter(|(_, status)| status != "pass").map(|(id, status)| format!("{status} {id}")).collect()
}

#[test]
fn the_sample_of_init_is_clean() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["init"]);
    let [lint, audit] = ["lint", "audit"].map(|command| report(&sandbox, &[command]));
    for report in [&lint, &audit] {
        assert_eq!(
            json!([report["findings"], report["skipped"], report["domains"]]),
            json!([[], [], ["local"]])
        );
        assert!(report["objects"].as_u64() > Some(0));
    }
    assert_eq!(json!([audit["score"], audit["grade"]]), json!([100, "A"]));
}

#[test]
fn the_active_domain_is_examined_or_else_all() {
    let (local, web) = (spec("Local", ""), unpinned());
    let sandbox = Sandbox::committed(&[]);
    for domain in ["dev", "prod"] {
        for (name, text) in [("cluster.yaml", &*local), ("kustomization.yaml", LISTED.1), ("web.yaml", &web)]
        {
            sandbox.write(&format!("clusters/{domain}/{name}"), text);
        }
    }
    let domains = |arguments: &[&str]| report(&sandbox, &[&["audit"], arguments].concat())["domains"].clone();
    assert_eq!(domains(&[]), json!(["dev", "prod"]));
    sandbox.json(&["use", "dev"]);
    assert_eq!(found(&sandbox, &["audit"]), ["clusters/dev/web.yaml:15 latest_tag"]);
    assert_eq!(domains(&["."]), json!(["dev"]));
    assert_eq!(domains(&["--domain", "prod"]), json!(["prod"]));
    assert_eq!(domains(&["clusters/prod"]), json!(["prod"]));
    assert_eq!(domains(&["clusters"]), json!(["dev", "prod"]));
    assert_eq!(
        sandbox.error(&["audit", "--domain", "../prod"])["message"],
        "`../prod` is not a domain's name"
    );
}

#[test]
fn specs_addons_and_targets_are_linted() {
    let body = "  kubernetes: {version: 'v1 35'} # <- invalid_spec
  network: {dnsSearch: [example.com, not_a_name]} # <- invalid_spec
  bootstrap:
    - ./absent # <- invalid_bootstrap
    - {one: {}, two: {}} # <- invalid_bootstrap
    - dns:
        wait: maybe # <- invalid_bootstrap
        env: {1st: a} # <- invalid_bootstrap
        valueFiles: [absent.yaml] # <- invalid_bootstrap
";
    let addon = WEB.replace("spec:\n  selector", "spec:\n  replicas: one # <- wrong_type\n  selector");
    let unlabelled = WEB.replace("kind: Deployment", "kind: Deployment # <- target_without_label");
    let files = [
        (SPEC, &*spec("Lo", body)),
        (".lok8s/addons/dns/chart.yaml", "{}"),
        (".lok8s/addons/dns/kustomization.yaml", LISTED.1),
        (".lok8s/addons/dns/web.yaml", &addon),
        ("clusters/prod/kustomization.yaml", "resources: [targets/web]"),
        ("clusters/prod/targets/web/kustomization.yaml", LISTED.1),
        ("clusters/prod/targets/web/web.yaml", &unlabelled),
        ("clusters/prod/targets/unlisted/kustomization.yaml", "resources: [gone.yaml] # <- render_failed"),
        (
            "lok8s.yaml",
            "kind: Project\nspec:\n  implementation:\n    default: rust # <- invalid_project_file\n    bahs: {} # <- unknown_project_key\n",
        ),
        ("services.yaml", "services:\n  api:\n    enabeld: true # <- invalid_services\n"),
        ("api/lok8s.yaml", "build: {}\nprots: [] # <- invalid_service_file\n"),
        ("Tiltfile", "# docker_build(\nk8s_yaml('a') # <- tiltfile_drift\n"),
    ];
    assert_marked(&files, &["lint"]);
}

#[test]
fn domains_are_linted_as_a_set() {
    let deploy = spec("Deploy", "  clusterRef: {domain: absent}\n");
    let sandbox = Sandbox::committed(&[
        (
            "clusters/a.dev/cluster.lok8s.yaml",
            &spec("Lo", "  kubernetes: {version: v1.30.0}\n  bootstrap: [system-upgrade-controller]\n"),
        ),
        ("clusters/a.dev/targets/bare/README.md", ""),
        ("clusters/b.a.dev/cluster.lok8s.yaml", "apiVersion: cluster.lok8s.dev/v1beta1\nkind: Lo\n"),
        ("clusters/c/deploy.lok8s.yaml", &deploy),
        ("clusters/d/cluster.lok8s.yaml", "kind: Lo\n---\nkind: Lo\n"),
        ("clusters/e/cluster.yaml", &spec("Lcoal", "")),
        ("services.yaml", "services: {api: {}}\n"),
        ("api/deploy/web.yaml", WEB),
    ]);
    let lint = report(&sandbox, &["lint"]);
    let expected = [
        "api/deploy service_without_label",
        "clusters/a.dev/cluster.lok8s.yaml:5 upgrade_controller_version",
        "clusters/a.dev/targets/bare target_without_kustomization",
        "clusters/b.a.dev/cluster.lok8s.yaml cluster_subdomain",
        "clusters/b.a.dev/cluster.lok8s.yaml:2 invalid_spec",
        "clusters/c/deploy.lok8s.yaml:5 invalid_cluster_ref",
        "clusters/d/cluster.lok8s.yaml:3 invalid_spec",
        "clusters/e/cluster.yaml:2 invalid_spec",
    ];
    assert_eq!(places(&lint), expected);
    assert!(
        lint["skipped"].to_string().contains("addon `system-upgrade-controller` was not examined"),
        "{lint}"
    );
}

#[test]
fn stored_secrets_are_compared_by_content_and_never_shown() {
    let sandbox = Sandbox::committed(&[(SPEC, &spec("Local", "")), LISTED, ("clusters/prod/web.yaml", WEB)]);
    let store = |name: &str| format!("clusters/prod/secrets/{name}");
    let [kept, changed, new] =
        ["kept", "changed", "new"].map(|key| store(&format!("Secret.db.default.{key}")));
    sandbox.write_all(&[(&kept, "same-value"), (&changed, "old-value")]);
    for command in ["init", "encrypt"] {
        assert_eq!(run(&sandbox, &["secrets", command]).code, 0);
    }
    sandbox.write_all(&[(&kept, "same-value"), (&changed, "new-value"), (&new, "new-value")]);
    sandbox.write_all(&[
        (".secrets/Secret.db.default.kept", "other-value"),
        (&store("db.yaml"), "stringData: {a: own-value}\n"),
    ]);
    let expected = [
        format!("{changed} secret_stale"),
        format!("{kept} secret_in_flat_store"),
        format!("{new} secret_not_encrypted"),
        store("db.yaml secret_manifest_in_store"),
    ];
    assert_eq!(found(&sandbox, &["lint"]), expected);
    assert!(!(run(&sandbox, &["lint"]).stdout + &sandbox.stored()).contains("-value"));
}

#[test]
fn variables_and_the_release_come_from_the_domain() {
    let objects = WEB.replace("web:1", "web:${LOK8S_USER_TAG}")
        + "---\n{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}\n";
    let sandbox = Sandbox::committed(&[
        (SPEC, &spec("Local", "  kubernetes: {version: v1.24.0}\n")),
        LISTED,
        ("clusters/prod/web.yaml", &objects),
    ]);
    let mut audit = sandbox.lockgate(&["audit", "--output", "json"]);
    audit.env("PATH", lockgate_toolchain::testing::path(&["kustomize"])).env("LOK8S_USER_TAG", "latest");
    assert_eq!(
        places(&Ran::of(&mut audit).json()),
        ["clusters/prod/web.yaml:15 latest_tag", "clusters/prod/web.yaml:22 deprecated_api"]
    );
}

#[test]
fn a_weak_cluster_fails_its_checks() {
    let body = "  kubernetes: {version: v1.29.0}
  features: {encryptionProviders: {enable: false}}
  oidc: {issuer: 'http://id.example.com'}
  bootstrap:
    - cilium: {policyAuditMode: true}
";
    let sandbox =
        Sandbox::committed(&[(SPEC, &spec("KubeOne", body)), LISTED, ("clusters/prod/web.yaml", WEB)]);
    let audit = report(&sandbox, &["audit"]);
    let rules = [
        "5 k8s_version_support",
        "6 encryption_at_rest",
        "7 plaintext_endpoints",
        "9 cilium_policy_enforcement",
    ];
    assert_eq!(places(&audit), rules.map(|rule| format!("{SPEC}:{rule}")));
    assert_eq!(
        checks(&audit),
        [
            "fail encryption-at-rest",
            "fail cilium-policy-enforcement",
            "fail k8s-version-support",
            "fail plaintext-endpoints"
        ]
    );
    assert_eq!(json!([audit["score"], audit["grade"]]), json!([0, "F"]));
}

#[test]
fn a_cluster_without_evidence_cannot_score_above_70() {
    let sandbox = Sandbox::committed(&[(SPEC, &spec("Capi", "")), LISTED, ("clusters/prod/web.yaml", WEB)]);
    let audit = report(&sandbox, &["audit"]);
    assert_eq!(checks(&audit), ["unknown encryption-at-rest", "unknown k8s-version-support"]);
    assert_eq!(json!([audit["score"], audit["grade"], audit["total"]]), json!([70, "C", 0]));
    let encryption =
        "{apiVersion: apiserver.config.k8s.io/v1, kind: EncryptionConfiguration, metadata: {name: a},
        resources: [{resources: [secrets], providers: [{PROVIDER: {}}]}]}";
    for (provider, score) in [("secretbox", 100), ("identity", 75)] {
        sandbox.write("clusters/prod/web.yaml", encryption.replace("PROVIDER", provider));
        assert_eq!(report(&sandbox, &["audit"])["score"], score, "{provider}");
    }
}

#[test]
fn a_domain_that_does_not_render_passes_no_check_of_its_objects() {
    let sandbox = Sandbox::committed(&[(SPEC, &spec("Local", "")), LISTED]);
    let unknown = ["exposed-endpoints", "privileged-workloads", "plaintext-endpoints"]
        .map(|id| format!("unknown {id}"));
    assert_eq!(checks(&report(&sandbox, &["audit"])), unknown);
}

#[test]
fn a_deploy_domain_is_judged_by_its_cluster() {
    let files = [
        (SPEC, &*spec("KubeOne", "  kubernetes: {version: v1.24.0} # <- k8s_version_support\n")),
        ("clusters/shop/deploy.lok8s.yaml", &spec("Deploy", "  clusterRef: {domain: prod}\n")),
        ("clusters/shop/kustomization.yaml", "resources: [job.yaml]"),
        (
            "clusters/shop/job.yaml",
            "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}} # <- deprecated_api",
        ),
    ];
    assert_marked(&files, &["audit", "--domain", "shop"]);
}
