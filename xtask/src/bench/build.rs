//! `build` beside kustomize, with an empty cache and with a full one.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Bench, medians, millis, time};

/// From the smallest to the slowest that need no network, in argoproj/argo-cd and kubeflow/manifests.
const KUSTOMIZATIONS: [&str; 8] = [
    "manifests/base/redis",
    "manifests/namespace-install",
    "manifests/cluster-install",
    "manifests/ha/cluster-install",
    "common/istio/istio-install/base",
    "common/cert-manager/base",
    "common/knative/knative-serving/base",
    "applications/kserve/kserve",
];

pub fn run(bench: &Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let kustomize = install_kustomize(bench)?;
    println!("| Kustomization | kustomize | Empty cache | Ratio | Repeat | Speed-up |");
    println!("|---|---|---|---|---|---|");
    for repo in bench.repos()? {
        for path in KUSTOMIZATIONS.iter().filter(|path| repo.join(path).is_dir()) {
            print!("| {} `{path}` ", repo.file_name().unwrap_or_default().display());
            measure(bench, Path::new(&kustomize), &repo.join(path), scratch.path())?;
        }
    }
    Ok(())
}

fn measure(bench: &Bench, kustomize: &Path, folder: &Path, home: &Path) -> Result<()> {
    let ours = || {
        let mut build = Command::new(&bench.lockgate);
        build.args(["build", "--stdout"]).arg(folder).env("LOCKGATE_HOME", home);
        build.env("PATH", kustomize.parent().unwrap_or(kustomize));
        build
    };
    let theirs = || {
        let mut build = Command::new(kustomize);
        build.arg("build").arg(folder);
        build
    };
    let expected = theirs().output()?.stdout;
    for _ in ["empty cache", "repeat"] {
        ensure!(ours().output()?.stdout == expected, "the renders of {} differ", folder.display());
    }
    let mut cold = || {
        std::fs::remove_dir_all(home.join("cache"))?;
        time(&mut ours(), &[0])
    };
    let [peer, cold, repeat] =
        medians(9, [&mut || time(&mut theirs(), &[0]), &mut cold, &mut || time(&mut ours(), &[0])])?;
    println!(
        "| {} | {} | {:.2} | {} | {:.0}× |",
        millis(peer),
        millis(cold),
        cold.div_duration_f64(peer),
        millis(repeat),
        peer.div_duration_f64(repeat),
    );
    Ok(())
}

/// The path of the pinned one.
fn install_kustomize(bench: &Bench) -> Result<String> {
    let mut install = Command::new(&bench.lockgate);
    install.args(["toolchain", "install", "kustomize", "--output", "json"]);
    let output = install.env("LOCKGATE_HOME", crate::target().join("test-home")).env("PATH", "").output()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let path = report["packages"][0]["used"]["path"].as_str();
    Ok(path.with_context(|| format!("cannot install kustomize: {report}"))?.to_owned())
}
