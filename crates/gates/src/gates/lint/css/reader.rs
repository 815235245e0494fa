//! The declarations of a style sheet, each with the selectors and at-rules around it.

use std::borrow::Cow;
use std::ops::Range;

use cssparser::{ParseError, Parser, Token};

/// Just under the limit of cssparser.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Css,
    /// SCSS and Less, which add `//` comments and interpolation.
    Braces,
    /// Sass and Stylus.
    Indented,
}

/// A selector or an at-rule's prelude.
pub struct Scope<'a> {
    pub text: &'a str,
    pub start: usize,
}

pub struct Declaration<'a> {
    /// Outermost first.
    pub scopes: &'a [Scope<'a>],
    pub property: &'a str,
    /// Without `!important`.
    pub value: &'a str,
    pub span: Range<usize>,
}

pub struct TooDeep;

pub fn read(text: &str, syntax: Syntax, visit: &mut dyn FnMut(Declaration)) -> Result<(), TooDeep> {
    let text = without_comments(text, syntax);
    match syntax {
        Syntax::Indented => read_lines(&text, visit),
        _ => read_block(&mut Parser::new(&text), &mut Vec::new(), visit).map_err(|_| TooDeep),
    }
}

fn read_block<'a>(
    parser: &mut Parser<'a>,
    scopes: &mut Vec<Scope<'a>>,
    visit: &mut dyn FnMut(Declaration),
) -> Result<(), ParseError<()>> {
    loop {
        parser.skip_whitespace();
        let start = parser.position();
        let mut interpolates = false;
        let (end, stop) = loop {
            let end = parser.position();
            match parser.next_including_whitespace() {
                Ok(Token::CurlyBracketBlock) if !interpolates => break (end, Some('{')),
                Ok(Token::Semicolon) => break (end, Some(';')),
                Ok(token) => interpolates = matches!(token, Token::Delim('#' | '@')),
                // Only now has a last `(…)` been passed over.
                Err(_) => break (parser.position(), None),
            }
        };
        let statement = Scope { text: parser.slice(start..end).trim_end(), start: start.byte_index() };
        if stop == Some('{') {
            if scopes.len() == MAX_DEPTH {
                return Err(ParseError::custom(()));
            }
            scopes.push(statement);
            parser.parse_nested_block(|inner| read_block(inner, scopes, visit))?;
            scopes.pop();
        } else {
            declare(&statement, scopes, visit);
        }
        if stop.is_none() {
            return Ok(());
        }
    }
}

fn read_lines(text: &str, visit: &mut dyn FnMut(Declaration)) -> Result<(), TooDeep> {
    let (mut scopes, mut indents) = (Vec::new(), Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        let depth = indents.partition_point(|&outer| outer < indent);
        if depth == MAX_DEPTH {
            return Err(TooDeep);
        }
        scopes.truncate(depth);
        indents.truncate(depth);
        // Stylus allows braces and semicolons, also on one line.
        for part in line.split_inclusive(['{', ';', '}']) {
            let code = part.trim_end_matches(['{', ';', '}']).trim();
            let statement = Scope { text: code, start: code.as_ptr().addr() - text.as_ptr().addr() };
            declare(&statement, &scopes, visit);
            if scopes.len() == depth {
                scopes.push(statement);
                indents.push(indent);
            }
        }
    }
    Ok(())
}

fn declare(statement: &Scope, scopes: &[Scope], visit: &mut dyn FnMut(Declaration)) {
    if let Some((property, value)) = statement.text.split_once(|c: char| c == ':' || c.is_whitespace()) {
        let value = value.split('!').next().unwrap_or_default().trim().trim_start_matches(':').trim_start();
        visit(Declaration {
            scopes,
            property,
            value,
            span: statement.start..statement.start + statement.text.len(),
        });
    }
}

/// `text` with spaces for comments. cssparser knows no `//`, and an apostrophe after one would derail it.
fn without_comments(text: &str, syntax: Syntax) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let line_end = |from: usize| memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at);
    let mut code = Cow::Borrowed(text);
    let mut at = 0;
    while at < bytes.len() {
        let (end, is_comment) = match &bytes[at..] {
            [b'/', b'*', ..] => {
                (text[at + 2..].find("*/").map_or(bytes.len(), |length| at + length + 4), true)
            }
            [b'/', b'/', ..] if syntax != Syntax::Css => (line_end(at), true),
            [quote @ (b'"' | b'\''), ..] => (past(bytes, at + 1, *quote), false),
            [b'u', b'r', b'l', b'(', next, ..] if !b"\"'".contains(next) => (past(bytes, at, b')'), false),
            [b'\\', ..] => (at + 2, false),
            _ => (at + 1, false),
        };
        if is_comment {
            let blank: String =
                bytes[at..end].iter().map(|&byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            code.to_mut().replace_range(at..end, &blank);
        }
        at = end;
    }
    code
}

/// Just after the next `closer` that is not escaped, or after the line.
fn past(bytes: &[u8], mut at: usize, closer: u8) -> usize {
    while at < bytes.len() && bytes[at] != closer && bytes[at] != b'\n' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
