//! Gates that search the text of any file.

mod conflict_markers;
mod connection_strings;
mod network;
mod placeholders;
pub(super) mod secrets;
#[cfg(test)]
mod tests;

use crate::Gate;
use crate::path::FilePath;

pub(super) const GATES: &[&Gate] = &[
    &secrets::GATE,
    &connection_strings::GATE,
    &network::GATE,
    &placeholders::GATE,
    &conflict_markers::GATE,
];

/// How far along a line the gates look for context, so that a line of megabytes costs no more than a short one.
const REACH: usize = 200;

/// The part of the line that comes before `at`.
fn line_before(text: &str, at: usize) -> &str {
    let near = &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at];
    near.rsplit_once('\n').map_or(near, |(_, line)| line)
}

/// The rest of the line from `at`.
fn line_after(text: &str, at: usize) -> &str {
    text[at..text.floor_char_boundary(at + REACH)].lines().next().unwrap_or_default()
}

/// Whether a comment or a doctest has opened on the line before `at`, in any of the common syntaxes.
fn in_comment(text: &str, at: usize) -> bool {
    let before = line_before(text, at);
    ["#", "//", "*", ";", "--", "%", ">>>"].iter().any(|mark| before.trim_start().starts_with(mark))
        || [" #", "\t#", " //", "\t//", "/*", "<!--", " -- "].iter().any(|mark| before.contains(mark))
}

/// A changelog or licence: it records what was, or quotes others, so nothing in it is to be mended.
fn is_record(path: &FilePath) -> bool {
    const STARTS: [&str; 10] = [
        "changelog",
        "changes",
        "history",
        "news",
        "release-notes",
        "license",
        "licence",
        "copying",
        "notice",
        "authors",
    ];
    let is_text = path.is_prose() || !path.name().contains('.') || path.extension() == "txt";
    is_text
        && (STARTS.iter().any(|start| path.name().starts_with(start))
            || path.folders().any(|it| STARTS.contains(&it.trim_end_matches('s'))))
}
