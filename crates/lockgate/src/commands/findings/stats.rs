use std::path::PathBuf;

use lockgate_common::Result;
use lockgate_findings::{Count, Stats, Status};
use lockgate_mcp::Tool;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Count findings by severity, status, gate, file, tag and day
#[derive(clap::Args)]
#[command(add = Tool::readonly("check", "Count findings").guidance(
    "Use it for an overview when there are many. Next: findings_list with a gate or severity."
))]
pub struct Args {
    /// The project, or a file or folder in it
    #[arg(long)]
    project: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        context.ui.render(&store.stats(&super::scope(context, &store, self.project.as_deref())?)?)?;
        Ok(Exit::Fine)
    }
}

impl Render for Stats {
    fn text(&self, out: &mut Text) {
        let [open, ignored, resolved] = Status::ALL.map(|status| self.by_status[status.as_str()]);
        out.plain(format!("{open} open (")).severity_counts(self.by_severity);
        out.line(format!("), {ignored} ignored, {resolved} resolved"));
        let days: Vec<Count> =
            self.last_7_days.iter().map(|day| Count { key: day.date.clone(), count: day.count }).collect();
        let sections = [
            ("Open, by gate", &self.by_gate),
            ("Open, by tag", &self.by_tag),
            ("Files with the most", &self.top_files),
            ("First seen, by day (UTC)", &days),
        ];
        for (heading, counts) in sections.into_iter().filter(|(_, counts)| !counts.is_empty()) {
            out.end_line().styled(style::BOLD, heading).end_line();
            counts.iter().for_each(|Count { key, count }| _ = out.line(format!("{count:>7}  {key}")));
        }
    }
}
