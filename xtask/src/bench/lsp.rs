//! How long `lockgate lsp` takes from an open or a keystroke to that text's diagnostics, among 20,000 files.

use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{ChildStdout, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::{Bench, millis};
use crate::interop::sandbox::{Running, Sandbox};

const FOLDERS: usize = 200;
const KEYSTROKES: usize = 200;
const OPENS: usize = 21;

/// A file, what is typed at its end, and the rule that this must set off. `N` is the keystroke's number.
const CASES: [(&str, &str, &str); 4] = [
    ("src/code0.py", "<<<<<<< N\n=======\n>>>>>>> theirs\n", "merge_conflict_markers"),
    ("docs/page0.md", "\n[link](missing-N.md)\n", "link_local_broken"),
    ("Dockerfile", "FROM base-N:latest\n", "from_latest"),
    ("deploy/web0.yaml", "          fieldN: 1\n", "unknown_field"),
];

pub fn run(bench: &Bench) -> Result<()> {
    let sandbox = Sandbox::new(&bench.lockgate)?;
    let root = sandbox.folder().join("project");
    (0..FOLDERS).try_for_each(|index| fill(&root.join(format!("service{index}"))))?;
    crate::run(sandbox.command("git").args(["add", "--all"]))?;
    crate::run(
        sandbox.command(&bench.lockgate).args(["toolchain", "install", "kustomize"]).stdout(Stdio::null()),
    )?;

    let started = Instant::now();
    let mut editor = Editor::start(&sandbox, &root)?;
    while editor.ask("lockgate/findings", Value::Null)?["projects"][0]["checked"] != true {
        std::thread::sleep(Duration::from_millis(50));
    }
    println!(
        "The first check of {} files, in the background: {}\n",
        FOLDERS * 100,
        millis(started.elapsed())
    );
    println!("| File | Lines | Open, median | Keystroke, median | Keystroke, slowest of {KEYSTROKES} |");
    println!("|---|---|---|---|---|");
    for (path, typed, rule) in CASES {
        let file = root.join("service0").join(path);
        let (uri, saved) = (format!("file://{}", file.display()), fs::read_to_string(&file)?);
        let text = |version: usize| saved.clone() + &typed.replace('N', &version.to_string());
        let (mut opens, mut keystrokes) = (Vec::new(), Vec::new());
        for version in 0..OPENS {
            editor.tell("textDocument/didClose", json!({"textDocument": {"uri": uri}}))?;
            let item = json!({"uri": uri, "languageId": "", "version": version, "text": text(version)});
            opens.push(editor.time("textDocument/didOpen", json!({"textDocument": item}), rule)?);
        }
        for version in OPENS..OPENS + KEYSTROKES {
            let id = json!({"uri": uri, "version": version});
            let params = json!({"textDocument": id, "contentChanges": [{"text": text(version)}]});
            keystrokes.push(editor.time("textDocument/didChange", params, rule)?);
            // Renders start in the pauses, and compete with the next keystrokes.
            std::thread::sleep(Duration::from_millis(if version % 10 == 0 { 120 } else { 10 }));
        }
        opens.sort();
        keystrokes.sort();
        let times = [opens[OPENS / 2], keystrokes[KEYSTROKES / 2], keystrokes[KEYSTROKES - 1]].map(millis);
        println!("| `{path}` | {} | {} |", saved.lines().count(), times.join(" | "));
    }
    Ok(())
}

/// A hundred files: code, linked pages and a kustomization.
fn fill(folder: &Path) -> Result<()> {
    let write = |path: &str, text: String| {
        fs::create_dir_all(folder.join(path).parent().unwrap_or(folder))?;
        fs::write(folder.join(path), text)
    };
    let repeat = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    for index in 0..83 {
        let functions = if index == 0 { 500 } else { 30 };
        write(
            &format!("src/code{index}.py"),
            repeat(functions, &|n| format!("def step{n}(a):\n    return a + {n}\n")),
        )?;
    }
    for index in 0..10 {
        let section =
            |n| format!("## Part {n}\n\nSee [the next page](page{}.md#part-{n}).\n\n", (index + 1) % 10);
        write(&format!("docs/page{index}.md"), repeat(30, &section))?;
    }
    for index in 0..5 {
        let manifest = format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web{index}\nspec:\n  selector:\n    \
             matchLabels: {{app: web{index}}}\n  template:\n    metadata:\n      labels: {{app: web{index}}}\n    \
             spec:\n      containers:\n        - name: web\n          image: web:1\n          env:\n"
        );
        let variables =
            repeat(40, &|n| format!("            - name: SETTING_{n}\n              value: '{n}'\n"));
        write(&format!("deploy/web{index}.yaml"), manifest + &variables)?;
    }
    write(
        "deploy/kustomization.yaml",
        "resources:\n".to_owned() + &repeat(5, &|n| format!("  - web{n}.yaml\n")),
    )?;
    Ok(write("Dockerfile", "FROM alpine:3.20\nCOPY src /app\nUSER 1000\n".to_owned())?)
}

struct Editor {
    server: Running,
    output: BufReader<ChildStdout>,
}

impl Editor {
    fn start(sandbox: &Sandbox, root: &Path) -> Result<Self> {
        let mut command = sandbox.command(&sandbox.lockgate);
        let mut server = Running(command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let output = BufReader::new(server.0.stdout.take().context("no pipe")?);
        let mut editor = Self { server, output };
        editor.ask(
            "initialize",
            json!({"rootUri": format!("file://{}", root.display()), "capabilities": {}}),
        )?;
        editor.tell("initialized", json!({}))?;
        Ok(editor)
    }

    fn send(&mut self, message: Message) -> Result<()> {
        Ok(message.write(self.server.0.stdin.as_mut().context("no pipe")?)?)
    }

    fn receive(&mut self) -> Result<Message> {
        Message::read(&mut self.output)?.context("the server has ended")
    }

    fn tell(&mut self, method: &str, params: Value) -> Result<()> {
        self.send(Notification::new(method.into(), params).into())
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.send(Request::new(1.into(), method.into(), params).into())?;
        loop {
            if let Message::Response(response) = self.receive()? {
                return response.response_result.ok().with_context(|| format!("{method} failed"));
            }
        }
    }

    /// Until the first diagnostics of the new version, which must have `rule`.
    fn time(&mut self, method: &str, params: Value, rule: &str) -> Result<Duration> {
        let (document, started) = (params["textDocument"].clone(), Instant::now());
        self.tell(method, params)?;
        loop {
            if let Message::Notification(Notification { params, .. }) = self.receive()?
                && ["uri", "version"].iter().all(|field| params[field] == document[field])
            {
                let elapsed = started.elapsed();
                let mut diagnostics = params["diagnostics"].as_array().into_iter().flatten();
                ensure!(diagnostics.any(|it| it["code"] == rule), "no {rule} in {params}");
                return Ok(elapsed);
            }
        }
    }
}
