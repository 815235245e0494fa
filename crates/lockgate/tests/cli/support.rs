//! A project, a state folder and a home of their own for each test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_lockgate");

pub struct Sandbox {
    _scratch: tempfile::TempDir,
    /// Holds the three below, and has room for more.
    pub top: PathBuf,
    pub root: PathBuf,
    /// `LOCKGATE_HOME`.
    pub state: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Sandbox {
    /// A plain folder.
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let [root, state, home] = ["project", "state", "home"].map(|name| top.join(name));
        [&root, &home].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        Self { _scratch: scratch, top, root, state, home }
    }

    /// A git repository in which `files` are committed.
    pub fn committed(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        sandbox.write_all(files);
        sandbox.sh("git init -q -b main && git add -Af && git commit -q --allow-empty -m first");
        sandbox
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Runs at the project's root, with nothing of this process's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("LOCKGATE_HOME", &self.state);
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    pub fn lockgate(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.lockgate(arguments))
    }

    /// The JSON of a command that does its job, whatever its verdict.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--output", "json"], arguments].concat());
        assert!(matches!(ran.code, 0 | 1), "{ran:?}");
        ran.json()
    }

    /// The `error` object of a command that cannot do its job.
    pub fn error(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--output", "json"], arguments].concat());
        assert_eq!(ran.code, 2, "{ran:?}");
        ran.json()["error"].take()
    }

    /// Runs a script that must succeed, and returns what it printed.
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::of(self.program("sh").args(["-ec", script]));
        assert_eq!(ran.code, 0, "{script}: {ran:?}");
        ran.stdout
    }

    /// Applies a remediation's `recipe` exactly as the docs describe it.
    pub fn apply(&self, recipe: &Value) {
        for edit in recipe["file_edits"].as_array().unwrap() {
            let (path, content) = (edit["path"].as_str().unwrap(), edit["content"].as_str().unwrap());
            let old = std::fs::read_to_string(self.root.join(path));
            assert_eq!(old.is_err(), edit["op"] == "create", "{edit}");
            let old = old.unwrap_or_default();
            let mut lines: Vec<&str> = old.split_inclusive('\n').collect();
            let index = || edit["line"].as_u64().unwrap() as usize - 1;
            match edit["op"].as_str().unwrap() {
                "create" | "append" => lines.push(content),
                "insert_before_line" => lines.insert(index(), content),
                "replace_line" => lines[index()] = content,
                other => panic!("unknown op {other}"),
            }
            self.write(path, lines.concat());
        }
        for command in recipe["commands"].as_array().unwrap() {
            self.sh(command["run"].as_str().unwrap());
        }
    }

    /// Every byte under the state folder, to search for what must not be stored.
    pub fn stored(&self) -> String {
        fn read_all(path: &Path) -> String {
            match std::fs::read_dir(path) {
                Ok(entries) => entries.map(|entry| read_all(&entry.unwrap().path())).collect(),
                Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned(),
            }
        }
        read_all(&self.state)
    }
}

/// Letters and digits that look random, the same for the same seed.
pub fn random(seed: u64, length: usize) -> String {
    const ALPHABET: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let step = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    let states = std::iter::successors(Some(seed), step).skip(2).take(length);
    states.map(|state| char::from(ALPHABET[(state >> 33) as usize % ALPHABET.len()])).collect()
}

/// A credential in a known format. It is made here so that none stands in the repository.
pub fn token(seed: u64) -> String {
    format!("glpat-{}", random(seed, 20))
}

/// One field of each item of a JSON array, as text.
pub fn column(items: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    items.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}
