use lockgate_common::text::counted;
use lockgate_findings::{Hit, Remedy, Rule, Severity};

use super::untrack::{remove_command, untrack};
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{Kinds, extension, join, split};
use crate::repo::Repo;
use crate::tree::Entry;

const RULE: Rule = Rule {
    id: "vendored_dir_tracked",
    severity: Severity::Warning,
    title: "Dependencies or build output in git",
    advice: "Take the folder out of git and ignore it. The project's own tools can make it again.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Vendored folders",
        &["git-hygiene"],
        "No installed dependencies, caches or build output are tracked, or about to be. A folder with a common \
         name, such as `target` or `dist`, counts only beside a manifest and when it holds what a build writes.",
    ),
    skips: Kinds::FIXTURE,
    whole_repo: Some(check),
    fix: Some(fix),
    ..Gate::BLANK
};

#[derive(PartialEq)]
enum Verdict {
    Disposable,
    /// Something may need it in git, as a GitHub Action needs its bundle.
    MaybeNeeded,
}

fn check(repo: &Repo, report: &mut Report) {
    let (mut rest, mut previous) = (repo.files(), "");
    while let Some(file) = rest.first() {
        let path = file.path.as_str();
        // Sorted paths share their leading folders, which need judging only once.
        let shared = path.bytes().zip(previous.bytes()).take_while(|(a, b)| a == b).count();
        let mut folders =
            memchr::memchr_iter(b'/', &path.as_bytes()[shared..]).map(|end| &path[..shared + end]);
        let found = folders.find_map(|folder| Some((folder, judge(repo, folder)?)));
        let mut done = 1;
        if let Some((folder, verdict)) = found {
            let files = repo.tree.under(folder);
            if !files.iter().all(|file| repo.options.excludes(&file.path)) {
                let state =
                    if files.iter().any(|file| file.tracked) { "is tracked" } else { "is not ignored" };
                let message = format!("`{folder}/` {state}, with {}", counted(files.len(), "file"));
                report.push(
                    Hit::new(&RULE, "", message).in_file(folder).info_if(verdict == Verdict::MaybeNeeded),
                );
            }
            done = files.len();
        }
        (rest, previous) = (&rest[done..], path);
    }
}

fn judge(repo: &Repo, folder: &str) -> Option<Verdict> {
    let (parent, name) = split(folder);
    let beside = |names: &[&str]| names.iter().any(|name| repo.has(&join(parent, name)));
    let holds =
        |is: fn(&str) -> bool| repo.tree.under(folder).iter().any(|file| is(&file.path[folder.len()..]));
    let disposable = match name {
        "node_modules" | "bower_components" if beside(&["action.yml", "action.yaml"]) => {
            return Some(Verdict::MaybeNeeded);
        }
        "node_modules" | "bower_components" | "site-packages" | ".venv" | ".next" | ".nuxt" | ".tox"
        | ".terraform" | "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" => true,
        "venv" | "env" => {
            holds(|path| path == "/pyvenv.cfg" || path.contains("/site-packages/") || path == "/bin/activate")
        }
        "target" => beside(&["Cargo.toml", "pom.xml", "build.sbt"]) && holds(is_compiled),
        ".cache" => beside(&["package.json"]),
        "vendor" if parent.is_empty() && !beside(&["go.mod", "Gopkg.toml", "composer.json", "Gemfile"]) => {
            return Some(Verdict::MaybeNeeded);
        }
        "dist" | "build" if beside(&["package.json"]) && is_bundle(repo.tree.under(folder)) => {
            return Some(if is_shipped(repo, folder) { Verdict::MaybeNeeded } else { Verdict::Disposable });
        }
        "dist" | "build" => {
            beside(&["pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts", "CMakeLists.txt"])
                && holds(is_compiled)
        }
        _ => false,
    };
    let only_placeholders =
        || repo.tree.under(folder).iter().all(|file| split(&file.path).1.starts_with(".git"));
    (disposable && !only_placeholders()).then_some(Verdict::Disposable)
}

/// `path` is from the folder, and starts with `/`.
fn is_compiled(path: &str) -> bool {
    const STARTS: [&str; 8] = [
        "/debug/",
        "/release/",
        "/classes/",
        "/maven-",
        "/CMakeCache.txt",
        "/CACHEDIR.TAG",
        "/.rustc_info.json",
        "/bdist.",
    ];
    STARTS.iter().any(|start| path.starts_with(start))
        || matches!(extension(path), "class" | "o" | "whl" | "egg" | "rlib" | "gz")
}

/// What a bundler writes, with none of what people keep in a folder of build scripts.
fn is_bundle(files: &[Entry]) -> bool {
    let names = || files.iter().map(|file| split(&file.path).1);
    let is_output = |name: &str| {
        let is_entry = ["bundle", "main", "app", "index", "out", "output"]
            .contains(&name.split(['.', '-']).next().unwrap_or(name));
        name.ends_with(".map")
            || name.contains(".min.")
            || is_entry && matches!(extension(name), "js" | "mjs" | "cjs" | "css")
    };
    let is_script = |name: &str| {
        name.contains(".conf")
            || !name.contains(".d.") && matches!(extension(name), "ts" | "sh" | "py" | "ps1" | "go")
    };
    names().any(is_output) && !names().any(is_script)
}

/// Whether users may get the folder straight from git: through the package, an Action, a web page or `go:embed`.
fn is_shipped(repo: &Repo, folder: &str) -> bool {
    let (parent, name) = split(folder);
    let package: serde_json::Value = repo.json(&join(parent, "package.json"));
    let is_exported = ["main", "module", "exports", "bin", "files", "style"]
        .iter()
        .any(|key| package[key].to_string().contains(name));
    let others = ["action.yml", "action.yaml", "bower.json", "composer.json", "index.html", "go.mod"];
    is_exported || repo.has("go.mod") || others.iter().any(|other| repo.has(&join(parent, other)))
}

fn fix(repo: &Repo, hit: &Hit) -> Remedy {
    if judge(repo, &hit.path) == Some(Verdict::Disposable) {
        return untrack(repo, &hit.path);
    }
    Remedy::Steps(vec![
        "Find out whether a build, a release or a user takes this folder from git. If so, ignore this finding.".to_owned(),
        format!("If not, add it to .gitignore and run `{}`.", remove_command(&hit.path)),
    ])
}
