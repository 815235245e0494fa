use lockgate_common::Result;
use lockgate_mcp::{Param, Tool};

use super::{DomainArg, with_secrets};
use crate::context::Context;

/// Write the encrypted twin of each new or changed secret
#[derive(clap::Args)]
#[command(add = Tool::mutating("project", "Encrypt secrets").idempotent().guidance(
    "Use when secrets_list shows `plaintext` or `stale`. The .enc files are the ones to commit."
))]
pub struct Encrypt {
    /// Only NAME/KEY, or the secrets whose file name has each of these words
    #[arg(value_name = "WORD")]
    matching: Vec<String>,
    /// Also replace twins that were changed elsewhere
    #[arg(long, add = Param::Destructive)]
    force: bool,
    #[command(flatten)]
    domain: DomainArg,
}

/// Restore the plaintext of each encrypted secret
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Decrypt {
    /// Only NAME/KEY, or the secrets whose file name has each of these words
    #[arg(value_name = "WORD")]
    matching: Vec<String>,
    /// Also replace plaintext that differs
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    domain: DomainArg,
}

impl Encrypt {
    pub fn run(&self, context: &Context) -> Result<()> {
        context.ui.render(&with_secrets(context, &self.domain, |secrets| {
            secrets.encrypt(&self.matching, self.force)
        })?)
    }
}

impl Decrypt {
    pub fn run(&self, context: &Context) -> Result<()> {
        context.ui.render(&with_secrets(context, &self.domain, |secrets| {
            secrets.decrypt(&self.matching, self.force)
        })?)
    }
}
