use lockgate_common::Result;
use lockgate_common::text::shorten;
use lockgate_findings::Finding;
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text};

const MAX_REASON_CHARS: usize = 1000;

/// Ignore a finding, in this and in later checks
#[derive(clap::Args)]
#[command(add = Tool::mutating("check", "Ignore a finding").idempotent().guidance(
    "Only for a finding that is wrong or intended, never just to pass a check. findings_reopen undoes it."
))]
pub struct Args {
    /// The finding's id
    #[arg(value_parser = super::parse_id)]
    id: i64,
    /// Why it is fine
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Ignored {
    ignored: bool,
    finding: Finding,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        let reason = self.reason.as_deref().map(lockgate_gates::redact);
        let reason = reason.as_deref().map(|reason| shorten(reason, MAX_REASON_CHARS));
        store.ignore(&store.get(self.id, context.roots())?, reason.as_deref())?;
        context.ui.render(&Ignored { ignored: true, finding: store.get(self.id, None)? })?;
        Ok(Exit::Fine)
    }
}

impl Render for Ignored {
    fn text(&self, out: &mut Text) {
        out.finding_rows(std::slice::from_ref(&self.finding));
        out.next(format!("lockgate findings reopen {}", self.finding.id), "undoes this");
    }
}
