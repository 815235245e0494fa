//! Credentials with no shape of their own, known by the name that they are assigned to.

use std::ops::Range;

use lockgate_findings::Rule;

use super::likeness::{is_made_up, is_placeholder, is_random};
use super::{Certainty, Secret, around, is_base64, rule, run_end, run_start};

pub(super) const GENERIC: Rule = rule("high_entropy_assignment", "Hard-coded secret");

#[rustfmt::skip]
pub(super) const KEYWORDS: &[&str] = &[
    "key", "Key", "KEY", "pass", "Pass", "PASS", "pwd", "Pwd", "PWD", "secret", "Secret", "SECRET",
    "token", "Token", "TOKEN", "credential", "Credential", "CREDENTIAL", "auth", "Auth", "AUTH",
];

/// A provider's credential that has only a length and an alphabet.
pub(super) struct Named {
    pub rule: Rule,
    /// The name holds one of these, in lower case and with no separators.
    marks: &'static [&'static str],
    length: usize,
    alphabet: fn(u8) -> bool,
}

const fn named(
    id: &'static str,
    title: &'static str,
    marks: &'static [&'static str],
    length: usize,
    alphabet: fn(u8) -> bool,
) -> Named {
    Named { rule: rule(id, title), marks, length, alphabet }
}

pub(super) const NAMED: &[Named] = &[
    named("aws_secret_key", "AWS secret access key", &["awssecret", "secretaccesskey"], 40, is_base64),
    named("datadog_key", "Datadog API key", &["datadog", "ddapikey"], 32, |byte| byte.is_ascii_hexdigit()),
    named("twilio_auth_token", "Twilio auth token", &["twilio"], 32, |byte| byte.is_ascii_hexdigit()),
    named("hetzner_token", "Hetzner Cloud token", &["hcloud", "hetzner"], 64, |byte| {
        byte.is_ascii_alphanumeric()
    }),
];

const SHORTEST: usize = 12;
const LONGEST: usize = 256;
const QUOTES: &[u8] = b"\"'`";

pub(super) fn at(text: &str, keyword: Range<usize>) -> Option<Secret> {
    let name_end = run_end(text, keyword.end, 32, is_name);
    let value = value_at(text, after_operator(text, keyword.start, name_end)?)?;
    let name = name_start(text, keyword.start)..name_end;
    let (name_text, value_text) = (&text[name.clone()], &text[value.clone()]);
    if !is_secret_name(name_text) {
        return None;
    }
    let bare_name = words(name_text).concat();
    let fits = |named: &&Named| {
        value.len() == named.length
            && value_text.bytes().all(named.alphabet)
            && named.marks.iter().any(|mark| bare_name.contains(mark))
    };
    let (rule, certainty) = match NAMED.iter().find(fits) {
        Some(named) if is_random(value_text) && !is_made_up(value_text) => (&named.rule, Certainty::Certain),
        _ if is_placeholder(value_text) || is_reference(value_text) || !is_random(value_text) => return None,
        _ if is_public(text, &value) || is_digest(&bare_name, value_text) => (&GENERIC, Certainty::Minor),
        _ => (&GENERIC, Certainty::Likely),
    };
    Some(Secret { name: Some(name), ..Secret::new(rule, value, certainty) })
}

/// The rest of the line after a secret's name is given a value, whatever that looks like.
pub(super) fn any_value_at(text: &str, keyword: Range<usize>) -> Option<Range<usize>> {
    let name_end = run_end(text, keyword.end, 32, is_name);
    let start = after_operator(text, keyword.start, name_end)?;
    let end = text.floor_char_boundary(run_end(text, start, LONGEST, |byte| !b"\r\n".contains(&byte)));
    // As in `ENABLE_AUTH=true`.
    let is_switch =
        matches!(text[start..end.max(start)].trim_matches(['"', '\'', ',', ' ']), "" | "true" | "false");
    (!is_switch && is_secret_name(&text[name_start(text, keyword.start)..name_end])).then_some(start..end)
}

