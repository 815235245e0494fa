//! What a command says about itself, through `#[command(add = …)]` and `#[arg(add = …)]`.

use clap::builder::{ArgExt, CommandExt};

/// How much authority a tool needs, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Readonly,
    Mutating,
    Destructive,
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
}

impl Tool {
    pub const NEVER: Self = Self { tier: None, toolset: "", title: "", guidance: "", idempotent: false };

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
}

impl CommandExt for Tool {}

/// Limits an argument as a tool parameter. Without one, it is a parameter wherever its command is a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param {
    /// For people at the command line only.
    Never,
    /// Offered only by a server in the destructive tier.
    Destructive,
}

impl ArgExt for Param {}
