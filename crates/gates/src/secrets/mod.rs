//! The secret detector. One pass finds every literal of interest, and only the text around those is examined.

mod arguments;
mod assignment;
mod cues;
mod formats;
pub(crate) mod kubernetes;
mod likeness;
mod private_key;
#[cfg(test)]
mod tests;
mod token;
pub(crate) mod url;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use base64::Engine;
use lockgate_findings::{Rule, Severity};

pub(crate) use assignment::is_secret_name;
use cues::Cue;
use formats::FORMATS;
pub(crate) use likeness::is_placeholder;

pub(crate) const MASK: &str = "[redacted]";

pub(crate) struct Secret {
    pub rule: &'static Rule,
    pub span: Range<usize>,
    /// The name that it is assigned to.
    pub name: Option<Range<usize>>,
    pub certainty: Certainty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    /// Not worth a finding, but never shown either.
    Private,
    /// Public by design, expired, or good only for local use.
    Minor,
    /// A credential in real code, and most likely made up in a test or an example.
    Likely,
    Certain,
}

impl Secret {
    fn new(rule: &'static Rule, span: Range<usize>, certainty: Certainty) -> Self {
        Self { rule, span, name: None, certainty }
    }

    /// Its value, the same however it is wrapped or indented.
    pub fn identity(&self, text: &str) -> String {
        text[self.span.clone()].split_ascii_whitespace().collect()
    }
}

const fn rule(id: &'static str, title: &'static str) -> Rule {
    let advice = "Revoke or rotate the credential first, because anyone who has seen the file may hold it. \
                  Then take it out of the file, and read it from the environment or a secret store.";
    Rule { id, severity: Severity::Error, title, advice }
}

/// Every rule that [`find`] can name, but for [`url::CREDENTIALS`], followed by `extra`.
pub(crate) const fn rules_and(
    extra: &'static Rule,
) -> [&'static Rule; FORMATS.len() + assignment::NAMED.len() + 4] {
    let mut rules = [extra; FORMATS.len() + assignment::NAMED.len() + 4];
    (rules[0], rules[1], rules[2]) = (&private_key::RULE, &assignment::GENERIC, &kubernetes::RULE);
    let mut index = 0;
    while index < FORMATS.len() + assignment::NAMED.len() {
        rules[index + 3] = match index.checked_sub(FORMATS.len()) {
            None => &FORMATS[index].rule,
            Some(named) => &assignment::NAMED[named].rule,
        };
        index += 1;
    }
    rules
}

/// The secrets in `text`, in order and with no overlap.
pub(crate) fn find(text: &str) -> Vec<Secret> {
    search(text, true)
}

/// `decodes` is off inside what was itself decoded, which bounds the work.
fn search(text: &str, decodes: bool) -> Vec<Secret> {
    let mut found = Vec::new();
    // Where the last token, key and Secret manifest ended. No stretch of text is examined twice for one.
    let (mut token_end, mut key_end, mut manifest_end) = (0, 0, 0);
    for (cue, literal) in cues::find(text) {
        match cue {
            Cue::Format(index) if literal.start >= token_end => {
                found.extend(token::at(text, index, literal).inspect(|token| token_end = token.span.end));
            }
            Cue::Keyword => {
                found.extend(assignment::at(text, literal.clone()));
                if decodes && literal.start >= manifest_end && kubernetes::is_kind(text, literal.clone()) {
                    manifest_end = kubernetes::search_document(text, literal.start, &mut found);
                }
            }
            Cue::PrivateKey if literal.start >= key_end => {
                found.extend(private_key::at(text, literal).inspect(|key| key_end = key.span.end));
            }
            Cue::EncodedPem if decodes => found.extend(private_key::encoded_at(text, literal.start)),
            Cue::Url => found.extend(url::password_at(text, literal.start)),
            _ => {}
        }
    }
    without_overlaps(found)
}

/// Of secrets that overlap, the surest names them all, and a known format beats a guess.
fn without_overlaps(mut found: Vec<Secret>) -> Vec<Secret> {
    let is_guess = |secret: &Secret| {
        [&assignment::GENERIC, &kubernetes::RULE, &url::CREDENTIALS]
            .iter()
            .position(|rule| rule.id == secret.rule.id)
    };
    let strength = |secret: &Secret| (is_guess(secret).is_none(), secret.certainty, is_guess(secret));
    found.sort_by_key(|secret| (secret.span.start, Reverse(secret.span.end)));
    found.dedup_by(|later, kept| {
        let overlaps = later.span.start < kept.span.end;
        if overlaps {
            let span = kept.span.start..kept.span.end.max(later.span.end);
            if strength(later) > strength(kept) {
                std::mem::swap(later, kept);
            }
            kept.span = span;
        }
        overlaps
    });
    found
}

/// `text`, with each credential replaced by `[redacted]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let spans: Vec<_> = find(text).into_iter().map(|secret| secret.span).collect();
    if spans.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(mask(text, 0..text.len(), &spans)) }
}

/// As [`redact`], and also without any value under a secret's name. For text that is only shown, such as logs.
pub fn redact_all(text: &str) -> String {
    mask(text, 0..text.len(), &spans_to_hide(text))
}

/// What [`find`] finds, and every value under a secret's name however weak it is. In order of their starts.
pub(crate) fn spans_to_hide(text: &str) -> Vec<Range<usize>> {
    let keywords = cues::find(text).filter(|(cue, _)| *cue == Cue::Keyword);
    let mut spans: Vec<_> =
        keywords.filter_map(|(_, literal)| assignment::any_value_at(text, literal)).collect();
    spans.extend(arguments::passwords(text).chain(find(text).into_iter().map(|secret| secret.span)));
    spans.sort_by_key(|span| span.start);
    spans
}

/// A `part` of `text`, with whatever lies in `spans` replaced.
pub(crate) fn mask(text: &str, part: Range<usize>, spans: &[Range<usize>]) -> String {
    let (mut masked, mut shown) = (String::new(), part.start);
    for span in spans.iter().filter(|span| span.start < part.end && part.start < span.end && !part.is_empty())
    {
        if span.start >= shown || masked.is_empty() {
            masked += &text[shown..span.start.max(shown)];
            masked += MASK;
        }
        shown = shown.max(span.end.min(part.end));
    }
    masked + &text[shown..part.end]
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Takes both alphabets, with or without padding and line breaks.
fn decode_base64(encoded: &str) -> Option<Vec<u8>> {
    let plain =
        encoded.replace(|c: char| c.is_whitespace() || c == '=', "").replace('-', "+").replace('_', "/");
    base64::engine::general_purpose::STANDARD_NO_PAD.decode(plain).ok()
}

/// The end of the run of at most `limit` bytes that starts at `from`.
fn run_end(text: &str, from: usize, limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes()[from..].iter().take(limit).take_while(|&&byte| belongs(byte)).count()
}

/// The start of the run of at most `limit` bytes that ends at `to`.
fn run_start(text: &str, to: usize, limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
    to - text.as_bytes()[..to].iter().rev().take(limit).take_while(|&&byte| belongs(byte)).count()
}

/// The text within `reach` bytes of `span`.
fn around<'a>(text: &'a str, span: &Range<usize>, reach: usize) -> &'a str {
    &text[text.floor_char_boundary(span.start.saturating_sub(reach))
        ..text.ceil_char_boundary(span.end + reach)]
}
