//! The project's chores: `cargo xtask --help`.

mod bench;
mod debian;
mod dist;
mod interop;
mod test;
mod vscode;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Install the programs that the tests use, then run every test
    Test(test::Args),
    /// Time the release binary beside its peers
    Bench(bench::Args),
    /// Test against the programs of others: MCP clients, a browser, pre-commit and linters
    Interop(interop::Args),
    /// Lint and package the VS Code extension, and test it in code-server
    Vscode(vscode::Args),
    /// Write the generated pages under docs/reference, and the schemas
    Docs,
    /// Make the release archive for this machine
    Dist,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::Interop(args) => args.run(),
        Task::Vscode(args) => args.run(),
        Task::Docs => docs(),
        Task::Dist => dist::run(),
    }
}

fn docs() -> Result<()> {
    let lockgate = build(Profile::Debug)?;
    let pages =
        ["commands", "gates", "tools"].map(|page| ("reference", page, format!("docs/reference/{page}.md")));
    let schemas = ["config", "cluster"].map(|file| ("schema", file, format!("schemas/{file}.json")));
    for (command, name, path) in pages.into_iter().chain(schemas) {
        run(Command::new(&lockgate).args([command, name]).stdout(std::fs::File::create(root().join(path))?))?;
    }
    Ok(())
}

#[derive(PartialEq)]
enum Profile {
    Debug,
    Release,
}

/// Builds `lockgate` and returns its path, unless `LOCKGATE_BIN` names a build to use.
fn build(profile: Profile) -> Result<PathBuf> {
    if let Some(binary) = std::env::var_os("LOCKGATE_BIN") {
        return std::fs::canonicalize(binary).context("LOCKGATE_BIN names no file");
    }
    let is_release = profile == Profile::Release;
    run(cargo().args(["build", "--locked"]).args(is_release.then_some("--release")))?;
    Ok(target().join(if is_release { "release" } else { "debug" }).join("lockgate"))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts watch these, so passing on xtask's own would rebuild their crates.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// Runs a command that must succeed.
fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}
