use std::path::PathBuf;

use lockgate_common::{Error, OrFail, Result, fs};
use lockgate_findings::{Sort, html};
use lockgate_mcp::Tool;
use serde_json::json;

use crate::catalog;
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::Format;

/// Print the findings as one self-contained HTML page
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Args {
    /// The project, or a file or folder in it
    #[arg(long)]
    project: Option<PathBuf>,
    /// Show it in the browser instead
    #[arg(long)]
    open: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (store, ui) = (context.store()?, context.ui);
        let filter = super::scope(context, &store, self.project.as_deref())?;
        let report = html::Report {
            project: filter.project.as_ref().map(|project| project.project()),
            stats: &store.stats(&filter)?,
            scores: &store.scores(filter.project.as_ref())?,
            findings: &store.list(&filter, Sort::Severity, 0, None)?.findings,
            advice: catalog::advice,
        };
        let page = report.page();
        match (self.open.then(|| show(context, &page)).transpose()?, ui.format) {
            (Some(path), Format::Json) => ui.json(&json!({"path": path})),
            (Some(path), _) => ui.text(|out| _ = out.line(format!("Opened {path}"))),
            (None, Format::Json) => ui.json(&json!({"html": page})),
            (None, _) => ui.bytes(page.as_bytes()),
        }?;
        Ok(Exit::Fine)
    }
}

/// Returns where the page is kept.
fn show(context: &Context, page: &str) -> Result<String> {
    let path = context.home.file("report.html")?;
    let name = path.display().to_string();
    fs::write_private(&path, page.as_bytes()).or_fail(|| format!("cannot write {name}"))?;
    open::that_detached(&path).map_err(|cause| {
        Error::new("cannot start a browser").cause(cause).hint(format!("open {name} yourself"))
    })?;
    Ok(name)
}
