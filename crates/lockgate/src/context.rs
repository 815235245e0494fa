use std::path::PathBuf;

use lockgate_cluster::site::Identity;
use lockgate_common::{Error, Home, Result};
use lockgate_findings::Store;
use lockgate_mcp::Tier;

use crate::ui::Ui;

/// What every command is given.
pub struct Context {
    pub home: Home,
    pub ui: Ui,
    /// `--kubeconfig`, `--context` and `--namespace`.
    pub identity: Identity,
    /// `None` when a person runs the command.
    pub call: Option<ToolCall>,
}

/// What the MCP server that started this process allows.
pub struct ToolCall {
    pub tier: Tier,
    /// Canonical, with the project's first.
    pub roots: Vec<PathBuf>,
}

impl Context {
    pub fn from_env(ui: Ui, identity: Identity) -> Result<Self> {
        Ok(Self { home: Home::from_env()?, ui, identity, call: ToolCall::from_env()? })
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.home)
    }

    /// The folders to which a tool call is confined.
    pub fn roots(&self) -> Option<&[PathBuf]> {
        self.call.as_ref().map(|call| call.roots.as_slice())
    }
}

impl ToolCall {
    fn from_env() -> Result<Option<Self>> {
        let Some(tier) = std::env::var_os("LOCKGATE_TOOL_CALL") else { return Ok(None) };
        let tier = Tier::named(&tier.to_string_lossy()).ok_or_else(|| {
            Error::new("LOCKGATE_TOOL_CALL is set by hand").hint("unset it; only the MCP server sets it")
        })?;
        let roots = std::env::var_os("LOCKGATE_ROOTS").unwrap_or_default();
        Ok(Some(Self {
            tier,
            roots: std::env::split_paths(&roots).filter(|root| root.is_absolute()).collect(),
        }))
    }
}
