//! The flags that every way of starting a server shares, and the tier that they come to.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args, FromArgMatches, ValueEnum};
use lockgate_common::{Error, OrFail, Result};

use crate::Tier;

const TIER_VARIABLES: [&str; 2] = ["LOCKGATE_MCP_ALLOW", "LO_MCP_ALLOW"];
const DEFAULT_TIMEOUT: u32 = 600;
const DEFAULT_MAX_CALLS: u16 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum LogLevel {
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    #[value(alias = "trace")]
    Debug,
}

impl LogLevel {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Args)]
pub struct Options {
    /// Also serve the tools that change files in the project, triage or what is disposable
    #[arg(long)]
    pub allow_mutating: bool,
    /// Serve every tool, including those that change a real cluster or lose something
    #[arg(long)]
    pub allow_destructive: bool,
    /// Also serve every tool of the `replica` toolset, and nothing else
    #[arg(long)]
    pub allow_write: bool,
    /// Serve only these toolsets, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub toolsets: Vec<String>,
    /// Put this before the name of every tool
    #[arg(long, value_name = "PREFIX")]
    pub tool_prefix: Option<String>,
    /// Let calls reach this folder as well as the project (repeatable)
    #[arg(long = "root", value_name = "DIR")]
    pub roots: Vec<PathBuf>,
    /// How much the server writes to standard error [default: warn]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    pub log_level: Option<LogLevel>,
    /// Stop a call after this many seconds [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,
    /// Run at most this many calls at once; others wait [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_calls: Option<u16>,
}

impl Options {
    /// The highest tier that a flag or a variable asks for.
    pub fn tier(&self, variable: impl Fn(&str) -> Option<OsString>) -> Result<Tier> {
        let mut tier = match (self.allow_destructive, self.allow_mutating) {
            (true, _) => Tier::Destructive,
            (_, true) => Tier::Mutating,
            _ => Tier::Readonly,
        };
        for name in TIER_VARIABLES {
            let Some(value) = variable(name).filter(|value| !value.is_empty()) else { continue };
            let value = value.to_string_lossy();
            tier = tier.max(Tier::named(&value).ok_or_else(|| {
                Error::new(format!("{name} is `{value}`, which is not a tier"))
                    .hint(format!("set {name} to readonly, mutating or destructive, or unset it"))
            })?);
        }
        Ok(tier)
    }

    pub(crate) fn timeout(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.timeout.unwrap_or(DEFAULT_TIMEOUT).into())
    }

    pub(crate) fn max_calls(&self) -> usize {
        self.max_calls.unwrap_or(DEFAULT_MAX_CALLS).into()
    }

    pub(crate) fn is_tier_variable(name: &str) -> bool {
        TIER_VARIABLES.contains(&name)
    }

    /// The words that [`Self::parse`] reads back.
    pub(crate) fn words(&self) -> Vec<String> {
        let switches = [
            ("--allow-mutating", self.allow_mutating),
            ("--allow-destructive", self.allow_destructive),
            ("--allow-write", self.allow_write),
        ];
        let mut words: Vec<String> =
            switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()).collect();
        let values = [
            ("--toolsets", (!self.toolsets.is_empty()).then(|| self.toolsets.join(","))),
            ("--tool-prefix", self.tool_prefix.clone()),
            ("--log-level", self.log_level.map(LogLevel::name)),
            ("--timeout", self.timeout.map(|seconds| seconds.to_string())),
            ("--max-calls", self.max_calls.map(|calls| calls.to_string())),
        ];
        let roots = self.roots.iter().map(|root| ("--root", Some(root.to_string_lossy().into_owned())));
        for (flag, value) in values.into_iter().chain(roots) {
            words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        words
    }

    /// `globals` are the arguments that every command takes.
    pub(crate) fn parse(words: &[String], globals: &[Arg]) -> Result<Self> {
        Self::augment_args(clap::Command::new("start").no_binary_name(true).disable_help_flag(true))
            .args(globals)
            .try_get_matches_from(words)
            .and_then(|matches| Self::from_arg_matches(&matches))
            .map_err(|error| {
                let text = error.to_string();
                text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
            })
            .or_fail(|| "the server would reject these arguments")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_survives_being_written_as_words() {
        let options = Options {
            allow_mutating: true,
            allow_destructive: true,
            allow_write: true,
            toolsets: vec!["a".into(), "b".into()],
            tool_prefix: Some("lo_".into()),
            roots: vec!["/a b".into(), "/c,d".into()],
            log_level: Some(LogLevel::Debug),
            timeout: Some(5),
            max_calls: Some(2),
        };
        assert_eq!(Options::parse(&options.words(), &[]), Ok(options));
        assert!(Options::default().words().is_empty());
    }
}
