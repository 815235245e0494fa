use lockgate_findings::{Hit, Rule, Severity};

use super::untrack::untrack;
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{Kinds, extension, split};
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "ide_artifact_tracked",
    severity: Severity::Warning,
    title: "Editor or system file in git",
    advice: "Take the file out of git and ignore it. It belongs to one person's machine.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Editor and system files",
        &["git-hygiene"],
        "No swap file, `.DS_Store` or personal editor state is tracked, or about to be. Editor settings that a \
         team may share are `info`, or not reported.",
    ),
    skips: Kinds::FIXTURE.with(Kinds::FOREIGN),
    whole_repo: Some(check),
    fix: Some(|repo, hit| untrack(repo, &hit.path)),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    for file in repo.files() {
        if let Some(is_personal) = judge(&file.path) {
            let state = if file.tracked { "is tracked" } else { "is not ignored" };
            let what = if is_personal { "belongs to one machine" } else { "is written by an editor" };
            let message = format!("`{}` {what}, and {state}", split(&file.path).1);
            report.push(Hit::new(&RULE, "", message).in_file(&file.path).info_if(!is_personal));
        }
    }
}

/// `None` for a project's own file. Otherwise, whether it is surely personal.
fn judge(path: &str) -> Option<bool> {
    let (folder, name) = split(path);
    let is_litter =
        [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|litter| name.eq_ignore_ascii_case(litter))
            || name.ends_with('~')
            || matches!(extension(name), "swp" | "swo" | "suo" | "iws" | "sublime-workspace" | "xcuserstate");
    if is_litter {
        return Some(true);
    }
    let inside = |editor: &str| folder.split('/').any(|part| part == editor);
    if !folder.contains('.') {
        None
    } else if inside(".vs") {
        Some(true)
    } else if inside(".idea") {
        let is_personal =
            matches!(name, "workspace.xml" | "tasks.xml" | "usage.statistics.xml" | "dataSources.local.xml");
        let is_shared =
            ["codeStyles", "runConfigurations", "inspectionProfiles", "copyright"].into_iter().any(inside);
        (!is_shared && name != ".gitignore").then_some(is_personal || inside("shelf"))
    } else {
        let is_shared =
            matches!(name.split('.').next(), Some("settings" | "tasks" | "launch" | "extensions" | "mcp"));
        (inside(".vscode") && !is_shared && extension(name) != "code-snippets").then_some(false)
    }
}
