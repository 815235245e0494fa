//! The root `.gitignore`: that there is one, and that it covers what the project's tools leave behind.

use lockgate_findings::{EditOp, FileEdit, Hit, Recipe, Remedy, Rule, Severity};

use super::line_end;
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::gates::presence::create;
use crate::repo::Repo;
use crate::tree::IgnoreRules;

const PATH: &str = ".gitignore";

const MISSING: Rule = Rule {
    id: "gitignore_present",
    severity: Severity::Warning,
    title: "No .gitignore",
    advice: "Add a .gitignore that covers dependencies, build output and local files.",
};

pub(super) static PRESENT: Gate = Gate {
    about: about_one(
        &[&MISSING],
        ".gitignore",
        &["project-hygiene", "git-hygiene"],
        "The root has a `.gitignore`.",
    ),
    whole_repo: Some(|repo, report| {
        if !repo.has(PATH) {
            report.push(Hit::new(&MISSING, "", "the project has no .gitignore"));
        }
    }),
    fix: Some(|repo, _| {
        let needed = NEEDS.iter().filter(|need| need.applies(repo) || need.manifests.is_empty());
        create(repo, PATH, &needed.map(|need| need.line() + "\n").collect::<String>())
    }),
    ..Gate::BLANK
};

const UNCOVERED: Rule = Rule {
    id: "gitignore_coverage",
    severity: Severity::Warning,
    title: ".gitignore misses something that the project's tools write",
    advice: "Add the pattern to .gitignore, so that `git add` cannot pick up what it covers.",
};

pub(crate) static COVERAGE: Gate = Gate {
    about: about_one(
        &[&UNCOVERED],
        ".gitignore coverage",
        &["git-hygiene"],
        "The root `.gitignore` covers what Node.js, Rust, Python and Ruby leave behind, judged by git's own matching.",
    ),
    options: &["disabled_patterns"],
    whole_repo: Some(check_coverage),
    fix: Some(|repo, hit| {
        let line = NEEDS.iter().find(|need| need.pattern == hit.matched).map(Need::line);
        match append(repo, &line.unwrap_or_default()) {
            Some(edit) => Remedy::Recipe(Recipe { file_edits: vec![edit], ..Recipe::default() }),
            None => Remedy::Steps(vec![UNUSABLE.to_owned()]),
        }
    }),
    ..Gate::BLANK
};

pub(super) const UNUSABLE: &str =
    "Make .gitignore a plain UTF-8 file first: git reads neither UTF-16 nor a link.";

pub(crate) struct Need {
    pub pattern: &'static str,
    /// It is needed beside any of these. If there are none, beside any that another need names.
    manifests: &'static [&'static str],
    /// It is covered if any of these is ignored.
    probes: &'static [&'static str],
    /// Only some set-ups write it, and many people ignore it in their own git configuration.
    optional: bool,
}

const PYTHON: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"];

#[rustfmt::skip]
pub(crate) const NEEDS: [Need; 7] = [
    Need { pattern: "node_modules", manifests: &["package.json"], probes: &["node_modules/any-package/any-file"], optional: false },
    Need { pattern: "target", manifests: &["Cargo.toml"], probes: &["target/any-profile/any-file"], optional: false },
    Need { pattern: "__pycache__", manifests: PYTHON, probes: &["__pycache__/any-module.cpython-312.pyc"], optional: false },
    Need { pattern: ".venv", manifests: PYTHON, probes: &[".venv/pyvenv.cfg", "venv/pyvenv.cfg"], optional: true },
    Need { pattern: ".bundle", manifests: &["Gemfile"], probes: &[".bundle/config"], optional: true },
    Need { pattern: "vendor/bundle", manifests: &["Gemfile"], probes: &["vendor/bundle/any-ruby/any-file"], optional: true },
    Need { pattern: ".DS_Store", manifests: &[], probes: &[".DS_Store"], optional: true },
];

impl Need {
    fn applies(&self, repo: &Repo) -> bool {
        match self.manifests {
            [] => NEEDS
                .iter()
                .flat_map(|need| need.manifests)
                .chain(&["go.mod"])
                .any(|manifest| repo.has(manifest)),
            manifests => manifests.iter().any(|manifest| repo.has(manifest)),
        }
    }

    /// `target` is anchored, or it would hide a source folder of that name.
    fn line(&self) -> String {
        match self.pattern {
            ".DS_Store" => self.pattern.to_owned(),
            "target" => "/target/".to_owned(),
            folder => format!("{folder}/"),
        }
    }
}

fn check_coverage(repo: &Repo, report: &mut Report) {
    let Some(bytes) = repo.tree.bytes(PATH) else { return };
    let rules = IgnoreRules::parse(&bytes);
    for need in NEEDS.iter().filter(|need| need.applies(repo)) {
        let disabled = repo.options.disabled_patterns.iter().any(|pattern| pattern == need.pattern);
        if !disabled && !need.probes.iter().any(|probe| rules.ignores(probe, false)) {
            let cause = if bytes.contains(&0) { ", because git does not read UTF-16" } else { "" };
            let message = format!("`{}` is not ignored{cause}", need.pattern);
            report.push(Hit::new(&UNCOVERED, need.pattern, message).in_file(PATH).info_if(need.optional));
        }
    }
}

/// The edit that adds one line to the root `.gitignore`. `None` if git would not read the result.
pub(super) fn append(repo: &Repo, line: &str) -> Option<FileEdit> {
    let (op, content) = match repo.tree.bytes(PATH) {
        None if repo.tree.root.join(PATH).symlink_metadata().is_err() => {
            (EditOp::Create, format!("{line}\n"))
        }
        Some(bytes) if !bytes.contains(&0) => {
            let end = line_end(&bytes);
            let lead = if bytes.is_empty() || bytes.ends_with(b"\n") { "" } else { end };
            (EditOp::Append, format!("{lead}{line}{end}"))
        }
        _ => return None,
    };
    Some(FileEdit { path: PATH.to_owned(), op, content, line: None })
}
