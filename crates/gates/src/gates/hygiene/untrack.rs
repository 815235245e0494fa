//! The recipe that takes a file or folder out of git and leaves it on disk.

use lockgate_findings::{Recipe, Remedy, ShellCommand, shell_word};

use super::gitignore;
use crate::repo::Repo;
use crate::tree::IgnoreRules;

pub(super) fn untrack(repo: &Repo, path: &str) -> Remedy {
    let below = repo.tree.under(path);
    let is_folder = !below.is_empty();
    if let Some(file) = re_included_by(repo, path, is_folder) {
        return Remedy::Steps(vec![
            format!("`{file}` keeps it with a `!` rule. If it is there on purpose, ignore this finding."),
            format!("If not, remove that rule, ignore `{path}`, and run `{}`.", remove_command(path)),
        ]);
    }
    let mut recipe = Recipe::default();
    if !IgnoreRules::parse(&repo.tree.bytes(".gitignore").unwrap_or_default()).ignores(path, is_folder) {
        match gitignore::append(repo, &pattern(path, is_folder)) {
            Some(edit) => recipe.file_edits.push(edit),
            None => return Remedy::Steps(vec![gitignore::UNUSABLE.to_owned()]),
        }
    }
    if repo.tree.find(path).into_iter().chain(below).any(|file| file.tracked) {
        let note = "Takes it out of the index and leaves it on disk.".to_owned();
        recipe.commands.push(ShellCommand { run: remove_command(path), note });
        recipe.caveats.push("Once this is committed, pulling it deletes other people's copies.".to_owned());
    }
    Remedy::Recipe(recipe)
}

pub(super) fn remove_command(path: &str) -> String {
    format!("git --literal-pathspecs rm -r --cached --force --quiet -- {}", shell_word(path))
}

/// A deeper `.gitignore` overrules whatever is added to the root's.
fn re_included_by(repo: &Repo, path: &str, is_folder: bool) -> Option<String> {
    path.match_indices('/').find_map(|(end, _)| {
        let file = format!("{}/.gitignore", &path[..end]);
        IgnoreRules::parse(&repo.tree.bytes(&file)?).keeps(&path[end + 1..], is_folder).then_some(file)
    })
}

/// A `.gitignore` line that matches just this path.
fn pattern(path: &str, is_folder: bool) -> String {
    let mut pattern = String::from("/");
    for c in path.chars() {
        match c {
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', c]),
            // No escape can hold a line end.
            '\n' | '\r' => pattern.push('?'),
            _ => pattern.push(c),
        }
    }
    pattern + if is_folder { "/" } else { "" }
}
