use std::path::PathBuf;

use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text};

/// Delete all of a project's findings, and their triage
#[derive(clap::Args)]
#[command(add = Tool::destructive("check", "Clear a project's findings").idempotent().guidance(
    "Every ignore decision is lost for good, so use it only when asked to start afresh. Next: gates_check."
))]
pub struct Args {
    /// The project, or a file or folder in it
    project: PathBuf,
}

#[derive(Serialize)]
struct Cleared {
    deleted: usize,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        let filter = super::scope(context, &store, Some(&self.project))?;
        let deleted = store.delete(&filter)?;
        filter.project.iter().try_for_each(|project| store.forget_score(project))?;
        context.ui.render(&Cleared { deleted })?;
        Ok(Exit::Fine)
    }
}

impl Render for Cleared {
    fn text(&self, out: &mut Text) {
        out.line(format!("Deleted {}.", counted(self.deleted, "finding")));
    }
}
