//! Checks a literal of a known format: is there a whole credential here, and is it real?

use std::ops::Range;
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use regex::bytes::{Regex, RegexBuilder};

use super::formats::FORMATS;
use super::{Certainty, Secret, around, decode_base64, is_base64, likeness, run_end, run_start};

const SHORTEST: usize = 16;
const LONGEST: usize = 8192;

pub(super) fn at(text: &str, index: usize, literal: Range<usize>) -> Option<Secret> {
    let format = &FORMATS[index];
    let (start, body) = if format.is_prefixed {
        // A literal such as `AccountKey=` names the credential and is no part of it.
        (if text[..literal.end].ends_with('=') { literal.end } else { literal.start }, literal.end)
    } else {
        let start = run_start(text, literal.start, 80, |byte| is_word(byte) || b".~-".contains(&byte));
        (start, start)
    };
    if !starts_a_word(text, start) || !could_be_random(text, body) {
        return None;
    }
    let room = &text.as_bytes()[body..text.len().min(body + LONGEST)];
    let end = body + regex(index).find(room)?.end();
    let cut_short = end < body + LONGEST && text.as_bytes().get(end).is_some_and(u8::is_ascii_alphanumeric);
    if cut_short || lies_in_base64(text, &(start..end)) || likeness::is_made_up(&text[body..end]) {
        return None;
    }
    Some(Secret::new(&format.rule, start..end, certainty(format.rule.id, text, &(start..end))))
}

/// Compiled on first need: most runs meet few of the formats.
fn regex(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
    COMPILED[index].get_or_init(|| {
        let anchored = format!("^(?:{})", FORMATS[index].pattern);
        RegexBuilder::new(&anchored).unicode(false).build().expect("a test compiles every format")
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The last letter of an escape, as in `\n` or `%3D`, is not part of a word.
fn starts_a_word(text: &str, start: usize) -> bool {
    match text.as_bytes()[..start] {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Spares compiling a pattern for every `npm_config_…` and `re_match`.
fn could_be_random(text: &str, body: usize) -> bool {
    let end = run_end(text, body, 64, |byte| is_word(byte) || b"-.~+/=:$".contains(&byte));
    end - body >= SHORTEST && !likeness::is_prose(&text[body..end])
}

/// Any short prefix turns up by chance in enough base64, after a `/` or at the start of a wrapped line.
fn lies_in_base64(text: &str, span: &Range<usize>) -> bool {
    if !text[span.clone()].bytes().take(8).all(is_base64) || text[span.clone()].contains('.') {
        return false;
    }
    let in_data = |byte| is_base64(byte) && byte != b'=';
    let before = &text[run_start(text, span.start, 40, in_data)..span.start];
    let after = &text[span.end..run_end(text, span.end, 40, in_data)];
    let line_above = || {
        let end = run_start(text, span.start, 40, |byte| byte.is_ascii_whitespace());
        end < span.start
            && end - run_start(text, end, 60, in_data) == 60
            && span.len() + before.len() + after.len() >= 60
    };
    [before, after].iter().any(|side| side.len() >= 24 && !likeness::is_prose(side)) || line_above()
}

fn certainty(rule: &str, text: &str, span: &Range<usize>) -> Certainty {
    let token = &text[span.clone()];
    let near = |reach, words: &[&str]| words.iter().any(|word| around(text, span, reach).contains(word));
    match rule {
        "github_pat_classic" | "github_oauth_token" | "github_app_token" | "npm_token"
            if !has_checksum(token) =>
        {
            Certainty::Likely
        }
        // A signed URL shows the key's id to whoever gets it.
        "aws_access_key" if near(20, &["Credential=", "AWSAccessKeyId="]) => Certainty::Minor,
        // Firebase and Maps keys ship inside every copy of an app.
        "google_api_key"
            if near(400, &["firebase", "authDomain", "current_key", "GCM_SENDER_ID", "maps.google"]) =>
        {
            Certainty::Minor
        }
        "azure_storage_key" if near(200, &["devstoreaccount1", "localhost", "127.0.0.1"]) => Certainty::Minor,
        "jwt" => jwt_certainty(token),
        "stripe_test" | "webhook_signing_secret" | "twilio_api_key" | "openshift_token" => Certainty::Likely,
        _ => Certainty::Certain,
    }
}

/// These tokens end in the CRC-32 of their body, as six base-62 digits.
fn has_checksum(token: &str) -> bool {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let (body, sum) = token.as_bytes()[4..].split_at(token.len() - 10);
    let value = |digit: &u8| DIGITS.iter().position(|known| known == digit).unwrap_or_default() as u64;
    sum.iter().fold(0, |total, digit| total * 62 + value(digit)) == u64::from(crc32fast::hash(body))
}

fn jwt_certainty(token: &str) -> Certainty {
    let payload = token.split('.').nth(1).and_then(decode_base64).unwrap_or_default();
    let claims: serde_json::Value = serde_json::from_slice(&payload).unwrap_or_default();
    let lifetime = claims["exp"].as_i64().zip(claims["iat"].as_i64().or(claims["nbf"].as_i64()));
    if claims["sub"] == "1234567890" || claims["name"] == "John Doe" {
        Certainty::Private
    } else if claims["role"] == "anon"
        || claims["iss"] == "supabase-demo"
        || claims["exp"]
            .as_u64()
            .is_some_and(|expires| UNIX_EPOCH.elapsed().is_ok_and(|now| expires < now.as_secs()))
        || lifetime.is_some_and(|(expires, issued)| expires.saturating_sub(issued) <= 3600)
    {
        Certainty::Minor
    } else {
        Certainty::Likely
    }
}
