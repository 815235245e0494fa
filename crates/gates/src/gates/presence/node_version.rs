use lockgate_findings::{Hit, Rule, Severity};

use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "nvmrc_missing",
    severity: Severity::Info,
    title: "Node.js version is not pinned",
    advice: "Put the Node.js version that the project is tested with in .nvmrc, or in `engines.node` of package.json.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Node.js version",
        &["release-hygiene", "quality"],
        "A Node.js project says which version it runs on.",
    ),
    whole_repo: Some(check),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    if !repo.has("package.json") || repo.has(".nvmrc") || repo.has(".node-version") {
        return;
    }
    let package = repo.package_json();
    let in_package = ["/engines/node", "/volta/node", "/devEngines/runtime"]
        .iter()
        .any(|key| package.pointer(key).is_some());
    let mut tool_lists =
        [".tool-versions", "mise.toml", ".mise.toml"].into_iter().filter_map(|name| repo.text(name));
    if !in_package && !tool_lists.any(|list| list.lines().any(|line| line.trim_start().starts_with("node"))) {
        report.push(
            Hit::new(&RULE, "", "nothing says which Node.js version the project needs")
                .in_file("package.json"),
        );
    }
}
