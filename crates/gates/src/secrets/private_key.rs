//! Private keys in PEM, OpenPGP and PuTTY form. A header with no key under it is only code that reads keys.

use std::ops::Range;

use lockgate_findings::Rule;

use super::likeness::is_prose;
use super::{Certainty, Secret, decode_base64, is_base64, rule, run_end, run_start};

pub(super) const RULE: Rule = rule("private_key_header", "Private key");
pub(super) const LITERALS: &[&str] = &["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: "];
/// `-----BEGIN` in base64, as a kubeconfig holds it.
pub(super) const ENCODED_BEGIN: &str = "LS0tLS1CRUdJTi";

const LONGEST: usize = 24 << 10;
/// An Ed25519 key in PKCS #8 has 64 characters.
const SHORTEST_BODY: usize = 60;

pub(super) fn at(text: &str, literal: Range<usize>) -> Option<Secret> {
    let label = run_start(text, literal.start, 32, |byte| {
        byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
    });
    let start = match text[label..].starts_with("BEGIN ") {
        true => run_start(text, label, 5, |byte| byte == b'-'),
        false if text[literal.clone()].starts_with("Private-Lines") => literal.start,
        false => return None,
    };
    let (mut at, mut end, mut body) = (literal.end, literal.end, 0);
    // Between its lines stand quotes, escapes and indentation, and before the first a few headers.
    while at < text.len().min(literal.end + LONGEST) && at - end < if body == 0 { 200 } else { 80 } {
        if text.as_bytes()[at..].starts_with(b"-----") {
            break;
        }
        let run = at..run_end(text, at, LONGEST, is_base64);
        let is_last_line =
            body > 0 && text.as_bytes()[run.end..].iter().take(64).filter(|&&byte| byte == b'-').count() >= 5;
        if !run.is_empty() && (is_last_line || run.len() >= 32 && !is_prose(&text[run.clone()])) {
            (end, body) = (run.end, body + run.len());
        }
        at = run.end.max(at + 1);
    }
    let is_elided = text[literal.end..text.floor_char_boundary(at)].contains("...");
    let certainty = if is_elided { Certainty::Private } else { Certainty::Likely };
    (body >= SHORTEST_BODY).then(|| Secret::new(&RULE, start..end, certainty))
}

pub(super) fn encoded_at(text: &str, start: usize) -> Option<Secret> {
    if run_start(text, start, 1, |byte| byte.is_ascii_alphanumeric()) < start {
        return None;
    }
    let span = start..run_end(text, start, LONGEST, is_base64);
    let decoded = decode_base64(&text[span.clone()])?;
    let key = super::search(&String::from_utf8_lossy(&decoded), false)
        .into_iter()
        .find(|it| it.rule.id == RULE.id)?;
    Some(Secret::new(&RULE, span, key.certainty))
}
