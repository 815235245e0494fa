use lockgate_common::Result;
use lockgate_findings::Filter;
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text};

/// Delete a finding and its triage
#[derive(clap::Args)]
#[command(add = Tool::destructive("check", "Delete a finding").guidance(
    "It mends nothing: the next check records it again, as open. To silence it, use findings_ignore."
))]
pub struct Args {
    /// The finding's id
    #[arg(value_parser = super::parse_id)]
    id: i64,
}

#[derive(Serialize)]
struct Deleted {
    deleted: bool,
    id: i64,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        let id = store.get(self.id, context.roots())?.id;
        let deleted = store.delete(&Filter { id: Some(id), ..Filter::default() })? > 0;
        context.ui.render(&Deleted { deleted, id })?;
        Ok(Exit::Fine)
    }
}

impl Render for Deleted {
    fn text(&self, out: &mut Text) {
        out.line(format!(
            "Deleted finding {}. If its cause is still there, the next check records it again.",
            self.id
        ));
    }
}
