//! The promises that hold for every tool. These walk the tool list, so a new tool is covered by being declared.

use base64::Engine;
use serde_json::{Map, Value, json};

use crate::cluster::bed::{Bed, container, deployment, secret, settings, spec, stream, with};
use crate::mcp::clients::Agent;
use crate::project::site::Site;
use crate::support::{random, token};

/// Each tool of the server, with arguments for its required parameters.
fn calls(agent: &Agent) -> Vec<(Value, Map<String, Value>)> {
    let fitting = |name: &Value| {
        let name = name.as_str().unwrap();
        let value = match name {
            "id" => json!(1),
            "project" => json!("."),
            "workload" => json!("web"),
            _ => json!("test"),
        };
        (name.to_owned(), value)
    };
    let call = |tool: &Value| {
        (
            tool.clone(),
            tool["inputSchema"]["required"].as_array().into_iter().flatten().map(fitting).collect(),
        )
    };
    agent.tools().as_array().unwrap().iter().map(call).collect()
}

fn ask(agent: &Agent, tool: &Value, arguments: &Map<String, Value>, more: &[(&str, Value)]) -> String {
    let mut arguments = json!(arguments);
    more.iter().for_each(|(key, value)| arguments[key] = value.clone());
    let name = tool["name"].as_str().unwrap();
    format!("{name}: {}\n", agent.try_call(name, arguments).unwrap())
}

/// The parameters of `tool` that are among `names`.
fn taken<'a>(tool: &Value, names: &[&'a str]) -> Vec<&'a str> {
    names.iter().copied().filter(|name| tool["inputSchema"]["properties"].get(name).is_some()).collect()
}

/// The part of its base64 that is the same whatever stands around it, for each alignment.
fn spellings(credential: &str) -> Vec<String> {
    let encoded = |skip: usize| {
        let rest = &credential.as_bytes()[skip..];
        base64::engine::general_purpose::STANDARD.encode(&rest[..rest.len() / 3 * 3])
    };
    (0..3).map(encoded).chain([credential.to_owned()]).collect()
}

#[test]
fn no_credential_leaves_through_any_tool_in_any_tier() {
    let mut bed = Bed::new("promise-credentials");
    let mut planted = Vec::new();
    let mut plant = |place: &'static str, credential: String| {
        planted.push((place, credential.clone()));
        credential
    };
    // No detector could know these: they must be held back for where they lie.
    let words = |seed| format!("plain words {}", random(seed, 6).to_lowercase());

    bed.write("old.sh", plant("history", token(1)));
    bed.sh("git add old.sh && git commit -qm old && git rm -q old.sh && git commit -qm gone");
    bed.write(".lockgate.json", r#"{"gate_options": {"secrets_scan_history": {"enabled": true}}}"#);
    bed.write("run.sh", plant("a file", token(2)));
    bed.write("a.md", format!("[a](gone/{}.md)", plant("a link", token(3))));
    let broken = format!("kind: Secret\nstringData:\n  a: [{}\n  b: }}\n", plant("a broken file", token(4)));
    bed.write("broken/objects.yaml", broken);
    bed.write("broken/kustomization.yaml", "resources: [objects.yaml]\n");
    let refused = with(secret("refused", ""), "data/key", plant("a refused Secret", words(5)));
    bed.write("refused.yaml", stream(&[refused]));
    let web = |value: String| {
        with(deployment("web", "web:1"), &container("env"), json!([{"name": "A", "value": value}]))
    };
    bed.deploys(&[
        secret("db", &plant("a live Secret", words(6))),
        settings("options", &plant("a live ConfigMap", token(7))),
        web(plant("a live workload", token(8))),
    ]);
    bed.feed("apply", &[secret("theirs", &plant("kubectl's last-applied Secret", words(9)))]);
    bed.builds(&[
        secret("db", &plant("a built Secret", words(10))),
        secret("theirs", &plant("an adopted Secret", words(11))),
        settings("options", &plant("a built ConfigMap", token(12))),
        web(plant("a built workload", token(13))),
    ]);
    let kubeconfig = std::fs::read_to_string(&bed.kubeconfig).unwrap();
    plant("the kubeconfig", kubeconfig.split_once("client-key-data: ").unwrap().1[100..140].to_owned());
    bed.environment
        .insert("PATH", lockgate_toolchain::testing::path(&["kustomize", "sops", "etcd", "kube-apiserver"]));
    bed.environment.insert("DEPLOY_PASSWORD", plant("the environment", words(14)).into());
    bed.set("api/key", &plant("the secret store", words(15)));
    let argument = json!(plant("an argument", token(16)));
    bed.ok("secrets init");
    bed.ok("trust --yes");

    let mut replies = String::new();
    for tier in ["readonly", "mutating", "destructive"] {
        let agent = bed.agent(tier);
        for (tool, arguments) in calls(&agent) {
            replies += &ask(&agent, &tool, &arguments, &[]);
            for key in taken(&tool, &["path", "project", "replication_file"]) {
                for input in ["broken", "broken/objects.yaml", "refused.yaml"] {
                    replies += &ask(&agent, &tool, &arguments, &[(key, json!(input))]);
                }
            }
            for key in taken(&tool, &["domain", "query", "since", "name", "uid", "workload"]) {
                replies += &ask(&agent, &tool, &arguments, &[(key, argument.clone())]);
            }
        }
    }
    bed.run("registry down");

    for reached in ["gitlab_pat", "secrets_scan_history", "\"verdict\"", "\"plan\"", "\"outcome\""] {
        assert!(replies.contains(reached), "no reply has {reached}");
    }
    let stored = bed.sandbox.stored();
    for (place, credential) in planted {
        for spelling in spellings(&credential) {
            let leak = replies.lines().find(|reply| reply.contains(&spelling));
            assert_eq!(leak, None, "the credential in {place} is in a reply");
            assert!(!stored.contains(&spelling), "the credential in {place} is stored");
        }
    }
}

