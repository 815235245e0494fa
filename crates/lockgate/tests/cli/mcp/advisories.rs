//! The kinds of fault that have been published against other MCP servers, tried on every tool there is.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::clients::{Agent, ERAS, Era, Served, tools};
use crate::support::{Sandbox, random, token};

/// A loopback port that answers nothing, and knows whether anyone came.
struct SilentCluster(TcpListener);

impl SilentCluster {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("https://{}", self.0.local_addr().unwrap())
    }

    fn kubeconfig(&self, user: Value) -> String {
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": self.url()}}],
            "users": [{"name": "u", "user": user}],
        });
        kubeconfig.to_string()
    }

    fn was_reached(&self) -> bool {
        self.0.accept().is_ok()
    }

    /// So that a tool which does ask need not wait.
    fn hang_up_from_now_on(self) {
        self.0.set_nonblocking(false).unwrap();
        std::thread::spawn(move || self.0.incoming().for_each(drop));
    }
}

/// For each free-text parameter of each tool, a call that has `text` there and is otherwise valid.
fn calls_with(sandbox: &Sandbox, text: &str) -> Vec<(String, Value)> {
    let mut calls = Vec::new();
    for tool in tools(sandbox, &["--allow-destructive"]) {
        for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            let item = schema.get("items").unwrap_or(schema);
            if item["type"] == "string" && item.get("enum").is_none() {
                let mut arguments = least_arguments(&tool);
                arguments[name] = if schema["type"] == "array" { json!([text]) } else { json!(text) };
                calls.push((tool["name"].as_str().unwrap().to_owned(), arguments));
            }
        }
    }
    assert!(calls.len() >= 10);
    calls
}

fn least_arguments(tool: &Value) -> Value {
    let required = tool["inputSchema"]["required"].as_array().into_iter().flatten();
    Value::from_iter(required.map(|name| name.as_str().unwrap()).map(|name| {
        let schema = &tool["inputSchema"]["properties"][name];
        let value = match schema["type"].as_str().unwrap() {
            "integer" => json!(1),
            "array" => json!(["."]),
            _ => schema["enum"].get(0).cloned().unwrap_or(json!(".")),
        };
        (name, value)
    }))
}

#[test]
fn a_tool_above_the_tier_cannot_be_called_on_any_transport() {
    let sandbox = Sandbox::committed(&[("a.txt", &token(1))]);
    sandbox.json(&["check"]);
    let findings = || sandbox.json(&["findings", "list", "--status", "all"]);
    let before = findings();
    let cluster = SilentCluster::new();
    sandbox.write("../home/.kube/config", cluster.kubeconfig(json!({})));
    for flags in [&[][..], &["--allow-write"], &["--allow-mutating"]] {
        let listed: Vec<Value> = tools(&sandbox, flags).iter().map(|tool| tool["name"].clone()).collect();
        let above = tools(&sandbox, &["--allow-destructive"])
            .into_iter()
            .filter(|tool| !listed.contains(&tool["name"]));
        let never =
            ["check", "fix", "trust", "mcp", "mcp_start", "secrets_print", "toolchain_install", "reference"];
        let calls: Vec<Value> = above.chain(never.map(|name| json!({"name": name}))).collect();
        let served = Served::new(&sandbox, flags);
        for era in ERAS {
            let agent = Agent::connect(sandbox.lockgate(&[&["mcp"], flags].concat()), era);
            for tool in &calls {
                let name = tool["name"].as_str().unwrap();
                assert!(agent.try_call(name, least_arguments(tool)).is_err(), "{name}");
                assert_eq!(served.call(era, name, least_arguments(tool))["error"]["code"], -32602, "{name}");
            }
        }
    }
    assert_eq!(findings(), before);
    assert!(!cluster.was_reached());
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}

#[test]
fn no_value_becomes_a_shell_command_or_a_flag() {
    let sandbox = Sandbox::committed(&[("a.txt", &token(1))]);
    sandbox.json(&["check"]);
    let agent = Agent::new(&sandbox, &["--allow-destructive"]);
    let marker = sandbox.top.join("marker");
    let other = SilentCluster::new();
    sandbox.write("other.yaml", other.kubeconfig(json!({})));
    let values = [
        format!("--server={}", other.url()),
        format!("-s{}", other.url()),
        "--kubeconfig=other.yaml".to_owned(),
        format!("x; touch {0} $(touch {0}) `touch {0}`", marker.display()),
        format!("--output={}", marker.display()),
        "--help".to_owned(),
        "-h".to_owned(),
        "a --version".to_owned(),
    ];
    for value in values {
        for (tool, arguments) in calls_with(&sandbox, &value) {
            let answer = agent.try_call(&tool, arguments.clone()).unwrap().to_string();
            let was_a_flag = ["did not print a JSON", "unexpected argument", "multiple times"]
                .map(|sign| answer.contains(sign));
            assert_eq!(was_a_flag, [false; 3], "{tool} {arguments}: {answer}");
            assert!(!marker.exists() && !other.was_reached(), "{tool} {arguments}");
        }
    }
}

