//! What a command says about itself, through `#[command(add = …)]` and `#[arg(add = …)]`.

use std::fmt;

use clap::builder::{ArgExt, CommandExt};
use serde::{Deserialize, Serialize};

/// How much authority a tool needs, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Readonly,
    Mutating,
    Destructive,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Readonly, Self::Mutating, Self::Destructive];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Readonly => "readonly",
            Self::Mutating => "mutating",
            Self::Destructive => "destructive",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tier| tier.name() == name)
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A group of tools that `--toolsets` can choose.
#[derive(Debug, Clone, Copy)]
pub struct Toolset {
    pub name: &'static str,
    /// Its tools act on another system under the server's own identity, which remote callers would share.
    pub uses_identity: bool,
    /// All that its tools can change is disposable, so `--allow-write` opens them in every tier.
    pub disposable: bool,
}

/// How a command is offered to agents. Every leaf command has one, or lies below a [`Tool::NEVER`].
#[derive(Debug, Clone, Copy)]
pub struct Tool {
    /// `None` if it is a tool in no tier.
    pub tier: Option<Tier>,
    pub toolset: &'static str,
    pub title: &'static str,
    /// For a model, after the command's help line: when to use it and what to call next.
    pub guidance: &'static str,
    pub idempotent: bool,
    /// The lowest tier of server on which it may download something.
    pub online_from: Option<Tier>,
}

impl Tool {
    pub const NEVER: Self =
        Self { tier: None, toolset: "", title: "", guidance: "", idempotent: false, online_from: None };

    pub const fn readonly(toolset: &'static str, title: &'static str) -> Self {
        Self { tier: Some(Tier::Readonly), toolset, title, idempotent: true, ..Self::NEVER }
    }

    pub const fn mutating(toolset: &'static str, title: &'static str) -> Self {
        Self { tier: Some(Tier::Mutating), toolset, title, ..Self::NEVER }
    }

    pub const fn destructive(toolset: &'static str, title: &'static str) -> Self {
        Self { tier: Some(Tier::Destructive), toolset, title, ..Self::NEVER }
    }

    pub const fn guidance(self, guidance: &'static str) -> Self {
        Self { guidance, ..self }
    }

    /// A second call with the same arguments changes nothing more.
    pub const fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    pub const fn online_from(self, tier: Tier) -> Self {
        Self { online_from: Some(tier), ..self }
    }
}

impl CommandExt for Tool {}

/// Limits an argument as a tool parameter. Without one, it is a parameter wherever its command is a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param {
    /// For people at the command line only.
    Never,
    /// Offered only by a server in the destructive tier.
    Destructive,
    /// Optional at the command line, but a tool call must give it.
    Required,
}

impl ArgExt for Param {}
