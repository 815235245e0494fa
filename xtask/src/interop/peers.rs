//! Installs the programs of others that drive Lockgate.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::sandbox::Sandbox;

/// The first that the Inspector supports, and that runs TypeScript as it is.
const NODE: u32 = 24;

/// A copy of `xtask/interop`, with what it depends on installed.
pub struct Peers {
    pub folder: PathBuf,
    /// Finds their programs first.
    path: OsString,
}

impl Peers {
    pub fn install() -> Result<Self> {
        let folder = crate::target().join("interop");
        fs::create_dir_all(&folder)?;
        for file in fs::read_dir(crate::root().join("xtask/interop"))? {
            let file = file?;
            if file.file_type()?.is_file() {
                fs::copy(file.path(), folder.join(file.file_name()))?;
            }
        }
        let ours = ["node_modules/.bin", "venv/bin", "actionlint/bin"].map(|bin| folder.join(bin));
        let peers = Self { path: first_on_path(ours, &ensure_node(&folder)?)?, folder };
        if peers.command("actionlint -version").output().is_err() {
            from_conda_forge(&peers.folder.join("actionlint"), "actionlint")?;
        }
        peers.install_once("package-lock.json", &["npm ci --ignore-scripts --loglevel=error"])?;
        peers.install_once(
            "requirements.txt",
            &["python3 -m venv venv", "pip install --quiet --disable-pip-version-check -r requirements.txt"],
        )?;
        Ok(peers)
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
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.folder).env("PATH", &self.path);
        command
    }

    /// A peer that works in the sandbox, and so leaves nothing in the user's home.
    pub fn in_sandbox(&self, program: impl AsRef<OsStr>, sandbox: &Sandbox) -> Command {
        let mut command = sandbox.command(program);
        command.env("PATH", &self.path).env("MCP_INSPECTOR_SECRET_STORE", "memory");
        command
    }

    pub fn lint_scripts(&self) -> Result<()> {
        for file in ["report.js", "report.css"] {
            fs::copy(crate::root().join("crates/findings/src/html").join(file), self.folder.join(file))?;
        }
        let lines = [
            "biome ci --error-on-warnings client.ts browser.ts report.js report.css",
            "tsc",
            "ruff format --check client.py",
            "ruff check client.py",
            "mypy --strict client.py",
        ];
        lines.into_iter().try_for_each(|line| crate::run(&mut self.command(line)))
    }
}

/// A `PATH` with a recent Node, which is installed under `folder` if the machine has none.
pub fn ensure_node(folder: &Path) -> Result<OsString> {
    let path = first_on_path([folder.join("node/bin")], &std::env::var_os("PATH").unwrap_or_default())?;
    let version = || {
        let output = Command::new("node").arg("--version").env("PATH", &path).output().ok()?;
        String::from_utf8(output.stdout).ok()?.strip_prefix('v')?.split('.').next()?.parse().ok()
    };
    if version() < Some(NODE) {
        from_conda_forge(&folder.join("node"), &format!("nodejs={NODE}"))?;
    }
    Ok(path)
}

/// Installs `package` with its programs in `prefix/bin`.
pub fn from_conda_forge(prefix: &Path, package: &str) -> Result<()> {
    let mut create = Command::new("micromamba");
    create
        .args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(package);
    crate::run(&mut create).with_context(|| format!("install {package}, or micromamba to get it"))
}

fn first_on_path(folders: impl IntoIterator<Item = PathBuf>, path: &OsStr) -> Result<OsString> {
    Ok(std::env::join_paths(folders.into_iter().chain(std::env::split_paths(path)))?)
}
