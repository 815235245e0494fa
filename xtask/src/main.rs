//! The project's chores: `cargo xtask --help`.

mod bench;
mod interop;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Install the programs that the tests use, then run every test
    Test,
    /// Time the release binary beside its peers
    Bench(bench::Args),
    /// Drive the MCP server with the official clients and the conformance suite
    Interop,
    /// Write the generated pages under docs/reference
    Docs,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test => test(),
        Task::Bench(args) => args.run(),
        Task::Interop => interop::run(),
        Task::Docs => docs(),
    }
}

fn test() -> Result<()> {
    let mut install = Command::new(build(Profile::Debug)?);
    install.args(["toolchain", "install", "kustomize", "helm", "sops", "etcd", "kubernetes"]);
    run(install.env("LOCKGATE_HOME", target().join("test-home")))?;
    run(cargo().args(["test", "--workspace", "--locked"]))
}

fn docs() -> Result<()> {
    let lockgate = build(Profile::Debug)?;
    for page in ["commands", "gates"] {
        let file = std::fs::File::create(root().join(format!("docs/reference/{page}.md")))?;
        run(Command::new(&lockgate).args(["reference", page]).stdout(file))?;
    }
    Ok(())
}

#[derive(PartialEq)]
enum Profile {
    Debug,
    Release,
}

/// Builds `lockgate` and returns its path.
fn build(profile: Profile) -> Result<PathBuf> {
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
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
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
