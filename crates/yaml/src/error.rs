use std::fmt;

/// Why a text could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// What is wrong. It quotes no value from the text, which may hold secrets.
    pub message: String,
    /// In bytes from the start of the text.
    pub offset: usize,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not YAML.
    Syntax,
    /// The text may be YAML, but it nests too deeply or its aliases expand too far.
    Limit,
}

impl Error {
    pub(crate) fn at(kind: ErrorKind, message: impl Into<String>, place: &granit_parser::Marker) -> Self {
        Self {
            kind,
            message: message.into(),
            offset: place.byte_offset().unwrap_or(0),
            line: place.line(),
            column: place.col() + 1,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at line {}, column {}", self.message, self.line, self.column)
    }
}

impl std::error::Error for Error {}