#[test]
fn no_readonly_tool_runs_what_the_repository_supplies_or_changes_a_file() {
    let mut site = Site::new(&[(".gitattributes", "* filter=x diff=x\n")]);
    for program in ["git", "kustomize", "helm", "sops", "kubectl", "kind", "docker", "tilt", "registry", "sh"]
    {
        site.script(&format!(".bin/{program}"), "");
    }
    for script in ["run.sh", ".git/hooks/post-index-change", ".kustomize/example.com/v1/run/Run"] {
        site.script(script, "");
    }
    let run = site.path("run.sh");
    for key in ["core.fsmonitor", "core.pager", "core.sshCommand", "filter.x.clean", "diff.x.textconv"] {
        site.sh(&format!("git config {key} {}", run.display()));
    }
    let function = json!({"config.kubernetes.io/function": "exec: {path: ../../run.sh}"});
    let plugin = |annotations| json!({"apiVersion": "example.com/v1", "kind": "Run", "metadata": {"name": "a", "annotations": annotations}});
    let exec =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "command": run, "interactiveMode": "Never"});
    let real = std::fs::read_to_string(lockgate_cluster::testing::shared().kubeconfig()).unwrap();
    let (cluster, _) = real.split_once("client-certificate-data").unwrap();
    site.write("kubeconfig", format!("{cluster}exec: {exec}\n"));
    site.write("clusters/test/cluster.yaml", spec("Existing", &json!({"kubeconfig": "kubeconfig"})));
    site.write(
        "clusters/test/kustomization.yaml",
        "generators: [legacy.yaml]\ntransformers: [function.yaml]\n",
    );
    site.write("clusters/test/legacy.yaml", plugin(json!({})).to_string());
    site.write("clusters/test/function.yaml", plugin(function).to_string());
    site.write("clusters/kind/cluster.yaml", spec("Lo", &json!({})));
    site.write("clusters/.active", "test\n");
    site.write("Tiltfile", "local('./run.sh')\n");
    site.sh("git status");
    assert!(site.has_run(), "git itself would run them");

    // The owner's own wrappers, as a version manager makes them, look for their shell on PATH.
    site.sh("mkdir ../shims; for name in tilt git; do echo '#!/usr/bin/env sh' > ../shims/$name; done; chmod +x ../shims/*");
    site.prepend_to_path("shims");
    site.prepend_to_path("project/.bin");
    site.environment.insert("KUBECONFIG", site.path("kubeconfig").into());
    let before = site.files();
    let agent = site.agent("readonly");
    for (tool, arguments) in calls(&agent) {
        let mut variants = vec![vec![]];
        let others = [("staged", json!(true)), ("since", json!("HEAD")), ("domain", json!("kind"))];
        variants.extend(
            others.into_iter().filter(|(key, _)| !taken(&tool, &[key]).is_empty()).map(|it| vec![it]),
        );
        for more in variants {
            let reply = ask(&agent, &tool, &arguments, &more);
            assert!(!site.has_run(), "{reply}");
            assert!(site.files() == before, "files changed by {reply}");
        }
    }
}
