//! Tests Lockgate against programs written by others: MCP clients, a browser, pre-commit and linters.

mod mcp;
pub mod peers;
mod pipelines;
pub mod sandbox;

use anyhow::Result;

use crate::Profile;
use peers::Peers;
use sandbox::Sandbox;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these
    #[arg(value_parser = ["mcp", "report", "pipelines"])]
    only: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let lockgate = crate::build(Profile::Debug)?;
        let peers = Peers::install()?;
        peers.lint_scripts()?;
        type Run = fn(&Peers, &Sandbox) -> Result<()>;
        let all: [(&str, Run); 3] = [("mcp", mcp::run), ("report", report), ("pipelines", pipelines::run)];
        all.into_iter()
            .filter(|(name, _)| self.only.is_empty() || self.only.iter().any(|it| it == name))
            .try_for_each(|(_, run)| run(&peers, &Sandbox::new(&lockgate)?))
    }
}

/// Leaves screenshots in the peers' folder.
fn report(peers: &Peers, sandbox: &Sandbox) -> Result<()> {
    crate::debian::install(&["chromium"])?;
    let mut browser = peers.in_sandbox("node", sandbox);
    crate::run(browser.arg(peers.folder.join("browser.ts")).arg(&sandbox.lockgate).arg(&peers.folder))
}
