//! A Dockerfile's instructions, split as BuildKit splits them.

use std::ops::Range;

pub struct Instruction {
    /// In upper case.
    pub keyword: String,
    /// With continuation lines joined.
    pub arguments: String,
    /// The first line.
    pub span: Range<usize>,
}

impl Instruction {
    /// The arguments that follow flags such as `--platform=…`.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        words(&self.arguments).skip_while(|word| word.starts_with("--"))
    }
}

pub fn instructions(text: &str) -> impl Iterator<Item = Instruction> {
    let escape = escape_character(text);
    let is_code = |line: &&str| !matches!(line.trim_start().chars().next(), None | Some('#'));
    let mut lines = text.lines();
    std::iter::from_fn(move || {
        let first = lines.find(is_code)?.trim();
        let start = first.as_ptr().addr() - text.as_ptr().addr();
        let mut joined = String::new();
        let mut line = first;
        while let Some(head) = line.trim_end().strip_suffix(escape).filter(|head| !head.ends_with(escape)) {
            joined.push_str(head);
            line = lines.find(is_code).unwrap_or_default();
        }
        joined.push_str(line);
        let (keyword, arguments) = joined.split_once(char::is_whitespace).unwrap_or((&joined, ""));
        let keyword = keyword.to_ascii_uppercase();
        if matches!(keyword.as_str(), "RUN" | "COPY" | "ADD" | "ONBUILD") && arguments.contains("<<") {
            for (name, indented) in heredocs(arguments) {
                lines.find(|line| name == if indented { line.trim_start_matches('\t') } else { line });
            }
        }
        Some(Instruction {
            keyword,
            arguments: arguments.trim().to_owned(),
            span: start..start + first.len(),
        })
    })
}

/// Parser directives count only in an unbroken run at the top.
fn escape_character(text: &str) -> char {
    let is_backtick = text
        .lines()
        .map_while(|line| line.trim().strip_prefix('#')?.split_once('='))
        .map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim()))
        .take_while(|(name, _)| matches!(name.as_str(), "syntax" | "escape" | "check"))
        .any(|(name, value)| name == "escape" && value == "`");
    if is_backtick { '`' } else { '\\' }
}

/// The word that ends each here-document, and whether tabs may precede it.
fn heredocs(arguments: &str) -> Vec<(&str, bool)> {
    let mut words = words(arguments);
    let mut found = Vec::new();
    while let Some(word) = words.next() {
        let Some(rest) = word.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("<<") else {
            continue;
        };
        let (name, indented) = rest.strip_prefix('-').map_or((rest, false), |name| (name, true));
        let name = if name.is_empty() { words.next().unwrap_or_default() } else { name };
        let name = name.trim_matches(['"', '\'', '\\']);
        // Not a here-string, nor a shift in `$((1 << 2))`.
        if !name.is_empty() && !name.contains(['<', ')']) {
            found.push((name, indented));
        }
    }
    found
}

/// Splits at white space outside quotes, and keeps the quotes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut escaped) = (None, false);
    let separates = move |c: char| {
        match (std::mem::take(&mut escaped), quote, c) {
            (true, ..) => {}
            (_, None | Some('"'), '\\') => escaped = true,
            (_, None, '"' | '\'') => quote = Some(c),
            (_, None, _) => return c.is_whitespace(),
            (_, Some(open), _) => quote = quote.filter(|_| c != open),
        }
        false
    };
    text.split(separates).filter(|word| !word.is_empty())
}
