use lockgate_common::Result;
use lockgate_findings::Finding;
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text};

/// Stop ignoring a finding
#[derive(clap::Args)]
#[command(add = Tool::mutating("check", "Reopen a finding").idempotent().guidance(
    "Undoes findings_ignore. Next: findings_remediate."
))]
pub struct Args {
    /// The finding's id
    #[arg(value_parser = super::parse_id)]
    id: i64,
}

#[derive(Serialize)]
struct Reopened {
    reopened: bool,
    finding: Finding,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        store.reopen(&store.get(self.id, context.roots())?)?;
        context.ui.render(&Reopened { reopened: true, finding: store.get(self.id, None)? })?;
        Ok(Exit::Fine)
    }
}

impl Render for Reopened {
    fn text(&self, out: &mut Text) {
        out.line("No longer ignored:").finding_rows(std::slice::from_ref(&self.finding));
    }
}
