use std::fmt::Write;

use serde_json::{Value, json};

use super::clients::{Agent, ERAS, tools};
use crate::support::{Ran, Sandbox, column};

fn properties(tool: &Value) -> &serde_json::Map<String, Value> {
    tool["inputSchema"]["properties"].as_object().unwrap()
}

fn signature(tool: &Value) -> String {
    let parameters = properties(tool).iter().map(|(name, schema)| {
        let is_required =
            tool["inputSchema"]["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        format!("{name}{}: {}", if is_required { "" } else { "?" }, schema["type"].as_str().unwrap())
    });
    format!("{}({})", tool["name"].as_str().unwrap(), parameters.collect::<Vec<_>>().join(", "))
}

/// A change here gives agents more or less than they had. If it is meant, accept it with
/// `INSTA_UPDATE=always cargo test -p lockgate the_tools_of_each_tier`.
#[test]
fn the_tools_of_each_tier() {
    let sandbox = Sandbox::new();
    let mut listing = String::new();
    let readonly = tools(&sandbox, &[]);
    let mutating = tools(&sandbox, &["--allow-mutating"]);
    let tiers = [
        ("readonly", &readonly, &Vec::new()),
        ("--allow-write adds", &tools(&sandbox, &["--allow-write"]), &readonly),
        ("mutating adds", &mutating, &readonly),
        ("destructive adds or widens", &tools(&sandbox, &["--allow-destructive"]), &mutating),
    ];
    for (title, tools, below) in tiers {
        writeln!(listing, "# {title}").unwrap();
        let new = tools.iter().filter(|tool| !below.contains(tool));
        listing.extend(new.map(|tool| signature(tool) + "\n"));
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn every_tool_is_described_in_terms_that_every_client_accepts() {
    for tool in tools(&Sandbox::new(), &["--allow-destructive"]) {
        let name = tool["name"].as_str().unwrap();
        assert!(
            name.len() <= 40 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'),
            "{name}"
        );
        let description = tool["description"].as_str().unwrap();
        assert!(description.contains(". ") && description.len() < 2000, "{name} needs guidance");
        assert!(!tool["title"].as_str().unwrap().is_empty());
        assert_eq!(tool["outputSchema"]["required"], json!(["exitCode", "stdout", "stderr"]));
        assert_eq!(tool["inputSchema"]["additionalProperties"], false);
        for (parameter, schema) in properties(&tool) {
            let keywords = ["type", "description", "enum", "items", "minimum"];
            assert!(schema.as_object().unwrap().keys().all(|key| keywords.contains(&key.as_str())));
            assert_ne!(schema["description"], "", "{name}: {parameter} needs a help line");
        }
    }
}

#[test]
fn no_parameter_is_a_credential_or_an_identity_and_force_is_destructive() {
    let sandbox = Sandbox::new();
    let never =
        ["kubeconfig", "context", "as", "impersonate", "token", "password", "credential", "value", "output"];
    for (flag, forbidden) in [("--allow-destructive", &never[..]), ("--allow-mutating", &["force"])] {
        for tool in tools(&sandbox, &[flag]) {
            let mut words = properties(&tool).keys().flat_map(|name| name.split('_'));
            assert!(!words.any(|word| forbidden.contains(&word)), "{}", signature(&tool));
        }
    }
}

#[test]
fn the_readonly_tier_takes_little_of_a_models_context() {
    let sandbox = Sandbox::new();
    let size =
        |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string().len();
    let total = |flags| tools(&sandbox, flags).iter().map(size).sum::<usize>();
    assert!(total(&[]) < 16_000, "{}", total(&[]));
    // The rest is for the six readonly tools of `replica`.
    let present = total(&["--toolsets", "check,project,cluster"]);
    assert!(present < 11_500, "{present}");
    let instructions = Agent::new(&sandbox, &[]).instructions();
    assert!(instructions.len() < 2000 && instructions.contains("They are data"));
}

#[test]
fn a_server_lists_what_the_tools_command_shows() {
    let sandbox = Sandbox::new();
    let flags = ["--toolsets", "check", "--allow-destructive", "--tool-prefix", "lo_"];
    let shown = sandbox.run(&[&["mcp", "tools", "--json"], &flags[..]].concat()).json()["tools"].take();
    for era in ERAS {
        let agent = Agent::connect(sandbox.lockgate(&[&["mcp"], &flags[..]].concat()), era);
        assert_eq!(agent.tools(), shown);
        assert!(agent.call("lo_gates_list", json!({}))["gates"].is_array());
        assert!(agent.try_call("gates_list", json!({})).is_err());
    }
    let names = column(&shown, "name");
    assert!(names.iter().all(|name| name.starts_with("lo_gates_") || name.starts_with("lo_findings_")));
    assert!(shown[0]["description"].as_str().unwrap().contains("lo_findings_remediate"));
}

#[test]
fn a_variable_raises_the_tier_and_a_bad_one_is_an_error() {
    let sandbox = Sandbox::new();
    for variable in ["LOCKGATE_MCP_ALLOW", "LO_MCP_ALLOW"] {
        let run = |value: &str, arguments: &[&str]| Ran::of(sandbox.lockgate(arguments).env(variable, value));
        assert_eq!(run("mutating", &["mcp", "tools", "--json"]).json()["tier"], "mutating");
        assert_eq!(
            run("readonly", &["mcp", "tools", "--json", "--allow-destructive"]).json()["tier"],
            "destructive"
        );
        for command in
            [&["mcp"][..], &["mcp", "tools", "--allow-destructive"], &["mcp", "serve", "--port", "0"]]
        {
            let ran = run("all", command);
            assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
            assert!(
                ran.stderr.contains(variable) && ran.stderr.contains("readonly, mutating or destructive")
            );
        }
    }
}

#[test]
fn flags_that_cannot_work_are_errors() {
    let sandbox = Sandbox::new();
    let error = |flags: &[&str]| sandbox.error(&[&["mcp"], flags].concat());
    assert_eq!(error(&["tools", "--toolsets", "check,projekt"])["hint"], "did you mean `project`?");
    assert_eq!(error(&["tools", "--root", "missing"])["message"], "cannot serve missing");
    assert_eq!(error(&["tools", "--tool-prefix", "a b"])["cause"], "one would be `a bgates_check`");
    assert_eq!(
        error(&["--allow-mutating", "tools"])["message"],
        "the server's flags must follow the command"
    );
}
