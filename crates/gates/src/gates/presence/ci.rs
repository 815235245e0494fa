use lockgate_findings::{Rule, Severity};

use super::{names_in, require};
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::extension;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "ci_workflow_present",
    severity: Severity::Warning,
    title: "No continuous integration",
    advice: "Add a workflow for your forge's CI that builds the project and runs its tests on every change.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Continuous integration",
        &["project-hygiene", "build"],
        "The project configures a CI service.",
    ),
    whole_repo: Some(check),
    ..Gate::BLANK
};

const WORKFLOW_FOLDERS: [&str; 9] = [
    ".github/workflows",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".semaphore",
    ".tekton",
    ".builds",
];

/// Root files and folders, without a leading dot or an extension.
const ROOT_NAMES: [&str; 17] = [
    "gitlab-ci",
    "travis",
    "jenkinsfile",
    "azure-pipelines",
    "drone",
    "bitbucket-pipelines",
    "woodpecker",
    "appveyor",
    "cloudbuild",
    "cirrus",
    "wercker",
    "buildspec",
    "teamcity",
    "zuul",
    "prow",
    "ci-operator",
    "ci",
];

fn check(repo: &Repo, report: &mut Report) {
    let mut workflows = WORKFLOW_FOLDERS.iter().flat_map(|folder| names_in(repo, folder));
    let is_ci = |name: &String| {
        name.trim_start_matches('.').split('.').next().is_some_and(|stem| ROOT_NAMES.contains(&stem))
    };
    let present = workflows.any(|name| matches!(extension(&name), "yml" | "yaml"))
        || names_in(repo, "").iter().any(is_ci);
    require(present, &RULE, "the project configures no CI service", report);
}
