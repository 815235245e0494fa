use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use lockgate_common::Result;
use lockgate_common::text::{counted, shorten};
use lockgate_mcp::{Call, CallLog, History, Outcome};
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

const MAX_DETAIL_CHARS: usize = 160;

/// Show the calls that agents made, and those that were refused
#[derive(clap::Args)]
pub struct Args {
    /// Show at most this many, the latest ones
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only calls that were refused
    #[arg(long)]
    refused: bool,
}

#[derive(Serialize)]
struct Report {
    file: PathBuf,
    total: usize,
    /// Oldest first.
    calls: Vec<Call>,
    unreadable_lines: usize,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let log = CallLog::new(&context.home);
        let History { mut calls, unreadable } = log.read()?;
        calls.retain(|call| self.tool.as_ref().is_none_or(|tool| *tool == call.tool));
        calls.retain(|call| !self.refused || call.outcome == Outcome::Refused);
        let total = calls.len();
        calls.drain(..total.saturating_sub(self.limit));
        context.ui.render(&Report { file: log.path(), total, calls, unreadable_lines: unreadable })?;
        Ok(Exit::Fine)
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        let zone = TimeZone::system();
        for of_project in self.calls.chunk_by(|a, b| a.project == b.project) {
            let rows: Vec<_> = of_project.iter().map(|call| row(call, &zone)).collect();
            out.styled(style::BOLD, &of_project[0].project).end_line().table(&rows).end_line();
        }
        let shown = if self.calls.len() < self.total {
            format!("the last {} of ", self.calls.len())
        } else {
            String::new()
        };
        out.line(format!("{shown}{} in {}", counted(self.total, "call"), self.file.display()));
        if self.unreadable_lines > 0 {
            out.line(format!(
                "Not shown: {}, damaged or of a later version.",
                counted(self.unreadable_lines, "line")
            ));
        }
    }
}

fn row(call: &Call, zone: &TimeZone) -> [(anstyle::Style, String); 7] {
    let time = Timestamp::from_millisecond(call.time.try_into().unwrap_or_default()).unwrap_or_default();
    let code = call.exit_code.unwrap_or_default();
    let outcome = match call.outcome {
        Outcome::Ran => (if code < 2 { style::PLAIN } else { style::WARNING }, format!("exit {code}")),
        Outcome::Unfinished => (style::WARNING, "unfinished".to_owned()),
        Outcome::Refused => (style::ERROR, "refused".to_owned()),
        Outcome::Cancelled => (style::WARNING, "cancelled".to_owned()),
        Outcome::TimedOut => (style::WARNING, "timed out".to_owned()),
    };
    let arguments = call.arguments.to_string();
    let reason = call.reason.as_ref().map(|reason| format!("  {reason}")).unwrap_or_default();
    [
        (style::DIM, time.to_zoned_datetime(zone.clone()).strftime("%F %T").to_string()),
        (style::PLAIN, call.client.clone()),
        (style::PLAIN, call.tier.to_string()),
        (style::BOLD, call.tool.clone()),
        outcome,
        (style::DIM, call.exit_code.map(|_| format!("{} ms", call.duration_ms)).unwrap_or_default()),
        (style::PLAIN, format!("{}{reason}", shorten(&arguments, MAX_DETAIL_CHARS))),
    ]
}
