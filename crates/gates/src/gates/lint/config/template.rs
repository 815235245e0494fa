//! Tells a broken file from a template, which is not meant to parse until it is rendered.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::gate::File;
use crate::gates::lint::syntax::{Fault, line_at};
use crate::gates::lint::{contains_any, listed};

/// The YAML with a plain word for each `{{ value }}`. None if it has conditions or loops, with which
/// anything might be valid.
pub fn blank_expressions<'a>(file: &File<'a>) -> Option<Cow<'a, str>> {
    let text = file.text;
    let is_chart =
        text.contains("{{") && file.path.folders().any(|folder| listed("templates template", folder));
    if is_chart || has_control_flow(text) {
        return None;
    }
    let mut blanked = Cow::Borrowed(text);
    let mut from = 0;
    while let Some(start) = text[from..].find("{{").map(|at| from + at) {
        let Some(length) = text[start..].find("}}") else { break };
        from = start + length + 2;
        // `${{ … }}` is an expression that CI systems evaluate after they have parsed the file.
        if !text[..start].ends_with('$') {
            blanked.to_mut().replace_range(start..from, &"x".repeat(from - start));
        }
    }
    Some(blanked)
}

fn has_control_flow(text: &str) -> bool {
    const OPENERS: [&str; 10] = ["{{", "{%", "{#", "<%", "<#", "<?", "[%", "%{", "#@", "#if"];
    contains_any(text, &["{{-", "{{ if ", "{{if ", "{{ range ", "{{#", "{% if", "{%-", "{% for"])
        || text.lines().any(|line| OPENERS.iter().any(|opener| line.trim_start().starts_with(opener)))
}

/// Whether a JSON or TOML file fails because it is a template.
pub fn explains(text: &str, fault: &Fault) -> bool {
    let before = text[..text.floor_char_boundary(fault.offset)].trim_end_matches(['{', ' ']);
    let from_fault = line_at(&text[before.len()..], 0).trim_start();
    !fault.is_limit
        && (has_control_flow(text)
            || is_placeholder(from_fault)
            || contains_any(from_fault, &["{{", "<%"]) && !from_fault.starts_with('"'))
}

/// Whether a YAML file fails at a placeholder, or on the line after one that stands alone.
pub fn has_placeholder_near(text: &str, fault: &Fault) -> bool {
    let (before, after) = text.split_at(text.floor_char_boundary(fault.offset));
    let token = before.trim_end_matches(|c: char| !c.is_whitespace() && !"[,".contains(c)).len();
    let lines =
        before.lines().rev().filter(|line| !line.trim().is_empty()).take(2).chain(after.lines().take(1));
    let mut places = lines.map(str::trim_start).chain([&text[token..]]);
    !fault.is_limit
        && (places.any(is_placeholder) || contains_any(line_at(text, fault.offset), &["<%", "%YAML:"]))
}

/// `$NAME`, `${name}`, `$(name)`, `@name@`, `%name%`, `%(name)s`, `%s`, `<name>`, `__NAME__` or `#{name}`.
fn is_placeholder(text: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(\$[{(]?[A-Za-z_]|@@?[\w.{}-]+@|%%?[\w.]+%|%[({]|%[sdv]\b|<[A-Za-z][\w .-]*>|__\w+__|#\{\w|\{\w+\})";
        Regex::new(pattern).expect("a valid pattern")
    });
    PLACEHOLDER.is_match(super::super::head(text))
}
