//! Edits one entry of a settings file, as splices of its text, so that the rest keeps every byte.

use std::ops::Range;

use serde_json::{Map, Value};

use super::{jsonc, toml};

pub(super) type Object = Map<String, Value>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Jsonc,
    Toml,
}

/// Why a text cannot be read or edited. It never quotes the text, which may hold credentials.
#[derive(Debug)]
pub(super) struct Fault {
    pub offset: usize,
    pub message: String,
}

impl Fault {
    pub fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

impl Format {
    /// The whole file. Whatever it has at `key` is an object.
    pub fn read(self, text: &str, key: &str) -> Result<Object, Fault> {
        match self {
            Self::Jsonc => jsonc::read(text, key),
            Self::Toml => toml::read(text, key),
        }
    }

    /// `text` with the server `name` set to `entry`, or removed.
    pub fn edit(self, text: &str, key: &str, name: &str, entry: Option<&Object>) -> Result<String, Fault> {
        let (_, rest) = take_entry(self.read(text, key)?, key, name);
        let edited = match (self, entry) {
            (Self::Jsonc, Some(entry)) => jsonc::set(text, key, name, entry)?,
            (Self::Jsonc, None) => jsonc::remove(text, key, name)?,
            (Self::Toml, Some(entry)) => toml::set(text, key, name, entry)?,
            (Self::Toml, None) => toml::remove(text, key, name)?,
        };
        // A splice is only trusted once the result has been read back.
        let expected = (entry.cloned().map(Value::Object), rest);
        match self.read(&edited, key) {
            Ok(after) if take_entry(after.clone(), key, name) == expected => Ok(edited),
            _ => Err(Fault::at(
                text.find(key).unwrap_or(0),
                format!("`{key}` is laid out in a way that cannot be edited safely"),
            )),
        }
    }
}

/// The entry and all the rest, in which no servers and an empty set of servers are the same.
fn take_entry(mut root: Object, key: &str, name: &str) -> (Option<Value>, Object) {
    let servers = root.entry(key).or_insert_with(|| Object::new().into());
    (servers.as_object_mut().and_then(|servers| servers.remove(name)), root)
}

/// Replaces ranges of `text` that do not overlap. New text takes the file's own line ends.
pub(super) fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    let is_crlf = text.find('\n').is_some_and(|end| text[..end].ends_with('\r'));
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (range, new) in edits {
        edited.push_str(&text[done..range.start.max(done)]);
        edited.push_str(&if is_crlf { new.replace('\n', "\r\n") } else { new });
        done = done.max(range.end);
    }
    edited + &text[done..]
}

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |end| end + 1)
}

/// The text followed by a line end, unless it is empty or has one.
pub(super) fn with_final_newline(text: &str) -> String {
    let missing = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    splice(text, vec![(text.len()..text.len(), missing.to_owned())])
}