fn name_start(text: &str, in_name: usize) -> usize {
    run_start(text, in_name, 64, |byte| is_name(byte) || byte == b'.')
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn skip(text: &str, from: usize, bytes: &[u8]) -> usize {
    run_end(text, from, 64, |byte| bytes.contains(&byte))
}

/// Where the value starts, if the name that ends at `name_end` is given one.
fn after_operator(text: &str, in_name: usize, name_end: usize) -> Option<usize> {
    let closed = skip(text, name_end, b"\"'`\\]");
    let operator = skip(text, closed, b" \t");
    let lead = || text[..run_start(text, in_name, 64, is_name)].trim_end_matches(['"', '\'']);
    let end = match text.as_bytes()[operator..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => operator + 2,
        [b'=', ..] => operator + 1,
        [b':', ..] => after_type(text, operator + 1).unwrap_or(operator + 1),
        // `<password>…` and `define("PASSWORD", "…")`
        [b'>', ..] if lead().ends_with('<') => operator + 1,
        [b',', ..] if closed > name_end && lead().ends_with('(') => operator + 1,
        _ if lead().ends_with("ENV ") => operator,
        // `name: PASSWORD`, and then `value: …`
        _ => match text[skip(text, closed, b" \t\r\n,\"")..].strip_prefix("value") {
            Some(rest) => text.len() - rest.trim_start_matches(['"', ' ']).strip_prefix([':', '='])?.len(),
            None => after_type(text, closed).filter(|_| operator > closed)?,
        },
    };
    Some(skip(text, end, b" \t"))
}

/// Past the `=` of `: &str =` or ` string =`.
fn after_type(text: &str, from: usize) -> Option<usize> {
    let start = skip(text, from, b" &");
    let end =
        start + ["string", "String", "str"].into_iter().find(|name| text[start..].starts_with(name))?.len();
    let equals = skip(text, end, b" ");
    text[equals..].starts_with('=').then_some(equals + 1)
}

fn value_at(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let opening = from + usize::from(matches!(bytes[from..], [b'\\' | b'b' | b'r', b'"' | b'\'', ..]));
    let quote = bytes.get(opening).copied().filter(|byte| QUOTES.contains(byte));
    let start = if quote.is_some() { opening + 1 } else { from };
    let start = start
        + ["Bearer ", "Basic ", "Token "]
            .iter()
            .find(|word| text[start..].starts_with(**word))
            .map_or(0, |word| word.len());
    let end = run_end(text, start, LONGEST + 1, |byte| match quote {
        Some(quote) => byte.is_ascii_graphic() && byte != quote && byte != b'\\',
        None => byte.is_ascii_alphanumeric() || b"+/=_.~!@#%^*$-".contains(&byte),
    });
    let is_whole = match (quote, &bytes[end..]) {
        (Some(quote), [next, ..] | [b'\\', next, ..]) if *next == quote => true,
        (Some(quote), [b'\\', next, ..]) => *next == quote,
        (Some(_), _) => false,
        (None, rest) => !matches!(rest, [b'(' | b'[' | b'{' | b':' | b'?', ..]),
    };
    (is_whole && (SHORTEST..=LONGEST).contains(&(end - start))).then_some(start..end)
}

/// The words of `snake_case`, `camelCase` and the like, in lower case and without digits.
fn words(name: &str) -> Vec<String> {
    let same_word = |a: &u8, b: &u8| !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
    let parts =
        name.split(|c: char| !c.is_ascii_alphabetic()).flat_map(|part| part.as_bytes().chunk_by(same_word));
    parts.map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
}

/// Whether a value of this name would be a credential, and not its id, its path or its hash.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const QUALIFIERS: [&str; 10] =
        ["prod", "production", "staging", "dev", "live", "value", "base", "b", "hex", "v"];
    const OF_KEYS: [&str; 16] = [
        "api",
        "access",
        "secret",
        "private",
        "auth",
        "encryption",
        "signing",
        "master",
        "app",
        "license",
        "service",
        "admin",
        "session",
        "subscription",
        "shared",
        "hmac",
    ];
    const HARMLESS: [&str; 24] = [
        "public",
        "publishable",
        "page",
        "next",
        "continuation",
        "sync",
        "csrf",
        "xsrf",
        "cancel",
        "idempotency",
        "verification",
        "hashed",
        "hash",
        "encrypted",
        "example",
        "sample",
        "fake",
        "mock",
        "dummy",
        "test",
        "invalid",
        "expected",
        "publickeytoken",
        "site",
    ];
    let words = words(name);
    let mut from_last = words.iter().rev().map(String::as_str).skip_while(|word| QUALIFIERS.contains(word));
    let names_a_secret = match (from_last.next().unwrap_or_default(), from_last.next()) {
        ("key", before) => before.is_some_and(|before| OF_KEYS.contains(&before)),
        ("pass" | "pwd" | "passphrase" | "auth" | "authorization" | "credential" | "credentials", _) => true,
        (last, _) => {
            ["password", "passwd", "secret", "token"].iter().any(|end| last.ends_with(end))
                || last.strip_suffix("key").is_some_and(|head| OF_KEYS.iter().any(|end| head.ends_with(end)))
        }
    };
    names_a_secret && !words.iter().any(|word| HARMLESS.contains(&word.as_str()))
}

/// Where a secret is kept, its hash, a public id or a range, and not the secret.
fn is_reference(value: &str) -> bool {
    const STARTS: [&str; 18] = [
        "arn:", "vault:", "sha1", "sha256", "sha512", "pbkdf2", "$2", "$5$", "$6$", "$1$", "$y$", "$argon",
        "$apr1$", "./", "~/", "pk_", "phc_", "pk.",
    ];
    let is_address = value.starts_with("0x") && value.len() == 42;
    let names_a_variable = (value.contains(['.', '_']) || value.starts_with('!'))
        && !value.contains(|c: char| c.is_ascii_digit())
        && is_secret_name(value);
    is_address
        || names_a_variable
        || value.contains("://")
        || value.contains("..")
        || STARTS.iter().any(|start| value.starts_with(start))
}

/// What a database holds in place of a password.
fn is_digest(bare_name: &str, value: &str) -> bool {
    bare_name.ends_with("password")
        && matches!(value.len(), 64 | 128)
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Search and analytics keys are sent to every visitor of a site.
fn is_public(text: &str, value: &Range<usize>) -> bool {
    let near = around(text, value, 200).to_ascii_lowercase();
    ["algolia", "docsearch", "indexname", "cf-beacon", "img.shields.io", "badge"]
        .iter()
        .any(|word| near.contains(word))
}
