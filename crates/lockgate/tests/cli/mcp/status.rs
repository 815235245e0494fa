use serde_json::{Value, json};

use crate::support::{BINARY, Sandbox, column};

fn status(sandbox: &Sandbox) -> (i32, Value) {
    let ran = sandbox.run(&["mcp", "status", "--output", "json"]);
    (ran.code, ran.json())
}

#[test]
fn it_shows_each_entry_with_its_tier() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["mcp", "status"]).stdout.contains("not registered"));
    sandbox.json(&["mcp", "codex", "enable", "--allow-destructive", "--server-name", "all"]);
    sandbox.json(&["mcp", "gemini", "enable", "--workspace", "--env", "LO_MCP_ALLOW=mutating"]);
    let added =
        json!({"mcpServers": {"mine": {"command": BINARY, "args": ["mcp"]}, "other": {"command": "false"}}});
    sandbox.write(
        "../home/.claude.json",
        json!({"projects": {sandbox.root.to_str().unwrap(): added}}).to_string(),
    );

    let (code, status) = status(&sandbox);
    let found = &status["registrations"];
    assert_eq!((code, column(found, "state")), (0, vec!["ok".to_owned(); 3]));
    assert_eq!(column(found, "name"), ["mine", "all", "lockgate"]);
    assert_eq!(column(found, "tier"), ["readonly", "destructive", "mutating"]);
    assert!(found[0]["tools"].as_u64() < found[2]["tools"].as_u64());
}

#[test]
fn it_says_what_is_wrong_with_an_entry_that_fails() {
    let sandbox = Sandbox::new();
    let gone = sandbox.top.join("gone");
    let servers = json!({
        "moved": {"command": gone.join("lockgate"), "args": ["mcp", "start"]},
        "project": {"command": BINARY, "args": ["mcp", "start"], "env": {"PATH_BASE": gone}},
        "tier": {"command": BINARY, "args": ["mcp"], "env": {"LOCKGATE_MCP_ALLOW": "all"}},
        "flag": {"command": BINARY, "args": ["mcp", "start", "--nope"]},
    });
    sandbox.write("../home/.cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    sandbox.write(".vscode/mcp.json", "{\n oops");

    let (code, status) = status(&sandbox);
    assert_eq!((code, column(&status["registrations"], "state")), (1, vec!["failed".to_owned(); 4]));
    let causes = ["No such file", &format!("cannot open {}", gone.display()), "is not a tier", "--nope"];
    for (problem, cause) in column(&status["registrations"], "problem").iter().zip(causes) {
        assert!(problem.contains(cause), "{problem}");
    }
    assert!(status["unreadable"][0]["message"].as_str().unwrap().contains("line 2"));
}

#[test]
fn an_entry_with_an_editors_placeholder_is_not_called_broken() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": BINARY, "args": ["mcp"], "env": {"PATH_BASE": "${workspaceFolder}"}});
    sandbox.write(".vscode/mcp.json", json!({"servers": {"lockgate": entry}}).to_string());
    let (code, status) = status(&sandbox);
    assert_eq!((code, &status["registrations"][0]["state"]), (0, &json!("not_started")));
}

#[test]
fn it_runs_nothing_that_the_project_supplies() {
    let sandbox = Sandbox::new();
    sandbox.write(".bin/lockgate", format!("#!/bin/sh\n: > {}/marker\n", sandbox.root.display()));
    sandbox.sh("chmod +x .bin/lockgate && cp .bin/lockgate ../lockgate");
    let entry = |command: Value| json!({"command": command, "args": ["mcp"], "env": {"PATH": sandbox.root.join(".bin")}});
    let trace = sandbox.root.join("trace");
    let in_project = json!({
        "a": entry(json!(sandbox.top.join("lockgate"))),
        "b": {"command": BINARY, "args": ["mcp", "cursor", "enable", "--workspace"]},
        "c": {"command": BINARY, "args": ["mcp"], "env": {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": trace}},
    });
    let of_user =
        json!({"d": entry(json!(sandbox.root.join(".bin/lockgate"))), "e": entry(json!("lockgate"))});
    sandbox.write(".mcp.json", json!({"mcpServers": in_project}).to_string());
    sandbox.write("../home/.cursor/mcp.json", json!({"mcpServers": of_user}).to_string());

    let states = column(&status(&sandbox).1["registrations"], "state");
    assert_eq!(states, ["not_started", "failed", "ok", "not_started", "not_started"]);
    assert_eq!(sandbox.sh("ls -A"), ".bin\n.mcp.json\n");
}
