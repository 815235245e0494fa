//! Attempts to break the security promises through projects, builds and secrets.

use serde_json::{Value, json};

use super::site::{
    KUSTOMIZATION, PASSWORD, Server, Site, assert_has, assert_lacks, chart_file, config_map, exec_generator,
    prints,
};
use crate::support::{column, random};

const READONLY: [&str; 5] = ["lint", "audit", "doctor", "domains", "secrets_list"];

/// All that an agent of the mutating tier hears from the readonly tools and from `build`.
fn heard(site: &Site) -> String {
    let agent = site.agent("mutating");
    let tools = READONLY.iter().chain(&["build"]);
    tools.map(|tool| agent.try_call(tool, json!({})).unwrap().to_string()).collect()
}

fn with_chart(site: &Site, template: &str) {
    site.write("clusters/local/charts/shop/Chart.yaml", chart_file("shop"));
    site.write("clusters/local/charts/shop/values.yaml", "");
    site.write("clusters/local/charts/shop/templates/a.yaml", template);
}

#[test]
fn no_tool_shows_a_value_or_takes_one() {
    let value = random(1, 24);
    let site = Site::with_secret(&value);
    site.ok("trust --yes");
    let agent = site.agent("destructive");
    let mut names = column(&agent.tools(), "name");
    names.retain(|name| ["secrets", "trust", "toolchain"].iter().any(|start| name.starts_with(start)));
    names.sort();
    assert_eq!(names, ["secrets_encrypt", "secrets_generate", "secrets_init", "secrets_list"]);
    assert_has(&agent.error("build", json!({"stdout": true})), "stdout");

    let calls = [
        ("secrets_init", json!({})),
        ("secrets_generate", json!({"entry": "api/token"})),
        ("secrets_encrypt", json!({})),
        ("build", json!({"split": true})),
        ("build", json!({})),
    ];
    let answers: Value = calls.into_iter().map(|(tool, arguments)| agent.call(tool, arguments)).collect();
    let all = format!("{answers}{}{}", heard(&site), site.sandbox.stored());
    let encoded = site.sh(&format!("base64 {PASSWORD}"));
    for secret in [&value, encoded.trim(), &site.ok("secrets print api/token"), "AGE-SECRET-KEY"] {
        assert_lacks(&all, secret);
    }
}

#[test]
fn no_error_or_finding_quotes_a_value() {
    // Plain words, which no detector of tokens would know.
    let value = "mauvegiraffe";
    let site = Site::with_secret(value);
    let (start, stored) = (site.read(KUSTOMIZATION), "secrets/Secret.db.default.password");
    with_chart(&site, "{{ fail .Values.password }}");
    site.write("clusters/local/charts/shop/values.yaml", format!("password: {value}\n"));
    let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData: {{a: {value}}}\n");
    site.write("clusters/local/secret.yaml", secret);
    for fields in [
        format!("- {{name: s, literals: [{value}]}}"),
        format!("- {{name: s, literals: [a={value}, a={value}]}}"),
        format!("bases: [{stored}]"),
        format!("patches: [{{path: {stored}}}]"),
        format!("configurations: [{stored}]"),
        format!("transformers: [{stored}]"),
        format!("replacements: [{{path: {stored}}}]"),
        format!("helmCharts: [{{name: shop, valuesFile: {stored}, valuesInline: {{a: b}}}}]"),
        format!("helmCharts: [{{name: shop, valuesInline: {{password: {value}}}}}]"),
        "helmCharts: [{name: shop}]".to_owned(),
        "patches: [{path: secret.yaml}]".to_owned(),
        "bases: [secret.yaml]\npatches: [{target: {name: s}, patch: '[{op: test, path: /stringData/a, value: b}]'}]".to_owned(),
    ] {
        site.write(KUSTOMIZATION, format!("{start}{fields}\n"));
        assert_lacks(&site.refused("build"), value);
        let lint = site.run("lint");
        assert_eq!(lint.code, 1, "{fields}: {lint:?}");
        assert_lacks(&lint.stdout, value);
    }
    assert_lacks(&site.sandbox.stored(), value);
}

#[test]
fn a_stored_value_cannot_be_steered_into_a_finding() {
    let site = Site::with_secret("mauvegiraffe");
    let copy = "configMapGenerator: [{name: copy, files: [key=secrets/Secret.db.default.password]}]\n\
        replacements:\n- source: {kind: ConfigMap, fieldPath: data.key}\n  \
        targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.image]}]\n";
    site.append(KUSTOMIZATION, copy);
    assert_has(&site.ok("build --stdout"), "image: mauvegiraffe");
    let heard = heard(&site);
    assert_has(&heard, "latest_tag");
    assert_lacks(&heard, "mauvegiraffe");
}

