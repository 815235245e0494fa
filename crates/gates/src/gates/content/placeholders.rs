use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use lockgate_findings::{About, Hit, Rule, Severity};

use super::{in_comment, is_record, line_after};
use crate::Gate;
use crate::config::Options;
use crate::gate::{File, FileCheck, Report};
use crate::path::{FilePath, Kinds};

const fn note(id: &'static str, title: &'static str) -> Rule {
    Rule {
        id,
        severity: Severity::Info,
        title,
        advice: "Do what the note says, or move it to the issue tracker. Then remove it.",
    }
}

const TODO: Rule = note("todo", "TODO note");
const FIXME: Rule = note("fixme", "FIXME note");
const XXX: Rule = note("xxx", "XXX note");
const HACK: Rule = note("hack", "HACK note");
const LATER: Rule = note("update_later", "Note to update later");
const FILLER: Rule = Rule { advice: "Replace it with the real text.", ..note("lorem_ipsum", "Filler text") };

pub(super) static GATE: Gate = Gate {
    about: About {
        id: "dead_placeholders",
        title: "Placeholders",
        description: "No note to self, such as a to-do with a colon or an owner after it, and no filler text is left.",
        severity: Severity::Info,
        tags: &["documentation", "quality"],
        rules: &[&TODO, &FIXME, &XXX, &HACK, &LATER, &FILLER],
    },
    options: &["disabled_patterns"],
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(reads, check)),
    ..Gate::BLANK
};

/// Listing the spellings keeps the search on SIMD, which folding case would not.
#[rustfmt::skip]
const SPELLINGS: [(&str, &Rule); 22] = [
    ("TODO", &TODO), ("todo", &TODO), ("Todo", &TODO), ("ToDo", &TODO),
    ("FIXME", &FIXME), ("fixme", &FIXME), ("Fixme", &FIXME), ("FixMe", &FIXME),
    ("XXX:", &XXX), ("xxx:", &XXX), ("XXX(", &XXX), ("HACK", &HACK), ("hack", &HACK), ("Hack", &HACK),
    ("later", &LATER), ("LATER", &LATER), ("Later", &LATER),
    ("ipsum", &FILLER), ("Ipsum", &FILLER), ("IPSUM", &FILLER),
    ("Xxx:", &XXX), ("toDo", &TODO),
];

static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let spellings = SPELLINGS.map(|(spelling, _)| spelling);
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(spellings)
        .expect("a few short literals fit")
});

fn reads(path: &FilePath) -> bool {
    let is_plan = || ["todo", "roadmap", "backlog"].iter().any(|name| path.name().starts_with(name));
    !(is_record(path) || path.is_prose() && is_plan())
}

fn check(file: &File, options: &Options, report: &mut Report) {
    let text = file.text;
    for found in SEARCH.find_iter(text) {
        let rule = SPELLINGS[found.pattern()].1;
        let start = match rule.id {
            "update_later" => after_any(text, found.start(), &["update ", "update this "]),
            "lorem_ipsum" => after_any(text, found.start(), &["lorem "]),
            _ => is_note(file, found.start(), rule.id.len()).then_some(found.start()),
        };
        let Some(start) =
            start.filter(|_| !options.disabled_patterns.iter().any(|pattern| pattern == rule.id))
        else {
            continue;
        };
        // The note is not quoted: its words may hold a secret that no detector knows.
        let hit =
            Hit::new(rule, line_after(text, start).trim_end(), format!("{} left in the file", rule.title));
        report.push(hit.at(file.site(start..found.end())));
    }
}

/// Where the phrase starts, if one of `leads` comes just before `at`.
fn after_any(text: &str, at: usize, leads: &[&str]) -> Option<usize> {
    leads.iter().find_map(|lead| {
        let start = at.checked_sub(lead.len())?;
        text.as_bytes()[start..at].eq_ignore_ascii_case(lead.as_bytes()).then_some(start)
    })
}

/// `TODO:` or `TODO(owner):`. In lower case it may be a key or a field, so it must be in a comment or in prose.
fn is_note(file: &File, start: usize, length: usize) -> bool {
    let (word, after) = (&file.text[start..start + length], line_after(file.text, start + length));
    let after =
        after.strip_prefix('(').and_then(|owner| owner.split_once(')')).map_or(after, |(_, rest)| rest);
    after.starts_with(':')
        && !after.starts_with("::")
        && !file.text[..start].ends_with(|c: char| c.is_alphanumeric() || "_.-$:".contains(c))
        && (word.bytes().all(|byte| byte.is_ascii_uppercase())
            || file.path.is_prose()
            || in_comment(file.text, start))
}
