//! A readonly command runs, fetches, writes and shows nothing that it should not.

use std::net::TcpListener;

use serde_json::json;

use super::{CHART, WEB, places, report, run, unpinned};
use crate::support::{Sandbox, random};

#[test]
fn no_plugin_runs_nothing_is_fetched_and_the_rest_is_examined() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let kustomization = format!(
        "resources: [web.yaml, '{url}/a.yaml']\ngenerators: [plugin.yaml]\nhelmCharts: [{{name: db, repo: '{url}'}}]\n"
    );
    let plugin = "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./run.sh}'}}}";
    let sandbox = Sandbox::committed(&[
        ("kustomization.yaml", &kustomization),
        ("web.yaml", &unpinned()),
        ("plugin.yaml", plugin),
    ]);
    sandbox.write("run.sh", format!("#!/bin/sh\ntouch '{}/ran'\n", sandbox.root.display()));
    sandbox.sh("chmod +x run.sh && git add . && git commit -qm plugin");
    let audit = report(&sandbox, &["audit"]);
    assert_eq!(
        (places(&audit), &audit["skipped_total"]),
        (vec!["web.yaml:15 latest_tag".to_owned()], &3.into())
    );
    assert_eq!(report(&sandbox, &["lint"])["skipped_total"], 3);
    assert_eq!(sandbox.sh("git status --porcelain --ignored"), "");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[cfg(unix)]
#[test]
fn no_link_is_followed_out_of_the_project() {
    let sandbox = Sandbox::committed(&[
        ("app/kustomization.yaml", "resources: [web.yaml, linked.yaml]"),
        ("app/web.yaml", WEB),
    ]);
    sandbox.write("../outside/web.yaml", unpinned().replace("name: web", "name: elsewhere"));
    sandbox.sh("ln -s ../../outside/web.yaml app/linked.yaml && ln -s ../outside folder && ln -s ../outside/web.yaml plain.yaml");
    let audit = report(&sandbox, &["audit"]);
    assert_eq!(
        (&audit["total"], &audit["objects"], &audit["skipped_total"]),
        (&0.into(), &1.into(), &1.into()),
        "{audit}"
    );
}

#[test]
fn no_secret_value_is_shown_or_stored() {
    let value = random(4, 6).to_lowercase() + "zq";
    let secret = |body: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\n{body}\n");
    let variable = format!("          env:\n            - name: DB_PASSWORD\n              value: {value}\n");
    let files = [
        ("a/not-base64.yaml", secret(&format!("data:\n  one: {value}!"))),
        ("b/not-a-map.yaml", secret(&format!("stringData: {value}"))),
        ("c/not-yaml.yaml", secret(&format!("stringData:\n  one: {value}: x"))),
        ("d/not-indented.yaml", secret(&format!("stringData:\none: {value}"))),
        ("e/not-a-string.yaml", secret(&format!("stringData:\n  one: [{value}]"))),
        ("f/variable.yaml", format!("{WEB}{variable}")),
        (
            "g/kustomization.yaml",
            format!("secretGenerator:\n  - name: db\n    literals: [one={value}, one={value}]\n"),
        ),
    ];
    let sandbox = Sandbox::committed(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    let mut shown = String::new();
    for (command, format) in ["lint", "audit"]
        .into_iter()
        .flat_map(|it| ["text", "json", "sarif", "github"].map(|format| (it, format)))
    {
        let ran = run(&sandbox, &[command, "--output", format]);
        shown += &(ran.stdout + &ran.stderr);
    }
    files.iter().for_each(|(path, _)| assert!(shown.contains(path), "nothing was found in {path}"));
    assert_eq!(shown.lines().filter(|line| line.contains(&value)).collect::<Vec<_>>(), [""; 0]);
    assert!(!sandbox.stored().contains(&value));
}

#[test]
fn a_secret_value_beside_a_finding_is_masked() {
    // Plain words under plain names, which no detector of tokens would know.
    let value = "mauvegiraffe";
    let image = "images: [{name: web, newTag: latest}]";
    let secret =
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{a: {value}}}}}");
    let template = format!(
        "{}---\n{}",
        WEB.replace("web:1", "web:{{ .Values.tag }}"),
        secret.replace(value, "'{{ .Values.a }}'")
    );
    let add = json!([{"op": "add", "path": "/data", "value": {"b": value}}]);
    for kustomization in [
        format!("{{resources: [web.yaml], {image}, secretGenerator: [{{name: s, literals: [a={value}]}}]}}"),
        format!("{{resources: [web.yaml], SecretGenerator: [{{name: s, Literals: [a={value}]}}], {image}}}"),
        format!("helmCharts: [{{name: shop, valuesInline: {{tag: latest, a: {value}}}}}]"),
        format!("helmCharts:\n- name: shop\n  valuesInline:\n    {{a: {value}, tag: latest}}"),
        format!("{{resources: [secret.yaml, web.yaml], {image}, patches: [{{patch: '{secret}'}}]}}"),
        format!(
            "{{resources: [secret.yaml, web.yaml], patches: [{{target: {{name: s}}, patch: '{add}'}}], {image}}}"
        ),
    ] {
        let sandbox = Sandbox::committed(&[
            ("app/kustomization.yaml", &kustomization),
            ("app/web.yaml", WEB),
            ("app/secret.yaml", &secret.replace(value, "other")),
            ("app/charts/shop/Chart.yaml", CHART),
            ("app/charts/shop/values.yaml", "tag: 1"),
            ("app/charts/shop/templates/all.yaml", &template),
        ]);
        let shown = run(&sandbox, &["audit", "app"]).stdout;
        assert!(shown.contains("--> app/kustomization.yaml") && shown.contains("[redacted]"), "{shown}");
        assert!(!shown.contains(value), "{shown}");
    }
}
