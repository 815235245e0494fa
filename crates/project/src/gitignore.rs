//! Keeps what may hold a Secret out of git.

use std::path::Path;

use ignore::gitignore::Gitignore;
use lockgate_common::{Result, text};

use crate::files::{Bounds, file_name};

/// Adds `rules` to the ignore file, from the first one that it lacks, since their order matters.
/// Says whether it changed.
pub(crate) fn append(bounds: &Bounds, file: &Path, rules: &[&str]) -> Result<bool> {
    let mut text = text::decode(&bounds.read(file)?.unwrap_or_default()).into_owned();
    let Some(first) = rules.iter().position(|rule| !text.lines().any(|line| line.trim_end() == *rule)) else {
        return Ok(false);
    };
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(ending);
    }
    text.extend(rules[first..].iter().flat_map(|rule| [*rule, ending]));
    bounds.write_shared(file, text.as_bytes()).map(|()| true)
}

/// Gives `file` a rule in its own folder, unless a `.gitignore` covers it already.
pub(crate) fn cover(bounds: &Bounds, file: &Path) -> Result<()> {
    for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(bounds.root())) {
        let rules = folder.join(".gitignore");
        // git does not follow a link here either.
        if rules.symlink_metadata().is_ok_and(|rules| rules.is_file()) {
            match Gitignore::new(rules).0.matched_path_or_any_parents(file, false) {
                ignore::Match::Ignore(_) => return Ok(()),
                ignore::Match::Whitelist(_) => break,
                ignore::Match::None => {}
            }
        }
    }
    append(bounds, &file.with_file_name(".gitignore"), &[&format!("/{}", file_name(file))]).map(drop)
}
