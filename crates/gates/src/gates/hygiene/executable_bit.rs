use std::io::Read;

use lockgate_findings::{Hit, Recipe, Remedy, Rule, Severity, ShellCommand, shell_word};

use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{FilePath, Kinds, is_lock_file};
use crate::repo::Repo;
use crate::tree::Entry;

const RULE: Rule = Rule {
    id: "unexpected_executable_bit",
    severity: Severity::Warning,
    title: "Data file is executable",
    advice: "Clear the executable bit, on disk and in git's index.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Executable bits",
        &["git-hygiene"],
        "No document, image or data file is marked executable.",
    ),
    skips: Kinds::FIXTURE.with(Kinds::FOREIGN),
    whole_repo: Some(check),
    fix: Some(fix),
    ..Gate::BLANK
};

const DATA_EXTENSIONS: [&str; 36] = [
    "md",
    "markdown",
    "rst",
    "adoc",
    "txt",
    "json",
    "yaml",
    "yml",
    "toml",
    "ini",
    "cfg",
    "properties",
    "xml",
    "csv",
    "tsv",
    "sql",
    "html",
    "htm",
    "css",
    "scss",
    "less",
    "svg",
    "png",
    "jpg",
    "jpeg",
    "gif",
    "ico",
    "webp",
    "pdf",
    "ttf",
    "otf",
    "woff",
    "woff2",
    "eot",
    "zip",
    "gz",
];

fn check(repo: &Repo, report: &mut Report) {
    for file in repo.files().iter().filter(|file| file.executable) {
        let path = FilePath::new(&file.path);
        let is_data = DATA_EXTENSIONS.contains(&path.extension()) || is_lock_file(path.name());
        let among_programs = matches!(
            path.folders().next(),
            Some("bin" | ".bin" | "script" | "scripts" | "tool" | "tools" | "cmd" | "hack")
        );
        if is_data && !among_programs && !has_shebang(repo, file) {
            report.push(
                Hit::new(&RULE, "", format!("a `.{}` file is marked executable", path.extension()))
                    .in_file(&file.path),
            );
        }
    }
}

fn has_shebang(repo: &Repo, file: &Entry) -> bool {
    let mut start = [0; 2];
    repo.tree.open(file).and_then(|mut reader| reader.read_exact(&mut start)).is_ok() && start == *b"#!"
}

fn fix(repo: &Repo, hit: &Hit) -> Remedy {
    let run = format!("chmod a-x {}", shell_word(&format!("./{}", hit.path)));
    let mut commands = vec![ShellCommand { run, note: "Clears the bit on disk.".to_owned() }];
    if repo.tree.find(&hit.path).is_some_and(|file| file.tracked) {
        // `update-index --chmod` would also stage the file's unstaged changes.
        let (staged, path) = (shell_word(&format!(":0:{}", hit.path)), shell_word(&hit.path));
        let run = format!("git update-index --cacheinfo 100644,\"$(git rev-parse {staged})\",{path}");
        commands
            .push(ShellCommand { run, note: "Clears it in the index, and stages nothing else.".to_owned() });
    }
    Remedy::Recipe(Recipe { commands, ..Recipe::default() })
}
