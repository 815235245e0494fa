use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::clients::{Agent, Era};
use crate::support::{Sandbox, column, token};

#[test]
fn calls_and_refusals_are_recorded() {
    let sandbox = Sandbox::committed(&[("a.txt", &token(1))]);
    assert_eq!(sandbox.json(&["mcp", "log"])["total"], 0);
    Agent::new(&sandbox, &[]).call("gates_check", json!({"project": "."}));
    let agent = Agent::connect(sandbox.lockgate(&["mcp", "--allow-mutating"]), Era::Modern);
    agent.call("findings_list", json!({"query": token(1)}));
    agent.error("findings_list", json!({"limit": "5"}));
    agent.try_call("findings_delete", json!({"id": 1})).unwrap_err();
    agent.try_call("\u{1b}[2J", json!({})).unwrap_err();

    let calls = &sandbox.json(&["mcp", "log"])["calls"];
    assert_eq!(column(calls, "client"), ["test-agent 1.0"; 5]);
    assert_eq!(column(calls, "tier"), ["readonly", "mutating", "mutating", "mutating", "mutating"]);
    assert_eq!(column(calls, "outcome"), ["ran", "ran", "refused", "refused", "refused"]);
    assert_eq!(column(calls, "exit_code"), ["1", "0", "2", "2", "2"]);
    assert_eq!(
        column(calls, "arguments")[1..4],
        [r#"{"query":"[redacted]"}"#, r#"{"limit":"5"}"#, r#"{"id":1}"#]
    );
    assert!(calls[0]["time"].as_u64() > Some(1_700_000_000_000) && calls[0]["duration_ms"].is_u64());

    let narrowed = sandbox.json(&["mcp", "log", "--tool", "findings_list", "--limit", "1"]);
    assert_eq!((&narrowed["total"], &narrowed["calls"]), (&json!(2), &json!([calls[2]])));
    let text = sandbox.run(&["mcp", "log"]).stdout;
    assert!(text.contains("tool `findings_delete` is not available") && !text.contains('\u{1b}'), "{text}");
    assert_eq!(sandbox.state.join("mcp-calls.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn nothing_is_changed_that_cannot_be_recorded() {
    let sandbox = Sandbox::committed(&[]);
    sandbox.json(&["check"]);
    std::fs::create_dir(sandbox.state.join("mcp-calls.jsonl")).unwrap();
    let agent = Agent::new(&sandbox, &["--allow-mutating"]);
    assert!(agent.error("findings_ignore", json!({"id": 1})).contains("call log"));
    assert_eq!(agent.call("findings_stats", json!({}))["by_status"]["ignored"], 0);
}
