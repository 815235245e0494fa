//! An existing lok8s project works unchanged.

use serde_json::json;

use super::site::{Site, assert_has, assert_lacks, config_map, prints};
use crate::support::Ran;

const CLUSTER: &str = "apiVersion: cluster.lok8s.dev/v1beta1\nkind: Lo\nmetadata:\n  name: dev\n";
const DEPLOY: &str = "apiVersion: cluster.lok8s.dev/v1beta1\nkind: Deploy\nmetadata:\n  name: shop\n\
    spec:\n  clusterRef:\n    domain: lok8s.dev\n";

fn project() -> Site {
    Site::new(&[
        ("clusters/lok8s.dev/cluster.lok8s.yaml", CLUSTER),
        ("clusters/lok8s.dev/kustomization.yaml", "resources: [../../.targets/app]\n"),
        ("clusters/shop.dev/deploy.lok8s.yaml", DEPLOY),
        ("clusters/shop.dev/kustomization.yaml", "resources: [../../.targets/app]\n"),
        (".targets/app/kustomization.yaml", "resources: [a.yaml]\n"),
        (
            ".targets/app/a.yaml",
            &config_map("a", "${LOK8S_USER_API_HOST}:$LOK8S_USER_API_PORT $LOK8S_SPEC_A $LOK8S_SPEC_B $HOME"),
        ),
        (".kubeconfig/dev.yaml", "clusters:\n- cluster: {server: 'https://127.0.0.1:7443'}\n"),
    ])
}

#[test]
fn its_domains_are_listed_and_the_default_is_its_own() {
    let domains = project().json("domains");
    assert_eq!(domains["active"], "lok8s.dev");
    assert_eq!(
        domains["domains"],
        json!([{"name": "lok8s.dev", "kind": "Lo"}, {"name": "shop.dev", "kind": "Deploy", "clusterRef": "lok8s.dev"}])
    );
}

#[test]
fn doctor_looks_for_what_its_cluster_needs() {
    let mut site = project();
    site.environment.insert("PATH", "".into());
    assert_has(&site.run("doctor --domain shop.dev").stdout, "docker      not installed");
}

#[test]
fn its_variables_are_substituted_after_the_cache() {
    let mut site = project();
    for value in ["one", "two"] {
        site.environment.insert("LOK8S_SPEC_A", value.into());
        let yaml = site.ok("build --stdout --domain shop.dev");
        assert_has(&yaml, &format!("key: 127.0.0.1:7443 {value} $LOK8S_SPEC_B"));
        assert_has(&yaml, "$HOME");
    }
}

#[test]
fn path_base_names_the_project() {
    let site = project();
    let ran =
        Ran::of(site.lockgate("build").current_dir(&site.sandbox.home).env("PATH_BASE", &site.sandbox.root));
    assert_eq!(ran.stdout, "wrote clusters/lok8s.dev/artifacts.yaml: 1 object\n");
}

#[test]
fn a_domain_of_targets_without_a_kustomization_builds_each() {
    let site = project();
    site.sh("cd clusters/lok8s.dev && rm kustomization.yaml && mkdir targets && touch targets/README.md");
    assert_has(&site.refused("build"), "has no kustomization.yaml");
    site.sh("for name in one two; do cp -r .targets/app clusters/lok8s.dev/targets/$name; done");
    assert_eq!(site.json("build")["objects"], 2);
}

#[test]
fn its_plugins_run_and_what_they_store_stays_out_of_git() {
    let site = project();
    site.append("clusters/lok8s.dev/kustomization.yaml", "generators: [secret.yaml]\n");
    site.write(
        "clusters/lok8s.dev/secret.yaml",
        "apiVersion: secrets.lok8s.dev/v1\nkind: Secret\nmetadata: {name: db}\n",
    );
    let stores =
        "mkdir -p \"$PATH_SECRETS\" && printf %s%s min ted > \"$PATH_SECRETS/Secret.db.default.key\"";
    site.script(".kustomize/secrets.lok8s.dev/v1/secret/Secret", &format!("{stores}\n{}", prints("db")));
    assert_has(&site.refused("build"), "--allow-plugins");
    assert_eq!(site.json("build --allow-plugins")["objects"], 2);
    assert_eq!(site.ok("secrets print db/key"), "minted");
    assert_eq!(site.mode("clusters/lok8s.dev/secrets/Secret.db.default.key"), 0o600);
    assert_lacks(&site.committable(), "minted");
}

#[test]
fn its_flat_store_serves_until_a_domain_has_its_own() {
    let site = project();
    site.write(".secrets/Secret.db.default.key", "flat");
    site.write(".secrets/Secret.db.default.key.sha", "pin");
    assert_eq!(site.ok("secrets print --name db key"), "flat");
    site.sh("mkdir clusters/shop.dev/secrets");
    assert_eq!(site.json("secrets list")["secrets"], json!([]));
}
