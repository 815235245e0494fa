//! Drives the MCP server with programs written by others: the official clients, the Inspector and the
//! conformance suite.

pub mod sandbox;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Profile;
use sandbox::Sandbox;

/// The first that the Inspector supports, and that runs TypeScript as it is.
const NODE: u32 = 24;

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

pub fn run() -> Result<()> {
    let lockgate = crate::build(Profile::Debug)?;
    let peers = Peers::install()?;
    peers.lint_scripts()?;
    let sandbox = Sandbox::new(&lockgate)?;
    peers.run_clients(&sandbox)?;
    peers.run_inspector(&sandbox)?;
    peers.run_conformance(&sandbox)
}

/// A copy of `xtask/interop`, with what it depends on installed.
struct Peers {
    folder: PathBuf,
    /// Finds their programs first.
    path: OsString,
}

impl Peers {
    fn install() -> Result<Self> {
        let folder = crate::target().join("interop");
        fs::create_dir_all(&folder)?;
        for file in fs::read_dir(crate::root().join("xtask/interop"))? {
            let file = file?;
            if file.file_type()?.is_file() {
                fs::copy(file.path(), folder.join(file.file_name()))?;
            }
        }
        let ours = ["node/bin", "node_modules/.bin", "venv/bin"].map(|bin| folder.join(bin));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited)))?;
        let peers = Self { folder, path };
        if peers.node_version() < Some(NODE) {
            let mut create = peers.command("micromamba create --quiet --yes --channel conda-forge --prefix");
            crate::run(create.arg(peers.folder.join("node")).arg(format!("nodejs={NODE}")))
                .with_context(|| format!("install Node {NODE} or later, or micromamba to get it"))?;
        }
        peers.install_once("package-lock.json", &["npm ci --ignore-scripts --loglevel=error"])?;
        peers.install_once(
            "requirements.txt",
            &["python3 -m venv venv", "pip install --quiet --disable-pip-version-check -r requirements.txt"],
        )?;
        Ok(peers)
    }

    fn node_version(&self) -> Option<u32> {
        let version = String::from_utf8(self.command("node --version").output().ok()?.stdout).ok()?;
        version.strip_prefix('v')?.split('.').next()?.parse().ok()
    }

    /// Runs `lines` unless they have succeeded since the file `pins` last changed.
    fn install_once(&self, pins: &str, lines: &[&str]) -> Result<()> {
        let (wanted, stamp) =
            (fs::read(self.folder.join(pins))?, self.folder.join(format!("{pins}.installed")));
        if fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
            return Ok(());
        }
        lines.iter().try_for_each(|line| crate::run(&mut self.command(line)))?;
        Ok(fs::write(stamp, wanted)?)
    }

    /// `line` is split at its spaces.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.folder).env("PATH", &self.path);
        command
    }

    /// A peer that works in the sandbox, and so leaves nothing in the user's home.
    fn in_sandbox(&self, program: impl AsRef<OsStr>, sandbox: &Sandbox) -> Command {
        let mut command = sandbox.command(program);
        command.env("PATH", &self.path).env("MCP_INSPECTOR_SECRET_STORE", "memory");
        command
    }

    fn lint_scripts(&self) -> Result<()> {
        let lines = [
            "biome ci --error-on-warnings client.ts",
            "tsc",
            "ruff format --check client.py",
            "ruff check client.py",
            "mypy --strict client.py",
        ];
        lines.into_iter().try_for_each(|line| crate::run(&mut self.command(line)))
    }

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
