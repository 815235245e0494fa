//! Benchmarks. Each prints a Markdown table of ratios, measured side by side.

mod audit;
mod build;
mod check;
mod cluster;
mod lsp;
mod mcp;
mod rehearse;
mod replica;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::Profile;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these
    #[arg(value_parser = ["check", "mcp", "build", "audit", "lsp", "cluster", "replica", "rehearse"])]
    only: Vec<String>,
    /// A clone to measure on (repeatable). Without one, the default repositories are cloned
    #[arg(long = "repo", value_name = "DIR")]
    repos: Vec<PathBuf>,
}

const DEFAULT_REPOS: [&str; 4] = ["sharkdp/fd", "argoproj/argo-cd", "tldr-pages/tldr", "kubeflow/manifests"];

pub struct Bench {
    /// The release binary.
    pub lockgate: PathBuf,
    /// Kept between runs, for peers and clones.
    pub folder: PathBuf,
    repos: Vec<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let repos = self
            .repos
            .iter()
            .map(std::fs::canonicalize)
            .collect::<Result<_, _>>()
            .context("no such --repo")?;
        let bench =
            Bench { lockgate: crate::build(Profile::Release)?, folder: crate::target().join("bench"), repos };
        std::fs::create_dir_all(&bench.folder)?;
        type Run = fn(&Bench) -> Result<()>;
        let all: [(&str, Run); 8] = [
            ("check", check::run),
            ("mcp", mcp::run),
            ("build", build::run),
            ("audit", audit::run),
            ("lsp", lsp::run),
            ("cluster", cluster::run),
            ("replica", replica::run),
            ("rehearse", rehearse::run),
        ];
        for (name, run) in
            all.into_iter().filter(|(name, _)| self.only.is_empty() || self.only.iter().any(|it| it == name))
        {
            println!("\n## {name}\n");
            run(&bench)?;
        }
        Ok(())
    }
}

impl Bench {
    /// The clones given with `--repo`, or else the default ones.
    pub fn repos(&self) -> Result<Vec<PathBuf>> {
        if !self.repos.is_empty() {
            return Ok(self.repos.clone());
        }
        let clone = |name: &str| {
            let folder = self.folder.join("repos").join(Path::new(name).file_name().unwrap_or_default());
            if !folder.exists() {
                let url = format!("https://github.com/{name}");
                crate::run(Command::new("git").args(["clone", "--depth=1", &url]).arg(&folder))?;
            }
            Ok(folder)
        };
        DEFAULT_REPOS.into_iter().map(clone).collect()
    }
}

/// The wall time of a command, whose output is dropped. It must end with one of `codes`.
pub fn time(command: &mut Command, codes: &[i32]) -> Result<Duration> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    let elapsed = started.elapsed();
    ensure!(status.code().is_some_and(|code| codes.contains(&code)), "{command:?} failed: {status}");
    Ok(elapsed)
}

/// The median of each contender. They take turns, so that a busy moment hits all alike, after one round to warm up.
pub fn medians<const N: usize>(
    rounds: usize,
    mut contenders: [&mut dyn FnMut() -> Result<Duration>; N],
) -> Result<[Duration; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..=rounds {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            samples.push(contender()?);
        }
    }
    Ok(samples.map(|mut samples| {
        samples[1..].sort();
        samples[1 + rounds / 2]
    }))
}

pub fn millis(duration: Duration) -> String {
    let millis = duration.as_secs_f64() * 1000.0;
    format!("{millis:.*} ms", usize::from(millis < 100.0))
}