#[test]
fn no_plugin_runs_below_the_destructive_tier_even_if_it_is_trusted() {
    let site = Site::project();
    let start = site.read(KUSTOMIZATION);
    site.write("clusters/local/maker.yaml", exec_generator("./make.sh"));
    site.script("clusters/local/make.sh", &prints("made"));
    site.write("clusters/local/legacy.yaml", "apiVersion: example.com/v1\nkind: Old\nmetadata: {name: a}\n");
    site.script(".kustomize/example.com/v1/old/Old", &prints("old"));
    with_chart(&site, &config_map("a", "b"));
    let (agent, script) = (site.agent("mutating"), site.path("clusters/local/make.sh"));
    for fields in [
        "generators: [maker.yaml]".to_owned(),
        "Transformers: [maker.yaml]".to_owned(),
        "validators: [legacy.yaml]".to_owned(),
        format!("generators: [{}]", json!(exec_generator("./make.sh"))),
        format!("helmCharts: [{{name: shop, releaseName: --post-renderer={}}}]", script.display()),
        "helmCharts: [{name: shop}]\nhelmGlobals: {configHome: .}".to_owned(),
        format!("helmChartInflationGenerator: [{{chartName: shop, helmBin: {}}}]", script.display()),
    ] {
        site.write(KUSTOMIZATION, format!("{start}{fields}\n"));
        site.ok("trust --yes");
        assert_has(&agent.try_call("build", json!({})).unwrap().to_string(), "--allow-plugins");
        assert_ne!(agent.call("lint", json!({}))["skipped"], json!([]), "{fields}");
        assert!(!site.has_run(), "{fields}");
    }
    assert_has(&agent.error("build", json!({"allow_plugins": true})), "allow_plugins");
}

#[test]
fn nothing_that_the_repository_supplies_runs() {
    let mut site = Site::with_secret("one");
    site.ok("secrets encrypt");
    with_chart(&site, &config_map("a", "b"));
    site.append(KUSTOMIZATION, "helmCharts: [{name: shop}]\n");
    for name in ["kustomize", "helm", "sops", "git", "kubectl"] {
        site.script(&format!(".bin/{name}"), "");
        site.script(&format!("tools/{name}"), "");
    }
    site.sh(
        "git config core.fsmonitor \"$PWD/tools/git\" && mkdir ../bin && ln -s \"$PWD/tools/helm\" ../bin",
    );
    site.sh("rm -r \"$LOCKGATE_HOME\"");
    ["project/.bin", "project/tools", "bin"].into_iter().for_each(|folder| site.prepend_to_path(folder));
    assert_has(&heard(&site), r#""objects":5"#);
    for command in READONLY {
        site.json(&command.replace('_', " "));
    }
    assert!(!site.has_run());
}

#[test]
fn nothing_remote_is_fetched_and_the_rest_is_examined() {
    let (site, server) = (Site::project(), Server::new(config_map("fetched", "b")));
    let url = &server.url;
    with_chart(&site, &config_map("a", "b"));
    site.write(
        "clusters/local/charts/shop/values.schema.json",
        json!({"$ref": format!("{url}/s.json")}).to_string(),
    );
    site.write(
        "clusters/local/pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {hostPID: true}\n",
    );
    let fields = format!(
        "resources: [pod.yaml, '{url}/a.yaml', '{url}/a/b.git//c?ref=v1']\n\
         patches: [{{path: '{url}/p.yaml'}}]\ncrds: ['{url}/c.json']\nopenapi: {{path: '{url}/o.json'}}\n\
         configMapGenerator: [{{name: c, files: ['k={url}/f']}}]\ntransformers: ['{url}/t.yaml']\n\
         helmCharts: [{{name: shop}}, {{name: far, repo: '{url}'}}]\n"
    );
    site.write(KUSTOMIZATION, fields);
    let heard = heard(&site);
    assert_has(&heard, "pss_baseline_");
    assert_has(&heard, "a.yaml` is remote, and was not fetched");
    site.json("audit");
    assert_eq!(server.requests(), 0);
}

#[test]
fn no_link_or_path_leads_out_of_the_project() {
    let site = Site::project();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: mauvegiraffe}\nspec: {hostPID: true}\n";
    site.write("../outside/pod.yaml", pod);
    site.write("../outside/kustomization.yaml", "resources: [pod.yaml]\n");
    site.write("../outside/Secret.mauvegiraffe.default.key", "value");
    with_chart(&site, "");
    site.sh("out=\"$PWD/../outside\" && ln -s \"$out\" clusters/linked && cd clusters/local && rm -r secrets
         ln -s \"$out\" secrets && ln -s \"$out\" folder && ln -s \"$out/pod.yaml\" file.yaml
         ln -s \"$out/pod.yaml\" charts/shop/templates");
    site.write(
        KUSTOMIZATION,
        "resources: [folder, file.yaml, ../../../outside]\nhelmCharts: [{name: shop}]\n",
    );
    let heard = heard(&site);
    assert_has(&heard, "leads out of the project");
    assert_lacks(&heard, "mauvegiraffe");
    assert_lacks(&site.run("audit").stdout, "mauvegiraffe");
    let agent = site.agent("destructive");
    agent.error("build", json!({"path": "clusters/local/charts/shop", "values": ["../outside/pod.yaml"]}));
    agent.error("build", json!({"domain": "linked"}));
    agent.error("secrets_generate", json!({"entry": "a/b"}));
    assert_eq!(site.sh("ls -A ../outside").lines().count(), 3);
}

#[test]
fn readonly_commands_write_nothing_in_the_project() {
    let site = Site::with_secret("one");
    site.ok("secrets encrypt");
    with_chart(&site, &config_map("a", "b"));
    site.append(KUSTOMIZATION, "helmCharts: [{name: shop}]\n");
    let before = site.files();
    for command in READONLY {
        site.json(&command.replace('_', " "));
    }
    assert!(before == site.files());
}
