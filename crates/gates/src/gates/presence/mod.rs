//! Gates that ask whether a project has something that most projects need.

mod branch_protection;
mod ci;
mod documents;
mod node_version;
mod templates;
mod test_suite;
#[cfg(test)]
mod tests;

use lockgate_findings::{EditOp, FileEdit, Hit, Recipe, Remedy, Rule};

use crate::Gate;
use crate::gate::Report;
use crate::repo::{Repo, Target};
use crate::tree::Entry;

pub(super) const GATES: &[&Gate] = &[
    &documents::README,
    &documents::LICENSE,
    &documents::CONTRIBUTING,
    &documents::SECURITY,
    &documents::CHANGELOG,
    &documents::CODE_OF_CONDUCT,
    &documents::CODEOWNERS,
    &templates::PULL_REQUEST,
    &templates::ISSUE,
    &ci::GATE,
    &branch_protection::GATE,
    &test_suite::GATE,
    &node_version::GATE,
];

/// Where forges look for a project's documents.
const HOMES: [&str; 5] = ["", ".github", "docs", ".gitlab", ".gitea"];

/// The names directly in `folder`, of files and of folders, in lower case.
fn names_in(repo: &Repo, folder: &str) -> Vec<String> {
    let (mut names, mut rest) = (Vec::new(), repo.tree.under(folder));
    let skipped = if folder.is_empty() { 0 } else { folder.len() + 1 };
    while let Some(Entry { path, .. }) = rest.first() {
        let (name, count) = match path[skipped..].split_once('/') {
            Some((name, _)) => (name, repo.tree.under(&path[..skipped + name.len()]).len()),
            None => (&path[skipped..], 1),
        };
        names.push(name.to_ascii_lowercase());
        rest = &rest[count..];
    }
    names
}

/// Whether one of `folders` holds something named like one of `stems`: `LICENSE`, `license.md` or `LICENSE-MIT`.
fn has_named(repo: &Repo, folders: &[&str], stems: &[&str]) -> bool {
    let is_like = |name: &str, stem: &str| {
        let is_code =
            matches!(crate::path::extension(name), "go" | "rs" | "py" | "js" | "ts" | "c" | "h" | "sh");
        !is_code
            && name
                .replace('-', "_")
                .strip_prefix(stem)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '_']))
    };
    let mut names = folders.iter().flat_map(|folder| names_in(repo, folder));
    names.any(|name| stems.iter().any(|stem| is_like(&name, stem)))
}

fn require(present: bool, rule: &'static Rule, message: &str, report: &mut Report) {
    if !present {
        report.push(Hit::new(rule, "", message));
    }
}

/// A recipe that writes a new file, unless something that the gates cannot see is in its way.
pub(super) fn create(repo: &Repo, path: &str, content: &str) -> Remedy {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let is_blocked = repo.tree.root.join(path).symlink_metadata().is_ok()
        || folders.any(|folder| matches!(repo.target(folder), Target::File | Target::Unknown))
        || repo.tree.would_ignore(path);
    if is_blocked {
        return Remedy::Steps(vec![format!(
            "`{path}` is ignored by git, or something else is in its place. Mend that first."
        )]);
    }
    let edit =
        FileEdit { path: path.to_owned(), op: EditOp::Create, content: content.to_owned(), line: None };
    Remedy::Recipe(Recipe { file_edits: vec![edit], ..Recipe::default() })
}
