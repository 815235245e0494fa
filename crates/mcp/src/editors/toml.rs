//! TOML. toml_edit supplies the spans, but would print the file with other line ends.

use std::ops::Range;

use serde::Serialize;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, InlineTable, Item, Key};

use super::format::{Fault, Object, line_start, splice, with_final_newline};

fn fault(span: Option<Range<usize>>, message: impl Into<String>) -> Fault {
    Fault::at(span.map_or(0, |span| span.start), message)
}

fn parse(text: &str) -> Result<Document<&str>, Fault> {
    Document::parse(text).map_err(|error| fault(error.span(), error.message()))
}

pub(super) fn read(text: &str, key: &str) -> Result<Object, Fault> {
    if let Some(servers) = parse(text)?.get(key).filter(|servers| !servers.is_table_like()) {
        return Err(fault(servers.span(), format!("`{key}` must be a table")));
    }
    toml_edit::de::from_str(text).map_err(|error| fault(error.span(), error.message()))
}

pub(super) fn set(text: &str, key: &str, name: &str, entry: &Object) -> Result<String, Fault> {
    let text = remove(text, key, name)?;
    let name = Key::new(name);
    // A table written with braces is closed: no header can add to it.
    if let Some(servers) = parse(&text)?.get(key).and_then(Item::as_inline_table) {
        let at = servers.span().map_or(0, |span| span.start + 1);
        let comma = if servers.is_empty() { "" } else { "," };
        return Ok(splice(&text, vec![(at..at, format!(" {name} = {}{comma}", inline(entry)?))]));
    }
    let mut table = format!("{}[{key}.{name}]\n", if text.is_empty() { "" } else { "\n" });
    for (field, value) in entry {
        table.push_str(&format!("{} = {}\n", Key::new(field), inline(value)?));
    }
    let text = with_final_newline(&text);
    Ok(splice(&text, vec![(text.len()..text.len(), table)]))
}

fn inline(value: &impl Serialize) -> Result<toml_edit::Value, Fault> {
    value.serialize(ValueSerializer::new()).map_err(|error| fault(None, error.to_string()))
}

pub(super) fn remove(text: &str, key: &str, name: &str) -> Result<String, Fault> {
    let document = parse(text)?;
    let mut ranges = Vec::new();
    match document.get(key) {
        Some(Item::Table(servers)) => {
            servers.get(name).into_iter().for_each(|entry| lines_of(text, entry, &mut ranges));
        }
        Some(Item::Value(toml_edit::Value::InlineTable(servers))) => {
            ranges.extend(inline_member(text, servers, name))
        }
        _ => {}
    }
    Ok(splice(text, ranges.into_iter().map(|range| (range, String::new())).collect()))
}

/// The lines that define `item`, wherever in the file they are, and a blank line before each header.
fn lines_of(text: &str, item: &Item, ranges: &mut Vec<Range<usize>>) {
    let whole_lines = |span: Range<usize>| {
        line_start(text, span.start)..text[span.end..].find('\n').map_or(text.len(), |end| span.end + end + 1)
    };
    let tables = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        Item::Value(_) | Item::None => return ranges.extend(item.span().map(whole_lines)),
    };
    for table in tables {
        if let Some(span) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
            let header = whole_lines(span.start..span.start);
            let previous = line_start(text, header.start.saturating_sub(1));
            let is_blank = text[previous..header.start].trim().is_empty();
            ranges.push(if is_blank { previous..header.end } else { header });
        }
        table.iter().for_each(|(_, child)| lines_of(text, child, ranges));
    }
}

fn inline_member(text: &str, table: &InlineTable, name: &str) -> Option<Range<usize>> {
    let (key, value) = table.get_key_value(name)?;
    let before = text[..key.span()?.start].trim_end_matches([' ', '\t']);
    let end = value.span()?.end;
    Some(match text[end..].trim_start().strip_prefix(',') {
        Some(rest) => before.len()..text.len() - rest.len(),
        None => before.trim_end_matches(',').len()..end,
    })
}
