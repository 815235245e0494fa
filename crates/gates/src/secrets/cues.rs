//! Finds the literals near which a credential may stand.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::formats::FORMATS;
use super::{assignment, private_key};

/// The automaton takes as long to build as searching this much text for one literal after another.
const WORTH_AN_AUTOMATON: usize = 96 << 10;
/// What starting such a search costs, in bytes of text.
const START_UP: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cue {
    Format(usize),
    Keyword,
    PrivateKey,
    EncodedPem,
    Url,
}

type Found = (Cue, Range<usize>);

fn literals() -> impl Iterator<Item = (&'static str, Cue)> {
    let formats = FORMATS.iter().enumerate().map(|(index, format)| (format.literals, Cue::Format(index)));
    let others = [
        (assignment::KEYWORDS, Cue::Keyword),
        (private_key::LITERALS, Cue::PrivateKey),
        (&[private_key::ENCODED_BEGIN], Cue::EncodedPem),
        (&["://"], Cue::Url),
    ];
    formats.chain(others).flat_map(|(literals, cue)| literals.iter().map(move |&literal| (literal, cue)))
}

/// In the order of their ends, the longer first. A run that searches little text builds no automaton.
pub(super) fn find(text: &str) -> impl Iterator<Item = Found> {
    static SEARCHED: AtomicUsize = AtomicUsize::new(0);
    let cost = text.len() + START_UP;
    let is_little = SEARCHED.load(Ordering::Relaxed) < WORTH_AN_AUTOMATON
        && SEARCHED.fetch_add(cost, Ordering::Relaxed) + cost < WORTH_AN_AUTOMATON;
    let (few, many) = (is_little.then(|| one_by_one(text)), (!is_little).then(|| all_at_once(text)));
    few.into_iter().flatten().chain(many.into_iter().flatten())
}

fn one_by_one(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    for (literal, cue) in literals().filter(|(literal, _)| text.contains(literal)) {
        let starts = text.match_indices(&literal[..1]).map(|(start, _)| start);
        let starts = starts.filter(|&start| text[start..].starts_with(literal));
        found.extend(starts.map(|start| (cue, start..start + literal.len())));
    }
    found.sort_by_key(|(_, span)| (span.end, span.start));
    found
}

fn all_at_once(text: &str) -> impl Iterator<Item = Found> {
    static BUILT: OnceLock<(AhoCorasick, Vec<Cue>)> = OnceLock::new();
    let (automaton, cues) = BUILT.get_or_init(|| {
        let (literals, cues): (Vec<_>, _) = literals().unzip();
        let automaton =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).prefilter(false).build(literals);
        (automaton.expect("a few hundred short literals fit"), cues)
    });
    automaton.find_overlapping_iter(text).map(|hit| (cues[hit.pattern()], hit.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_searches_find_the_same() {
        let all: Vec<&str> = literals().map(|(literal, _)| literal).collect();
        let text = [all.concat(), all.join("é"), "AKIAKIASIA".to_owned()].concat();
        assert!(one_by_one(&text).len() > 2 * all.len());
        assert_eq!(one_by_one(&text), all_at_once(&text).collect::<Vec<_>>());
    }
}
