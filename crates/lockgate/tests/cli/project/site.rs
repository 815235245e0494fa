//! A sandbox that has the pinned programs, and the fixtures that these tests share.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use crate::mcp::clients::{Agent, Era};
use crate::support::{Ran, Sandbox};

pub const KUSTOMIZATION: &str = "clusters/local/kustomization.yaml";
pub const ARTIFACTS: &str = "clusters/local/artifacts.yaml";
/// Where `db/password` is stored.
pub const PASSWORD: &str = "clusters/local/secrets/Secret.db.default.password";
pub const TWIN: &str = "clusters/local/secrets/Secret.db.default.password.enc";

pub struct Site {
    pub sandbox: Sandbox,
    pub environment: BTreeMap<&'static str, OsString>,
}

impl Site {
    /// A git repository with `files`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let path = lockgate_toolchain::testing::path(&["kustomize", "helm", "sops"]);
        Self { sandbox: Sandbox::committed(files), environment: [("PATH", path)].into() }
    }

    /// What `init` makes.
    pub fn project() -> Self {
        let site = Self::new(&[]);
        site.ok("init");
        site
    }

    /// A project whose Secret `db` is generated from a stored `value`, and has a recipient.
    pub fn with_secret(value: &str) -> Self {
        let site = Self::project();
        site.ok("secrets init");
        site.set("db/password", value);
        let generator =
            "secretGenerator:\n- name: db\n  files: [password=secrets/Secret.db.default.password]\n";
        site.append(KUSTOMIZATION, generator);
        site
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = self.sandbox.program(program);
        command.envs(&self.environment);
        command
    }

    /// `line` is split at its spaces.
    pub fn lockgate(&self, line: &str) -> Command {
        let mut command = self.program(crate::support::BINARY);
        command.args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.lockgate(line))
    }

    /// What a command that succeeds prints.
    pub fn ok(&self, line: &str) -> String {
        succeeded(self.run(line))
    }

    /// The JSON of a command that does its job, whatever its verdict.
    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("--output json {line}"));
        assert!(ran.code < 2, "{ran:?}");
        ran.json()
    }

    /// The error of a command that cannot do its job. It must give a next step, and change no file.
    pub fn refused(&self, line: &str) -> String {
        let before = self.files();
        let ran = self.run(line);
        assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("\nhint: "), "{line}: {ran:?}");
        assert!(before == self.files(), "`{line}` changed files");
        ran.stderr
    }

    pub fn piped(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        let file = self.sandbox.top.join("input");
        std::fs::write(&file, input).unwrap();
        Ran::of(self.lockgate(line).stdin(std::fs::File::open(file).unwrap()))
    }

    /// Runs on a terminal, at which `typed` is typed. All that the terminal showed is in `stdout`.
    pub fn at_terminal(&self, line: &str, typed: &str) -> Ran {
        let script =
            r#"printf %s "$TYPED" | script --quiet --return --command '"$LOCKGATE" $LINE' /dev/null"#;
        let variables = [("TYPED", typed), ("LOCKGATE", crate::support::BINARY), ("LINE", line)];
        Ran::of(self.program("sh").args(["-c", script]).envs(variables))
    }

    pub fn set(&self, entry: &str, value: &str) {
        succeeded(self.piped(&format!("secrets set {entry}"), value));
    }

    pub fn sh(&self, script: &str) -> String {
        succeeded(Ran::of(self.program("sh").args(["-ec", script])))
    }

    pub fn agent(&self, tier: &str) -> Agent {
        let mut server = self.lockgate("mcp start");
        server.env("LOCKGATE_MCP_ALLOW", tier);
        Agent::connect(server, Era::Handshake)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.sandbox.root.join(path)
    }

    pub fn read(&self, path: &str) -> String {
        self.sandbox.read(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        self.sandbox.write(path, content);
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().permissions().mode() & 0o777
    }

    /// Writes a program that leaves a trace for [`has_run`](Self::has_run), and then does `body`.
    pub fn script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\ntouch '{}'\n{body}\n", self.trace().display()));
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Whether a script has run since this was last asked.
    pub fn has_run(&self) -> bool {
        std::fs::remove_file(self.trace()).is_ok()
    }

    fn trace(&self) -> PathBuf {
        self.sandbox.top.join("ran")
    }

    /// Puts a folder of the sandbox first on `PATH`.
    pub fn prepend_to_path(&mut self, folder: &str) {
        let folders = [self.sandbox.top.join(folder)]
            .into_iter()
            .chain(std::env::split_paths(&self.environment["PATH"]));
        self.environment.insert("PATH", std::env::join_paths(folders).unwrap());
    }

    /// Everything that `git add` would commit, as text.
    pub fn committable(&self) -> String {
        self.sh("git add -A && git diff --cached --text $(git hash-object -t tree /dev/null)")
    }

    /// The content of each file in the project.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn below(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
            match path.read_dir() {
                _ if path.is_symlink() || path.ends_with(".git") => Vec::new(),
                Ok(entries) => entries.flat_map(|entry| below(&entry.unwrap().path())).collect(),
                Err(_) => vec![(path.to_owned(), std::fs::read(path).unwrap())],
            }
        }
        below(&self.sandbox.root).into_iter().collect()
    }
}

fn succeeded(ran: Ran) -> String {
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

pub fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {value}\n")
}

pub fn chart_file(name: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
}

/// The configuration of a generator that runs the program at `path`.
pub fn exec_generator(path: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Maker\nmetadata:\n  name: maker\n  annotations:\n    \
         config.kubernetes.io/function: |\n      exec:\n        path: {path}\n"
    )
}

/// A script's body that prints the ConfigMap `name`.
pub fn prints(name: &str) -> String {
    format!("cat >/dev/null\ncat <<END\n{}END", config_map(name, "made"))
}

/// A web server on loopback that answers everything with one body, and counts who asks.
pub struct Server {
    pub url: String,
    requests: Arc<AtomicUsize>,
}

impl Server {
    pub fn new(body: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = write!(stream, "HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}
