use std::ops::Range;

use lockgate_findings::{Hit, Rule, Severity};
use pulldown_cmark::{Event, Parser, Tag};

use super::line_after;
use crate::Gate;
use crate::config::Options;
use crate::gate::{File, FileCheck, Report};
use crate::gates::about_one;
use crate::path::Kinds;

const RULE: Rule = Rule {
    id: "merge_conflict_markers",
    severity: Severity::Error,
    title: "Unresolved merge conflict",
    advice: "Decide what each conflict in the file should say, keep that, and remove the marker lines.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Conflict markers",
        &["git-hygiene"],
        "No file holds the markers of a merge conflict. Those that a document shows in a code block do not count.",
    ),
    each_file: Some(FileCheck::new(|_| true, check).streaming()),
    ..Gate::BLANK
};

const MARKERS: [&str; 3] = ["<<<<<<<", ">>>>>>>", "|||||||"];

fn check(file: &File, _: &Options, report: &mut Report) {
    let text = file.text;
    let found = MARKERS.iter().flat_map(|marker| memchr::memmem::find_iter(text.as_bytes(), marker));
    let mut starts: Vec<usize> = found.filter(|&start| is_marker(text, start)).collect();
    if starts.is_empty() {
        return;
    }
    let shown = code_blocks(file);
    starts.retain(|start| {
        shown
            .get(shown.partition_point(|block| block.end <= *start))
            .is_none_or(|block| !block.contains(start))
    });
    starts.sort_unstable();
    let (mut opening, mut reported) = (None, false);
    for start in starts {
        // One finding for each file, but a directive covers only the conflict that it stands beside.
        let is_closing = !text[start..].starts_with('<') && opening.is_some();
        if !is_closing && !reported {
            let site = file.site(start..start + 7);
            reported = site.directives.is_empty();
            let hit = Hit::new(&RULE, "", "a merge left its conflict markers here").at(site);
            report.push(hit.info_if(is_test_input(file, start)));
        }
        opening = (!text[start..].starts_with('>')).then_some(start);
    }
}

/// Git writes a label after each marker. Without one, only a `<` line counts: the others also quote and draw.
fn is_marker(text: &str, start: usize) -> bool {
    if start > 0 && text.as_bytes()[start - 1] != b'\n' {
        return false;
    }
    let (marker, rest) = line_after(text, start).split_at(7);
    let label = rest.trim();
    let is_ref = !label.is_empty()
        && !label.contains(['<', '>', '|'])
        && (label.split(' ').count() <= 2 || label.ends_with(')'));
    (rest.is_empty() || rest.starts_with(' '))
        && (marker.starts_with('<') && !label.contains(['<', '>']) || is_ref)
}

/// In order.
fn code_blocks(file: &File) -> Vec<Range<usize>> {
    match file.path.extension() {
        "md" | "mdx" | "markdown" => Parser::new(file.text)
            .into_offset_iter()
            .filter_map(|(event, span)| matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(span))
            .collect(),
        "adoc" | "asciidoc" => {
            let fences: Vec<usize> = file.text.match_indices("\n----").map(|(at, _)| at).collect();
            fences.chunks_exact(2).map(|pair| pair[0]..pair[1]).collect()
        }
        _ => Vec::new(),
    }
}

/// A conflict that a test keeps on purpose: in a file of test data, or in a string of many lines.
fn is_test_input(file: &File, start: usize) -> bool {
    let in_string = || ["`", "\"\"\""].iter().any(|quote| file.text[..start].matches(quote).count() % 2 == 1);
    let is_data = file.path.folders().any(|folder| folder.contains("fixture") || folder == "testdata")
        || matches!(file.path.extension(), "snap" | "golden");
    file.path.full.contains("conflict") && file.path.is(Kinds::FIXTURE)
        || is_data
        || file.path.is(Kinds::FIXTURE) && in_string()
}
