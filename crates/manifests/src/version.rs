use std::fmt;
use std::str::FromStr;

use lockgate_common::Error;

/// A minor release of Kubernetes 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(crate) u32);

impl Version {
    /// The release whose API server wrote the schema table. It is the target when none is named.
    pub const DEFAULT: Self = Self(34);
    /// The last release whose fields and checks are known.
    pub const NEWEST: Self = Self(37);
}

impl FromStr for Version {
    type Err = Error;

    /// Takes `1.34`, `v1.34.3` and a node image's tag with its digest.
    fn from_str(text: &str) -> Result<Self, Error> {
        let mut numbers = text.trim().trim_start_matches(['v', 'V']).split(['.', '@', '-', '+']);
        match (numbers.next(), numbers.next().map(str::parse)) {
            (Some("1"), Some(Ok(minor))) => Ok(Self(minor)),
            _ => Err(Error::new(format!("`{text}` is not a Kubernetes version")).hint("write it as `1.34`")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
