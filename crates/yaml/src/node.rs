//! The tree, and the ways through it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::Scalar;

/// A scalar, sequence or mapping. Clones share their children.
///
/// A method that asks for another kind of node than this one answers `None` or an empty slice.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub(crate) span: Range<usize>,
    pub(crate) content: Content<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum Content<'a> {
    Scalar { text: Cow<'a, str>, resolved: bool },
    Sequence(Arc<[Node<'a>]>),
    Mapping(Arc<[Entry<'a>]>),
}

/// A key and its value. One that a merge key (`<<`) brought in has the spans of where it was written.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl Entry<'_> {
    /// The key's text; empty if the key is a collection.
    pub fn name(&self) -> &str {
        self.key.text().unwrap_or_default()
    }
}

impl<'a> Node<'a> {
    /// Where the node stands in the text, in bytes, quotes included. For an alias, that is the
    /// `*name`, while its children lie at the anchor. A sequence that is not indented under its key
    /// begins after its first dash.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The first byte of [`span`](Self::span).
    pub fn offset(&self) -> usize {
        self.span.start
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.content, Content::Mapping(_))
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.content, Content::Sequence(_))
    }

    pub fn is_null(&self) -> bool {
        self.scalar() == Some(Scalar::Null)
    }

    /// A sequence's items.
    pub fn items(&self) -> &[Node<'a>] {
        match &self.content {
            Content::Sequence(items) => items,
            _ => &[],
        }
    }

    /// A mapping's entries: its own in order, then those merged in. No key occurs twice; of a key
    /// that was written twice, the last counts.
    pub fn entries(&self) -> &[Entry<'a>] {
        match &self.content {
            Content::Mapping(entries) => entries,
            _ => &[],
        }
    }

    /// The entry whose key has the text `key`.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries().iter().find(|entry| entry.key.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value under a chain of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node<'a>> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Any scalar's text, with quotes and escapes undone but no type given: `0644` stays `0644`.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A scalar's value as kubectl reads it.
    pub fn scalar(&self) -> Option<Scalar<'_>> {
        match &self.content {
            Content::Scalar { text, resolved: true } => Some(Scalar::resolve(text)),
            Content::Scalar { text, resolved: false } => Some(Scalar::Str(text)),
            _ => None,
        }
    }

    /// The value, if it is a string. See [`text`](Self::text) for scalars of any type.
    pub fn as_str(&self) -> Option<&str> {
        match self.scalar()? {
            Scalar::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.scalar()? {
            Scalar::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self.scalar()? {
            Scalar::Int(value) => value.try_into().ok(),
            Scalar::Float(value) => whole(value),
            _ => None,
        }
    }

    /// The JSON that kubectl would send. Infinity and NaN, which JSON lacks, stay text.
    pub fn to_json(&self) -> Value {
        match self.scalar() {
            Some(Scalar::Null) => Value::Null,
            Some(Scalar::Bool(value)) => value.into(),
            Some(Scalar::Int(value)) => serde_json::Number::from_i128(value).into(),
            Some(Scalar::Float(value)) if value.is_finite() => whole(value).map_or(value.into(), Value::from),
            Some(Scalar::Float(_) | Scalar::Str(_)) => self.text().into(),
            None if self.is_sequence() => self.items().iter().map(Node::to_json).collect(),
            None => {
                self.entries().iter().map(|entry| (entry.key.to_json_key(), entry.value.to_json())).collect()
            }
        }
    }

    fn to_json_key(&self) -> String {
        match self.to_json() {
            Value::String(key) => key,
            // Quoting keys within keys would double the backslashes at each level.
            Value::Array(_) | Value::Object(_) => format!("<collection at byte {}>", self.offset()),
            scalar => scalar.to_string(),
        }
    }
}

/// Go writes a float without a fraction as an integer, so `replicas: 2.0` is 2 to the API server.
fn whole(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < i64::MAX as f64).then_some(value as i64)
}
