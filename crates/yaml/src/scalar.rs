//! What a scalar means to kubectl, which reads YAML 1.1 through go-yaml.

use granit_parser::{ScalarStyle, Tag};

/// A scalar's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    /// Within the range of `i64` or of `u64`.
    Int(i128),
    Float(f64),
    Str(&'a str),
}

impl<'a> Scalar<'a> {
    /// The value of `text` written without quotes: `yes` is true, `0644` is 420, `1_000` is 1000.
    pub fn resolve(text: &'a str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                Self::Bool(false)
            }
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            _ => number(text).unwrap_or(Self::Str(text)),
        }
    }
}

/// Whether a scalar's type follows from its text. Otherwise it is a string, as under any custom tag.
pub(crate) fn is_resolved(style: ScalarStyle, tag: Option<&Tag>) -> bool {
    tag.map_or(style.is_plain(), |tag| matches!(tag.core_suffix(), Some("null" | "bool" | "int" | "float")))
}

fn number(text: &str) -> Option<Scalar<'static>> {
    match text.as_bytes()[0] {
        b'.' => float(text),
        b'+' | b'-' | b'0'..=b'9' if text.contains('_') => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        b'+' | b'-' | b'0'..=b'9' => integer(text).or_else(|| float(text)),
        _ => None,
    }
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    (value >= i128::from(i64::MIN)).then_some(Scalar::Int(value))
}

fn float(text: &str) -> Option<Scalar<'static>> {
    // Rust also reads `-inf` and `+nan`, and lets `1e999` overflow; to go-yaml those are strings.
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(Scalar::Float)
}
