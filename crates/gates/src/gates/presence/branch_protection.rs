use lockgate_findings::{Rule, Severity};
use lockgate_yaml::Node;

use super::require;
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "branch_protection_declared",
    severity: Severity::Info,
    title: "No branch protection declared",
    advice: "In .github/settings.yml, give the default branch an item under `branches` with a `protection` map.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Branch protection",
        &["governance", "security"],
        "`.github/settings.yml` protects a branch. Off by default, as most projects set that on the forge.",
    ),
    on_by_default: false,
    whole_repo: Some(check),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    let text =
        repo.text(".github/settings.yml").or_else(|| repo.text(".github/settings.yaml")).unwrap_or_default();
    let documents = lockgate_yaml::parse(&text).unwrap_or_default();
    let mut branches = documents.iter().filter_map(|settings| settings.get("branches")).flat_map(Node::items);
    let declared = branches.any(|branch| branch.get("protection").is_some_and(Node::is_mapping));
    require(declared, &RULE, ".github/settings.yml protects no branch", report);
}
