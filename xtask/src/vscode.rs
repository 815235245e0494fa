//! Lints and packages the VS Code extension, and tests the package in code-server and Chromium.

use std::process::Command;

use anyhow::Result;

use crate::Profile;
use crate::interop::peers::{ensure_node, from_conda_forge};

const CODE_SERVER: &str = "code-server=4.114.0";

#[derive(clap::Args)]
pub struct Args {
    /// Stop once editors/vscode/dist/lockgate.vsix is made
    #[arg(long)]
    package_only: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = crate::target().join("vscode");
        let path = ensure_node(&crate::target().join("interop"))?;
        let npm = |line: &str| {
            let mut npm = Command::new("npm");
            npm.args(line.split(' ')).current_dir(crate::root().join("editors/vscode")).env("PATH", &path);
            npm
        };
        for line in ["ci --ignore-scripts --loglevel=error", "run lint", "run package"] {
            crate::run(&mut npm(line))?;
        }
        if self.package_only {
            return Ok(());
        }
        crate::debian::install(&["chromium"])?;
        let prefix = folder.join(CODE_SERVER.replace('=', "-"));
        if !prefix.join("bin/code-server").exists() {
            from_conda_forge(&prefix, CODE_SERVER)?;
        }
        let mut test = npm("test");
        test.env("LOCKGATE_BIN", crate::build(Profile::Debug)?)
            .env("CODE_SERVER", prefix.join("bin/code-server"));
        crate::run(test.env("SCREENSHOTS", folder.join("screenshots")))
    }
}
