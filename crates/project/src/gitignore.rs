//! Keeps what may hold a Secret out of git.

use std::path::Path;

use ignore::gitignore::Gitignore;
use lockgate_common::Result;

use crate::files::{Bounds, Class, file_name};

/// Adds `rules` to the ignore file, from the first one that it lacks, since their order matters.
/// Says whether it changed.
pub(crate) fn append(bounds: &Bounds, file: &Path, rules: &[&str]) -> Result<bool> {
    let mut bytes = bounds.read(file)?.unwrap_or_default();
    // Read as git reads it: rules in UTF-16 count for nothing.
    let text = String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    let lacks = |rule: &&str| !text.lines().any(|line| line.trim_end() == *rule);
    // git does not follow a link here.
    let Some(first) = rules.iter().position(|rule| lacks(rule) || file.is_symlink()) else {
        return Ok(false);
    };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !bytes.is_empty() && !bytes.ends_with(b"\n") {
        bytes.extend(ending.bytes());
    }
    bytes.extend(rules[first..].iter().flat_map(|rule| rule.bytes().chain(ending.bytes())));
    bounds.write(file, &bytes, Class::Shared).map(|()| true)
}

/// Whether a `.gitignore` in the project ignores `file`.
pub(crate) fn covers(bounds: &Bounds, file: &Path) -> bool {
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(bounds.root()));
    folders
        .map(|folder| folder.join(".gitignore"))
        .filter(|rules| rules.symlink_metadata().is_ok_and(|rules| rules.is_file()))
        .map(|rules| Gitignore::new(rules).0.matched_path_or_any_parents(file, false).map(drop))
        .find(|verdict| !verdict.is_none())
        .is_some_and(|verdict| verdict.is_ignore())
}

/// Gives `file` a rule in its own folder.
pub(crate) fn cover(bounds: &Bounds, file: &Path) -> Result<()> {
    append(bounds, &file.with_file_name(".gitignore"), &[&format!("/{}", file_name(file))]).map(drop)
}
