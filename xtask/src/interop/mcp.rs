//! Drives the MCP server with the official clients, the Inspector and the conformance suite.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::peers::Peers;
use super::sandbox::Sandbox;

/// Every scenario that needs neither the suite's own fixture tools nor a capability beyond tools.
const SCENARIOS: [(&str, &[&str]); 2] = [
    (
        "2025-11-25",
        &[
            "server-initialize",
            "server-session-lifecycle",
            "ping",
            "tools-list",
            "server-sse-multiple-streams",
            "dns-rebinding-protection",
        ],
    ),
    (
        "2026-07-28",
        &[
            "server-stateless",
            "tools-list",
            "http-header-validation",
            "caching",
            "input-required-result-unsupported-methods",
            "server-sse-multiple-streams",
            "dns-rebinding-protection",
        ],
    ),
];

pub fn run(peers: &Peers, sandbox: &Sandbox) -> Result<()> {
    peers.run_clients(sandbox)?;
    peers.run_inspector(sandbox)?;
    peers.run_conformance(sandbox)
}

impl Peers {
    fn run_clients(&self, sandbox: &Sandbox) -> Result<()> {
        let served = sandbox.serve(&[])?;
        let token_file = served.token_file.as_deref().context("the server asks for no token")?;
        for (runtime, script) in [("node", "client.ts"), ("python", "client.py")] {
            let mut client = self.in_sandbox(runtime, sandbox);
            client.arg(self.folder.join(script)).arg(&sandbox.lockgate).arg(&served.url).arg(token_file);
            crate::run(&mut client)?;
        }
        Ok(())
    }

    /// On the destructive tier, which has every tool and parameter. None is called.
    fn run_inspector(&self, sandbox: &Sandbox) -> Result<()> {
        let served = sandbox.serve(&["--allow-destructive", "--no-auth"])?;
        let stdio = json!({"command": sandbox.lockgate, "args": ["mcp", "start", "--allow-destructive"]});
        let servers = json!({"stdio": stdio, "http": {"type": "http", "url": served.url}});
        let config = sandbox.folder().join("inspector.json");
        fs::write(&config, json!({"mcpServers": servers}).to_string())?;
        for (transport, era) in
            [("stdio", "legacy"), ("stdio", "modern"), ("http", "legacy"), ("http", "modern")]
        {
            let mut inspector = self.in_sandbox("mcp-inspector", sandbox);
            inspector.args(["--cli", "--config"]).arg(&config).args(["--server", transport]);
            let output =
                inspector.args(["--protocol-era", era, "--method", "tools/list", "--strict"]).output()?;
            // A portability warning does not change its exit code.
            let said = String::from_utf8_lossy(&output.stderr);
            let is_about_itself = |line: &str| line.is_empty() || line.starts_with("[mcp-inspector] ");
            ensure!(
                output.status.success() && said.lines().all(is_about_itself),
                "the Inspector objects:\n{said}"
            );
            let listed: Value = serde_json::from_slice(&output.stdout)?;
            let tools = listed["tools"].as_array().map_or(0, Vec::len);
            ensure!(tools > 0, "the Inspector saw no tools");
            println!("ok: Inspector, {transport}, {era}: {tools} tools");
        }
        Ok(())
    }

    /// On the readonly tier, since a scenario calls the first tool. The suite cannot send a token.
    fn run_conformance(&self, sandbox: &Sandbox) -> Result<()> {
        let served = sandbox.serve(&["--no-auth"])?;
        for (version, scenarios) in SCENARIOS {
            for scenario in scenarios {
                let mut suite = self.in_sandbox("conformance", sandbox);
                suite.args([
                    "server",
                    "--url",
                    &served.url,
                    "--spec-version",
                    version,
                    "--scenario",
                    scenario,
                ]);
                let output =
                    suite.arg("--expected-failures").arg(self.folder.join("not-applicable.yml")).output()?;
                let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
                let tally = said.lines().find(|line| line.starts_with("Passed: "));
                let tally = tally.filter(|tally| output.status.success() && !tally.starts_with("Passed: 0/"));
                let tally = tally.with_context(|| format!("{scenario} fails in {version}:\n{said}"))?;
                println!("ok: conformance, {version}, {scenario}: {tally}");
            }
        }
        Ok(())
    }
}
