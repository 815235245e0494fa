//! `lockgate: ignore RULE[,RULE] reason: TEXT`, in a comment.
//!
//! After code, it covers its own line. On a line of its own, it covers the next line.

use lockgate_common::text::shorten;
use serde::{Deserialize, Serialize};

const MARKERS: [&str; 2] = ["lockgate", "l0git"];
const OPENERS: [&str; 9] = ["<!--", "/*", "//", "--", "#", ";", "%", "*", ".."];
const CLOSERS: [&str; 2] = ["-->", "*/"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    /// Rule ids, gate ids or `*`.
    pub names: Vec<String>,
    pub reason: Option<String>,
}

impl Directive {
    pub fn names(&self, gate: &str, rule: &str) -> bool {
        self.names.iter().any(|name| name == "*" || name == gate || name == rule)
    }
}

/// Which line a directive covers.
enum Reach {
    Own,
    Next,
    /// Formatters put a blank line after an HTML comment in Markdown.
    NextFilled,
}

/// Every directive of `text`, with the index of the line that it covers, in order.
pub(crate) fn find_all(text: &str) -> Vec<(usize, Directive)> {
    let mut found = Vec::new();
    if marker_ends(text).next().is_none() {
        return found;
    }
    let mut waiting: Vec<(Reach, Directive)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        match parse(line) {
            None if line.trim().is_empty() => {
                waiting.retain(|(reach, _)| matches!(reach, Reach::NextFilled));
                continue;
            }
            None => {}
            Some((Reach::Own, directive)) => found.push((index, directive)),
            Some(above) => {
                waiting.push(above);
                continue;
            }
        }
        found.extend(waiting.drain(..).map(|(_, directive)| (index, directive)));
    }
    found
}

/// For each `lockgate:` or `l0git:`, in any letter case, where it starts and where its colon is.
fn marker_ends(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b':', bytes).filter_map(move |colon| {
        MARKERS.iter().find_map(|marker| {
            let start = colon.checked_sub(marker.len())?;
            bytes[start..colon].eq_ignore_ascii_case(marker.as_bytes()).then_some((start, colon))
        })
    })
}

fn parse(line: &str) -> Option<(Reach, Directive)> {
    marker_ends(line).find_map(|(start, colon)| {
        let before = line[..start].trim_end();
        let opener = OPENERS.into_iter().find(|opener| before.ends_with(opener))?;
        let body = strip_word(line[colon + 1..].trim_start(), "ignore ")?;
        let (body, after) = CLOSERS.iter().find_map(|closer| body.split_once(closer)).unwrap_or((body, ""));
        let (names, reason) = match body.to_ascii_lowercase().find("reason:") {
            Some(at) => (&body[..at], body[at + "reason:".len()..].trim()),
            None => (body, ""),
        };
        let names = names.split([',', ' ', '\t']).filter(|name| !name.is_empty());
        let directive = Directive {
            names: names.map(str::to_ascii_lowercase).collect(),
            reason: (!reason.is_empty()).then(|| shorten(reason, 2000).into_owned()),
        };
        let is_comment_mark = |c: char| c.is_whitespace() || "<!-/*#;%.{}".contains(c);
        let reach = match before.chars().chain(after.chars()).all(is_comment_mark) {
            false => Reach::Own,
            true if opener == "<!--" => Reach::NextFilled,
            true => Reach::Next,
        };
        Some((reach, directive))
    })
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(word.len())?;
    head.eq_ignore_ascii_case(word).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covered(text: &str) -> Vec<usize> {
        find_all(text).into_iter().map(|(line, _)| line + 1).collect()
    }

    #[test]
    fn covers_only_what_it_stands_beside() {
        assert_eq!(covered("a # lockgate: ignore x\nb\n"), [1]);
        assert_eq!(covered("// l0git: ignore x\na\nb\n"), [2]);
        assert_eq!(covered("# lockgate: ignore x\n# lockgate: ignore y\na\n"), [3, 3]);
        assert_eq!(covered("<!-- lockgate: ignore x --> <img>\nb\n"), [1]);
        assert_eq!(covered("{/* lockgate: ignore x */}\nb\n"), [2]);
    }

    #[test]
    fn a_blank_line_cancels_it_except_in_markup() {
        assert_eq!(covered("# lockgate: ignore x\n\na\n"), [0; 0]);
        assert_eq!(covered("<!-- lockgate: ignore x -->\r\n\r\na\r\n"), [3]);
    }

    #[test]
    fn prose_is_not_a_directive() {
        assert_eq!(covered("write lockgate: ignore x above it\na\n"), [0; 0]);
    }

    #[test]
    fn reads_names_and_reason_in_any_case() {
        let found = find_all("/* Lockgate: Ignore A, b Reason: on purpose */\r\nx");
        let expected = Directive { names: vec!["a".into(), "b".into()], reason: Some("on purpose".into()) };
        assert_eq!(found, [(1, expected)]);
    }
}
