//! Keeps credentials out of what a cluster says.

use lockgate_common::{Error, text};
use serde_json::Value;

use crate::json::Fields;
use crate::object::{self, Id};

pub(crate) const MASK: &str = "[redacted]";
/// Shorter values, such as `true` or `5432`, stand in most texts by chance.
const MIN_LENGTH: usize = 6;
const MAX_MESSAGE: usize = 700;

/// Gives a text back without what looks like a credential.
pub type Redact = fn(&str) -> String;

/// Hides the values of known Secrets, and then whatever else looks like a credential.
#[derive(Clone)]
pub struct Mask {
    redact: Redact,
    redact_fields: Redact,
    /// Longest first, so that a value which holds another goes whole.
    values: Vec<String>,
}

impl Mask {
    /// Knows the Secrets among `objects`.
    pub fn new<'a>(redact: Redact, objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut values = Vec::new();
        let secrets = objects.into_iter().filter(|object| Id::of(object).builtin() == "Secret");
        for encoded in
            secrets.flat_map(|secret| secret.entries("/data")).filter_map(|(_, value)| value.as_str())
        {
            let plain =
                String::from_utf8_lossy(&object::decode(encoded).unwrap_or_default()).trim().to_owned();
            if plain.len() >= MIN_LENGTH {
                let escaped = Value::from(plain.as_str()).to_string();
                // A tail may begin in the middle of a key. Short lines of a file are its syntax.
                values.extend(
                    plain
                        .lines()
                        .map(str::trim)
                        .filter(|line| line.len() >= 3 * MIN_LENGTH)
                        .map(str::to_owned),
                );
                values.extend([escaped[1..escaped.len() - 1].to_owned(), encoded.to_owned(), plain]);
            }
        }
        values.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
        Self { redact, redact_fields: redact, values }
    }

    /// Sets the detector for [`field`](Self::field).
    pub(crate) fn for_fields(self, redact_fields: Redact) -> Self {
        Self { redact_fields, ..self }
    }

    pub fn text(&self, text: &str) -> String {
        (self.redact)(&self.without_values(text))
    }

    /// For the value of an object's field.
    pub(crate) fn field(&self, text: &str) -> String {
        (self.redact_fields)(&self.without_values(text))
    }

    fn without_values(&self, text: &str) -> String {
        let hide = |text: String, value: &String| {
            if text.contains(value) { text.replace(value, MASK) } else { text }
        };
        self.values.iter().fold(text.to_owned(), hide)
    }

    /// Cut short only once it is masked, since half a credential is not recognised.
    pub fn message(&self, message: &str) -> String {
        text::shorten(&self.text(message), MAX_MESSAGE).into_owned()
    }

    /// Only its cause is the cluster's text.
    pub fn error(&self, error: Error) -> Error {
        Error { cause: error.cause.as_deref().map(|cause| self.message(cause)), ..error }
    }
}