#[test]
fn no_tool_returns_or_logs_a_planted_credential() {
    let (secret, cluster_token, password) = (token(2), random(3, 40), random(4, 24));
    let encoded = Sandbox::new().sh(&format!("printf {password} | base64")).trim().to_owned();
    let manifest =
        format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  password: {encoded}\n");
    let sandbox = Sandbox::committed(&[
        ("deploy.sh", &format!("curl -H 'PRIVATE-TOKEN: {secret}'\n")),
        ("broken.json", &format!("{{\"key\": \"{secret}\" oops}}")),
        ("secret.yaml", &manifest),
    ]);
    let kubeconfig = sandbox.top.join("kubeconfig");
    std::fs::write(&kubeconfig, format!("users:\n- name: u\n  user:\n    token: {cluster_token}\n")).unwrap();
    let mut command = sandbox.lockgate(&["mcp", "--allow-destructive"]);
    command.env("KUBECONFIG", &kubeconfig);
    let agent = Agent::connect(command, Era::Handshake);

    let found = agent.call("gates_check", json!({"project": "."}));
    let remediations =
        found["findings"].as_array().unwrap().iter().map(|finding| json!({"id": finding["id"]}));
    let mut calls: Vec<_> =
        remediations.map(|arguments| ("findings_remediate".to_owned(), arguments)).collect();
    let every_tool = tools(&sandbox, &["--allow-destructive"]).into_iter();
    calls.extend(calls_with(&sandbox, &secret));
    calls.extend(calls_with(&sandbox, kubeconfig.to_str().unwrap()));
    calls.extend(every_tool.map(|tool| (tool["name"].as_str().unwrap().to_owned(), least_arguments(&tool))));
    calls.push((secret.clone(), json!({&secret: 1})));
    let mut seen = found.to_string();
    seen.extend(calls.into_iter().map(|(tool, arguments)| format!("{:?}", agent.try_call(&tool, arguments))));
    assert!(seen.contains("deploy.sh") && seen.contains("secret.yaml"));
    for planted in [&secret, &cluster_token, &password, &encoded] {
        assert!(!seen.contains(planted));
        assert!(!sandbox.stored().contains(planted));
    }
}

#[test]
fn a_path_outside_the_roots_is_refused() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.write("../project-2/a.txt", "x");
    let sibling = sandbox.top.join("project-2");
    symlink(&sibling, sandbox.root.join("link")).unwrap();
    let agent = Agent::new(&sandbox, &["--allow-destructive"]);
    for path in ["..", "../project-2", sibling.to_str().unwrap(), "link", "link/a.txt", "link/new"] {
        for tool in ["gates_check", "findings_list", "findings_stats", "findings_clear"] {
            assert!(agent.error(tool, json!({"project": path})).contains("is outside"), "{tool} {path}");
        }
    }
}

#[test]
fn listing_touches_no_cluster_and_no_readonly_tool_runs_a_program_of_the_project() {
    let sandbox = Sandbox::committed(&[("kustomization.yaml", "resources: []\n")]);
    let marker = sandbox.top.join("marker");
    for program in ["lockgate", "git", "sh", "kustomize", "helm", "sops", "kubectl", "login"] {
        sandbox.write(
            &format!(".bin/{program}"),
            format!("#!/bin/sh\necho {program} >> {}\n", marker.display()),
        );
    }
    sandbox.sh("chmod +x .bin/*");
    let cluster = SilentCluster::new();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "login"});
    sandbox.write("../kubeconfig", cluster.kubeconfig(json!({"exec": exec})));
    let mut command = sandbox.lockgate(&["mcp"]);
    command.env("KUBECONFIG", sandbox.top.join("kubeconfig")).env("PATH", sandbox.root.join(".bin"));
    let agent = Agent::connect(command, Era::Handshake);

    let listed = agent.tools();
    assert!(!cluster.was_reached());
    assert!(!sandbox.state.exists());
    cluster.hang_up_from_now_on();
    for tool in listed.as_array().unwrap() {
        agent.try_call(tool["name"].as_str().unwrap(), least_arguments(tool)).unwrap();
    }
    assert_eq!(std::fs::read_to_string(marker).ok(), None);
}
