//! The values of Kubernetes Secrets, which base64 hides from people and from nobody else.

use std::borrow::Cow;
use std::ops::Range;

use lockgate_findings::Rule;
use lockgate_yaml::{Entry, Node};

use super::likeness::{is_placeholder, is_random};
use super::{Certainty, Secret, decode_base64, is_secret_name, run_start};

pub(crate) const RULE: Rule = Rule {
    advice: "Rotate the value first: base64 is not encryption. Then keep the Secret out of the repository, \
             or encrypt it with SOPS.",
    ..super::rule("kubernetes_secret", "Value of a Kubernetes Secret")
};

/// Whether the keyword is the `Secret` of `kind: Secret`, in YAML or in JSON.
pub(super) fn is_kind(text: &str, keyword: Range<usize>) -> bool {
    let is_gap = |byte| b" \t\"':".contains(&byte);
    &text[keyword.clone()] == "Secret"
        && !text[keyword.end..].starts_with(|c: char| c.is_ascii_alphanumeric())
        && text[..run_start(text, keyword.start, 16, is_gap)].ends_with("kind")
}

/// Searches the document that holds the offset `inside`, and returns where it ends.
pub(super) fn search_document(text: &str, inside: usize, found: &mut Vec<Secret>) -> usize {
    let span = document_around(text, inside);
    let document = without_template_actions(&text[span.clone()]);
    let mut pending = lockgate_yaml::parse(&document).unwrap_or_default();
    let mut budget = document.len();
    while let Some((node, left)) = pending.pop().zip(budget.checked_sub(1)) {
        budget = left;
        if node.get("kind").and_then(Node::text) == Some("Secret") {
            for (field, is_encoded) in [("data", true), ("stringData", false)] {
                let entries = node.get(field).map(Node::entries).unwrap_or_default();
                found.extend(entries.iter().filter_map(|entry| judge(text, span.start, entry, is_encoded)));
            }
        } else {
            pending
                .extend(node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)).cloned());
        }
    }
    span.end
}

/// A document ends at a separator, at a Markdown fence, or where a shell's here-document does.
fn document_around(text: &str, inside: usize) -> Range<usize> {
    let is_border = |line: &&str| {
        let bare = line.trim();
        line.starts_with("---") && !line.starts_with("----")
            || bare.starts_with("```")
            || bare == "EOF"
            || bare.contains("<<") && bare.contains("EOF")
    };
    let length = |lines: &mut dyn Iterator<Item = &str>| {
        lines.take_while(|line| !is_border(line)).map(str::len).sum::<usize>()
    };
    let before = length(&mut text[..inside].split_inclusive('\n').rev());
    inside - before..inside + length(&mut text[inside..].split_inclusive('\n'))
}

/// Blanks each `{{ … }}`, keeping every offset, so that a Helm template parses.
fn without_template_actions(document: &str) -> Cow<'_, str> {
    if !document.contains("{{") {
        return Cow::Borrowed(document);
    }
    let blank = |line: &str| match (line.find("{{"), line.rfind("}}")) {
        (Some(open), Some(close)) if open < close => {
            let filler = if line[..open].trim().is_empty() { " " } else { "x" };
            [&line[..open], &filler.repeat(close + 2 - open), &line[close + 2..]].concat()
        }
        _ => line.to_owned(),
    };
    Cow::Owned(document.split_inclusive('\n').map(blank).collect())
}

fn judge(text: &str, origin: usize, entry: &Entry, is_encoded: bool) -> Option<Secret> {
    let place = |node: &Node| origin + node.span().start..origin + node.span().end;
    let (written, span) = (entry.value.text().filter(|value| !value.is_empty())?, place(&entry.value));
    if text[span.clone()].contains("{{") {
        return None;
    }
    let bytes = if is_encoded { decode_base64(written) } else { Some(written.into()) };
    let plain = bytes.as_deref().map(String::from_utf8_lossy).unwrap_or_default();
    let (plain, name) = (plain.trim(), entry.name());
    let inner = super::search(plain, false).into_iter().max_by_key(|secret| secret.certainty);
    let (rule, certainty) = match inner {
        // What is written in clear is found where it stands.
        Some(_) if !is_encoded => return None,
        Some(inner) if inner.rule.id != super::url::CREDENTIALS.id => (inner.rule, inner.certainty),
        Some(inner) => (&RULE, inner.certainty),
        None if is_placeholder(plain) || is_placeholder(written) && written.len() < 64 => {
            (&RULE, Certainty::Private)
        }
        None if is_secret_name(name) || is_opaque(name, plain) => (&RULE, Certainty::Likely),
        None => (&RULE, Certainty::Private),
    };
    Some(Secret { name: Some(place(&entry.key)), ..Secret::new(rule, span, certainty) })
}

/// Random text or bytes, under a name that does not call it an id or a certificate.
fn is_opaque(name: &str, plain: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_public =
        ["id", ".crt", ".pub", "cert", "url", "host", "name"].iter().any(|end| lower.ends_with(end));
    let is_binary = plain.len() >= 16 && plain.contains(char::REPLACEMENT_CHARACTER);
    !is_public && (is_binary || is_random(plain) && !plain.contains(char::is_whitespace))
}
