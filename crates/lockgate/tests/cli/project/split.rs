use super::site::{KUSTOMIZATION, Site, assert_has, assert_lacks, config_map};
use crate::support::random;

#[test]
fn secrets_are_encrypted_and_rewritten_only_on_change() {
    let value = random(1, 24);
    let site = Site::with_secret(&value);
    let encoded = site.sh(&format!("printf {value} | base64"));
    let split = site.json("build --split")["split"].take();
    assert_eq!((&split["files"], &split["encrypted"]), (&4.into(), &1.into()));
    assert_has(&site.read("clusters/local/artifacts/Service.hello.hello.yaml"), "kind: Service");
    assert_has(&site.sh("sops decrypt clusters/local/artifacts/Secret.db-*.sops.yaml"), encoded.trim());
    let committable = site.committable();
    assert_has(&committable, "ENC[AES256_GCM");
    assert_lacks(&committable, &value);
    assert_lacks(&committable, encoded.trim());

    site.sh("rm -r \"$LOCKGATE_HOME\"");
    assert_eq!(site.json("build --split")["split"]["written"], 0);
}

#[test]
fn only_its_own_stale_files_are_removed() {
    let site = Site::with_secret("value");
    site.ok("build --split");
    site.write("clusters/local/artifacts/mine.yaml", config_map("mine", "b"));
    site.write("clusters/local/a.yaml", config_map("a", "b"));
    site.write(KUSTOMIZATION, "resources: [a.yaml]\n");
    assert_eq!(site.json("build --split")["split"]["removed"], 4);
    assert_eq!(site.sh("ls clusters/local/artifacts"), "ConfigMap.a.yaml\nmine.yaml\n");
}

#[test]
fn without_a_recipient_nothing_is_written() {
    let site = Site::with_secret("value");
    site.sh("rm .sops.yaml");
    assert_has(&site.refused("build --split"), "lockgate secrets init");
}

#[test]
fn a_secret_is_found_however_it_is_written() {
    let (site, value) = (Site::project(), random(2, 24));
    site.ok("secrets init");
    let secret = |name| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{a: {value}}}}}")
    };
    let text = format!(
        "{}...\n{}\n--- {}\n---\nkind: List\nitems: [{}]\n",
        config_map("../../a", "b"),
        secret("after-end"),
        secret("on-marker"),
        secret("listed")
    );
    site.write("k8s/all.yaml", text);
    assert_eq!(site.json("build k8s/all.yaml --split")["split"]["encrypted"], 3);
    assert_eq!(site.sh("ls k8s/artifacts").lines().count(), 4);
    assert_lacks(&site.sh("cat k8s/artifacts/*"), &value);
}

#[test]
fn a_gitops_spec_splits_to_its_own_recipients() {
    let site = Site::with_secret("value");
    let recipient = site.json("secrets init")["recipient"].take();
    site.sh("rm .sops.yaml");
    site.append(
        "clusters/local/cluster.yaml",
        &format!("  gitops: {{provider: flux, age: [{recipient}]}}\n"),
    );
    site.append(KUSTOMIZATION, "bases: [job.yaml]\n");
    let job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: once}\nspec: {ttlSecondsAfterFinished: 1}\n";
    site.write("clusters/local/job.yaml", job);
    assert!(site.json("build --single")["split"].is_null());
    assert_eq!(site.json("build")["split"]["encrypted"], 1);
    let job = site.read("clusters/local/artifacts/Job.once.yaml");
    assert_has(&job, "kustomize.toolkit.fluxcd.io/force");
    assert_lacks(&job, "ttlSecondsAfterFinished");
}
