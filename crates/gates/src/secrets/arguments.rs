//! Passwords that programs take by position, with no `name=value` to know them by.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// In each branch, the group is the password.
static PLACES: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"("[^"\r\n]+"|'[^'\r\n]+'|[!-,.-~][!-~]*)"#;
    let branches = [
        format!(r"--[a-z-]*(?:password|passwd|secret|token|api-key)\ +{value}"),
        format!(r"\b(?:requirepass|masterauth)[=\ ]+{value}"),
        format!(r"\b(?:mysql|mariadb)[a-z-]*\ (?:[\ -~]*?\ )??-p{value}"),
        format!(r"\b(?:redis|valkey)-cli\ (?:[\ -~]*?\ )??-a\ +{value}"),
        format!(r"\bcurl\ (?:[\ -~]*?\ )??(?:-u|--user)\ +[!-9;-~]+:{value}"),
        // The data source names of Go's MySQL driver.
        r"\w:([!-9;-~]+)@(?:tcp|unix)\(".to_owned(),
    ];
    Regex::new(&format!("(?-u){}", branches.join("|"))).expect("a valid pattern")
});

pub(super) fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    PLACES
        .captures_iter(text.as_bytes())
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}
