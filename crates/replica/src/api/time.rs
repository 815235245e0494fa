use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A time in RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Time(#[schemars(with = "String")] Timestamp);

impl Time {
    /// In whole seconds, as Kubernetes' own times are.
    pub fn now() -> Self {
        let now = Timestamp::now();
        Self(Timestamp::from_second(now.as_second()).unwrap_or(now))
    }

    pub fn plus(self, span: Span) -> Self {
        Self(self.0.checked_add(SignedDuration::from_secs(span.0.into())).unwrap_or(Timestamp::MAX))
    }

    /// Zero once it has passed.
    pub fn left(self) -> Duration {
        self.0.duration_since(Timestamp::now()).try_into().unwrap_or_default()
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    pub fn age(self) -> Duration {
        Timestamp::now().duration_since(self.0).try_into().unwrap_or_default()
    }
}

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A length of time such as `90s`, `30m` or `1h30m`, up to a week.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub u32);

impl Span {
    pub const fn hours(hours: u32) -> Self {
        Self(hours * 3600)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "string",
            "maxLength": 21,
            "pattern": "^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$",
            "x-kubernetes-validations": [{
                "rule": "duration(self) >= duration('1s') && duration(self) <= duration('168h')",
                "message": "must be between 1s and 168h",
            }],
        })
    }
}

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = text.parse::<SignedDuration>().ok().and_then(|it| u32::try_from(it.as_secs()).ok());
        let span = seconds.map(Self).filter(|span| (Self(1)..=Self::hours(168)).contains(span));
        span.ok_or("write a time such as 90s, 30m or 2h, up to 168h")
    }
}

impl TryFrom<String> for Span {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.0 / 3600, 'h'), (self.0 / 60 % 60, 'm'), (self.0 % 60, 's')];
        let is_shown = |&(count, unit): &(u32, char)| count > 0 || self.0 == 0 && unit == 's';
        parts.into_iter().filter(is_shown).try_for_each(|(count, unit)| write!(f, "{count}{unit}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_back_as_it_is_written() {
        for seconds in (1..=Span::hours(168).0).step_by(599) {
            assert_eq!(Span(seconds).to_string().parse(), Ok(Span(seconds)));
        }
        assert_eq!("90m".parse::<Span>().unwrap().to_string(), "1h30m");
        for text in ["", "5", "0s", "-1h", "169h", "1d"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
