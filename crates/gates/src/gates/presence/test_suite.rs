use lockgate_findings::{Hit, Rule, Severity};

use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{FilePath, Kinds};
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "tests_present",
    severity: Severity::Warning,
    title: "No tests",
    advice: "Add tests of the project's main job, in its language's usual test runner.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Tests",
        &["quality"],
        "The project has tests. It is a warning only where the root has a build manifest.",
    ),
    whole_repo: Some(check),
    ..Gate::BLANK
};

const MANIFESTS: [&str; 11] = [
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pyproject.toml",
    "setup.py",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "mix.exs",
];
const RUNNERS: [&str; 8] =
    ["jest", "vitest", "mocha", "ava", "jasmine", "cypress", "@playwright/test", "tap"];

fn check(repo: &Repo, report: &mut Report) {
    let is_test = |path: &str| {
        let path = FilePath::new(path);
        (path.is(Kinds::FIXTURE) || matches!(path.extension(), "feature" | "bats" | "t"))
            && !path.is(Kinds::DEPENDENCY)
    };
    if repo.files().iter().any(|file| is_test(&file.path)) || names_a_runner(repo) || has_inline_tests(repo) {
        return;
    }
    let is_built = MANIFESTS.iter().any(|manifest| repo.has(manifest));
    report.push(Hit::new(&RULE, "", "the project has no test file or test folder").info_if(!is_built));
}

fn names_a_runner(repo: &Repo) -> bool {
    let package = repo.package_json();
    RUNNERS
        .iter()
        .any(|runner| ["devDependencies", "dependencies"].iter().any(|key| !package[key][runner].is_null()))
}

fn has_inline_tests(repo: &Repo) -> bool {
    let mut sources = repo.files().iter().filter(|file| file.path.ends_with(".rs"));
    sources.any(|file| {
        repo.text(&file.path).is_some_and(|text| text.contains("#[test]") || text.contains("#[cfg(test)]"))
    })
}
