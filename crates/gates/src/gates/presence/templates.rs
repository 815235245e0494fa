//! The templates that a forge fills a new pull request or issue with.

use lockgate_findings::Rule;
use lockgate_findings::Severity::Info;

use super::{HOMES, create, has_named, require};
use crate::Gate;
use crate::gates::about_one;

const NO_PULL_REQUEST: Rule = Rule {
    id: "pr_template_present",
    severity: Info,
    title: "No pull request template",
    advice: "Add a pull request template that asks what changed, why, and how it was tested.",
};

pub(super) static PULL_REQUEST: Gate = Gate {
    about: about_one(
        &[&NO_PULL_REQUEST],
        "Pull request template",
        &["project-hygiene"],
        "The project has a pull request template.",
    ),
    whole_repo: Some(|repo, report| {
        let present = has_named(repo, &HOMES, &["pull_request_template", "merge_request_templates"]);
        require(present, &NO_PULL_REQUEST, "the project has no pull request template", report);
    }),
    fix: Some(|repo, _| {
        create(repo, ".github/pull_request_template.md", "## What changes, and why\n\n## How it was tested\n")
    }),
    ..Gate::BLANK
};

const NO_ISSUE: Rule = Rule {
    id: "issue_template_present",
    severity: Info,
    title: "No issue template",
    advice: "Add an issue template that asks for the steps, the expected result and the actual one.",
};

const BUG_REPORT: &str = "---\nname: Bug report\nabout: Something does not work as it should\n---\n\n\
                          ## Steps\n\n## What you expected\n\n## What happened\n\n## Version\n";

pub(super) static ISSUE: Gate = Gate {
    about: about_one(
        &[&NO_ISSUE],
        "Issue template",
        &["project-hygiene"],
        "The project has an issue template.",
    ),
    whole_repo: Some(|repo, report| {
        let present = has_named(repo, &HOMES, &["issue_template", "issue_templates"]);
        require(present, &NO_ISSUE, "the project has no issue template", report);
    }),
    fix: Some(|repo, _| create(repo, ".github/ISSUE_TEMPLATE/bug_report.md", BUG_REPORT)),
    ..Gate::BLANK
};
