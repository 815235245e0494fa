//! Whether a text is JSON or YAML, for configuration files and for the samples in documentation.

use jsonc_parser::ParseOptions;
use jsonc_parser::errors::ParseErrorKind;
use serde::de::IgnoredAny;

/// Why a text was not accepted. The message quotes nothing from the text.
pub struct Fault {
    pub offset: usize,
    pub message: String,
    /// The text may be sound, but it is beyond what we read.
    pub is_limit: bool,
}

impl From<lockgate_yaml::Error> for Fault {
    fn from(error: lockgate_yaml::Error) -> Self {
        Self {
            offset: error.offset,
            message: error.message,
            is_limit: error.kind == lockgate_yaml::ErrorKind::Limit,
        }
    }
}

/// From the strictest to the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Json {
    Strict,
    /// With comments and trailing commas, and with the `NaN` that Python writes.
    Commented,
    Five,
}

pub fn check_json(text: &str, dialect: Json) -> Result<(), Fault> {
    let (commented, five) = (dialect >= Json::Commented, dialect == Json::Five);
    let options = ParseOptions {
        allow_comments: commented,
        allow_trailing_commas: commented,
        allow_non_finite_numbers: commented,
        allow_missing_commas: false,
        allow_loose_object_property_names: five,
        allow_single_quoted_strings: five,
        allow_hexadecimal_numbers: five,
        allow_unary_plus_numbers: five,
        allow_bare_decimal_point_numbers: five,
        allow_extended_string_escapes: five,
    };
    let outcome = match jsonc_parser::parse_to_serde_value::<IgnoredAny>(text, &options) {
        // Serde wants every number to fit a float. The parser that builds a tree does not, but is slower.
        Err(error) if error.kind().to_string().contains("out of range") => {
            jsonc_parser::parse_to_value(text, &options).map(drop)
        }
        outcome => outcome.map(drop),
    };
    match outcome {
        Ok(()) => Ok(()),
        Err(error) => Err(Fault {
            offset: error.range().start,
            message: error.kind().to_string().to_lowercase().replace("json", "JSON"),
            is_limit: matches!(error.kind(), ParseErrorKind::NestingDepthExceeded),
        }),
    }
}

/// Whether `text` is a run of JSON values, as in a log.
pub fn is_json_stream(text: &str) -> bool {
    serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}

/// The line that holds `offset`.
pub fn line_at(text: &str, offset: usize) -> &str {
    let offset = text.floor_char_boundary(offset);
    text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or_default()
}
