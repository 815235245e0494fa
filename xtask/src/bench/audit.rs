//! `audit` beside `trivy config`, on one file of rendered objects.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Bench, medians, millis, time};

const TRIVY: &str = "trivy=0.70.0";
const OBJECTS: usize = 300;
/// A render in argoproj/argo-cd. It is repeated under other names until there are enough objects.
const RENDER: &str = "manifests/ha/namespace-install.yaml";

pub fn run(bench: &Bench) -> Result<()> {
    let (trivy, scratch) = (install_trivy(bench)?, tempfile::tempdir()?);
    let [folder, home, cache] = ["input", "home", "cache"].map(|name| scratch.path().join(name));
    let (file, objects) = (folder.join("objects.yaml"), objects(bench)?);
    std::fs::create_dir(&folder)?;
    std::fs::write(&file, &objects)?;
    let ours = || {
        let mut audit = Command::new(&bench.lockgate);
        audit.args(["audit", "--output", "json"]).arg(&file).env("LOCKGATE_HOME", &home);
        audit
    };
    let theirs = || {
        let mut config = Command::new(&trivy);
        config.args([
            "config",
            "--format",
            "json",
            "--skip-check-update",
            "--skip-version-check",
            "--disable-telemetry",
        ]);
        config.arg("--cache-dir").args([&cache, &file]);
        config
    };
    let (our_report, their_report): (Value, Value) = (
        serde_json::from_slice(&ours().output()?.stdout)?,
        serde_json::from_slice(&theirs().output()?.stdout)?,
    );
    ensure!(our_report["objects"] == OBJECTS, "lockgate examined {} objects", our_report["objects"]);
    let their_findings =
        their_report["Results"][0]["Misconfigurations"].as_array().context("trivy found nothing")?.len();

    let mut first =
        || std::fs::remove_dir_all(&home).map_err(Into::into).and_then(|()| time(&mut ours(), &[0, 1]));
    let [first, repeat, peer] =
        medians(5, [&mut first, &mut || time(&mut ours(), &[0, 1]), &mut || time(&mut theirs(), &[0])])?;
    println!("| Objects | Size | Findings | trivy's | Empty store | Repeat | `trivy config` | Speed-ups |");
    println!("|---|---|---|---|---|---|---|---|");
    println!(
        "| {OBJECTS} | {} KB | {} | {their_findings} | {} | {} | {} | {:.0}, {:.0} |",
        objects.len() / 1000,
        our_report["total"],
        millis(first),
        millis(repeat),
        millis(peer),
        peer.div_duration_f64(first),
        peer.div_duration_f64(repeat),
    );
    Ok(())
}

fn objects(bench: &Bench) -> Result<String> {
    let render = bench.repos()?.iter().find_map(|repo| std::fs::read_to_string(repo.join(RENDER)).ok());
    let render = render.context("give a clone of argoproj/argo-cd with --repo")?;
    let copy = |number| {
        render.trim_end().split("\n---\n").map(move |it| it.replace("argocd", &format!("argo{number:02}")))
    };
    Ok((0..).flat_map(copy).take(OBJECTS).collect::<Vec<_>>().join("\n---\n") + "\n")
}

fn install_trivy(bench: &Bench) -> Result<PathBuf> {
    let folder = bench.folder.join("trivy");
    if !folder.exists() {
        crate::run(
            Command::new("micromamba")
                .args(["create", "--quiet", "--yes", "--channel", "conda-forge", TRIVY, "--prefix"])
                .arg(&folder),
        )?;
    }
    Ok(folder.join("bin/trivy"))
}
