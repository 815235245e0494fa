//! Tells random text from words, and from what people type when they need a stand-in.

/// For each letter from `a` to `z`, the letters that often follow it in English words and identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeilorsuy",
    "acehiklortu",
    "abdeiorsu",
    "abcdefgilmnpqrstvwxy",
    "aefilortu",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "aeosuw",
    "aeisu",
    "adefilostuy",
    "abeimopsuy",
    "acdefgiknostuvy",
    "abcdfgiklmnoprstuvwx",
    "aehiloprstu",
    "lu",
    "acdegikmnorstuvy",
    "acehiklopqstuwy",
    "acehiloprstuy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "elmnopst",
    "aeio",
];

const STAND_INS: [&str; 12] = [
    "changethis",
    "example",
    "placeholder",
    "changeme",
    "change_me",
    "change-me",
    "redacted",
    "replace",
    "sample",
    "xxxxxx",
    "dummy",
    "deadbeef",
];

/// Short enough to occur by chance in a long token, so they count only in the cases that people type.
const SHORT_STAND_INS: [&str; 16] = [
    "test", "TEST", "Test", "fake", "FAKE", "Fake", "your", "YOUR", "Your", "mock", "MOCK", "demo", "xxxx",
    "XXXX", "...", "***",
];

/// The share of neighbouring characters that read like part of a word. It is about 0.25 in random
/// letters and digits, and above 0.7 in identifiers.
fn wordiness(text: &str) -> f32 {
    let (mut pairs, mut wordy) = (0u32, 0u32);
    for pair in text.as_bytes().windows(2) {
        let &[first, second] = pair else { continue };
        if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() {
            continue;
        }
        pairs += 1;
        if first.is_ascii_alphabetic() && !(first.is_ascii_lowercase() && second.is_ascii_uppercase()) {
            let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
            wordy += u32::from(followers.as_bytes().contains(&second.to_ascii_lowercase()));
        }
    }
    if pairs == 0 { 1.0 } else { wordy as f32 / pairs as f32 }
}

/// Bits for each character.
fn entropy(text: &str) -> f32 {
    let mut counts = [0u32; 256];
    text.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
    let share = |count: u32| count as f32 / text.len() as f32;
    counts.into_iter().filter(|&count| count > 0).map(|count| -share(count) * share(count).log2()).sum()
}

/// Whether it holds `length` characters in alphabetical order, such as `abcdef` or `123456`.
fn counts_up(text: &str, length: usize) -> bool {
    text.as_bytes().chunk_by(|a, b| a.wrapping_add(1) == *b).any(|run| run.len() >= length)
}

/// Words with breaks between them. Random text that is all in one case can look pronounceable, but has
/// neither separators nor humps.
pub(super) fn is_prose(text: &str) -> bool {
    let has_lower = text.contains(|c: char| c.is_ascii_lowercase());
    (has_lower || text.contains(['_', '-'])) && wordiness(text) > 0.72
}

/// The body of a token in a known format that no provider would have issued.
pub(super) fn is_made_up(body: &str) -> bool {
    let lower = body.to_ascii_lowercase();
    entropy(body) < 2.6
        || counts_up(body, 8)
        || STAND_INS.iter().any(|word| word.len() > 5 && lower.contains(word))
}

/// A template, a reference or a stand-in where a secret would go.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && !is_random(name)
    };
    value.len() <= 2
        || ["${", "{{", "$(", "%(", "%.*s", "#{", "<%", "enc[", "enc("]
            .iter()
            .any(|mark| lower.contains(mark))
        || [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%'), ('(', ')')]
            .iter()
            .any(|&(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix(['$', '%']).is_some_and(is_variable)
        || value.bytes().all(|byte| Some(byte) == value.bytes().next())
        || STAND_INS.iter().any(|word| lower.contains(word))
        || SHORT_STAND_INS.iter().any(|word| value.contains(word))
        || is_stock_word(&lower)
}

/// `password`, `my_secret`, `db-pass123` and the like: nothing but words that name a secret or its owner.
fn is_stock_word(lower: &str) -> bool {
    const WORDS: [&str; 44] = [
        "password", "passwd", "passw0rd", "p@ssw0rd", "p@ssword", "pass", "pwd", "pw", "secret", "token",
        "key", "api", "access", "username", "user", "admin", "root", "guest", "postgres", "mysql", "redis",
        "database", "db", "my", "some", "super", "top", "here", "value", "foo", "bar", "baz", "none", "null",
        "true", "false", "default", "dev", "local", "strong", "secure", "todo", "change", "me",
    ];
    let mut rest = lower;
    loop {
        rest = rest.trim_start_matches(['_', '-', '.', '!', ' ']);
        match WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
            Some(after) => rest = after,
            None => return "1234567890".starts_with(rest.trim_end_matches('!')),
        }
    }
}

pub(super) fn is_random(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let alphanumeric = value.bytes().filter(u8::is_ascii_alphanumeric).count();
    value.len() >= 10
        && has(u8::is_ascii_alphabetic)
        && alphanumeric * 10 >= value.len() * 6
        && entropy(value) >= 2.9
        && wordiness(value) < 0.56
        && !counts_up(value, 6)
        && !has_words(value)
}

/// Whether much of it is whole words between separators, as in `prod-eu1-4f2a-signing`.
fn has_words(value: &str) -> bool {
    let is_word = |part: &&str| {
        let one_case = part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            || part.bytes().all(|byte| byte.is_ascii_uppercase());
        part.len() >= 4
            && one_case
            && !part.bytes().all(|byte| byte.is_ascii_hexdigit())
            && wordiness(part) >= 0.75
    };
    let in_words: usize = value.split(|c: char| !c.is_ascii_alphabetic()).filter(is_word).map(str::len).sum();
    in_words >= 8 && in_words * 5 >= value.len() * 2
}
