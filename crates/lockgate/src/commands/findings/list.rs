use std::collections::BTreeSet;
use std::path::PathBuf;

use lockgate_common::text::counted;
use lockgate_common::{Error, Result};
use lockgate_findings::{Filter, Page, Severity, Sort, Status};
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::catalog;
use crate::commands::{Exit, paging};
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// List recorded findings
#[derive(clap::Args)]
#[command(add = Tool::readonly("check", "List findings").guidance(
    "Reads what earlier checks recorded, and runs no gate. While next_offset is not null, pass it as offset. \
     Next: findings_remediate."
))]
pub struct Args {
    /// The project, or a file or folder in it
    #[arg(long)]
    project: Option<PathBuf>,
    /// Only findings in this state
    #[arg(long, default_value = "open", ignore_case = true, value_parser = ["open", "ignored", "resolved", "all"])]
    status: String,
    /// Only findings of this severity
    #[arg(long, ignore_case = true, value_parser = Severity::ALL.map(Severity::as_str))]
    severity: Option<String>,
    /// Only findings of this gate
    #[arg(long, value_name = "GATE_ID")]
    gate: Option<String>,
    /// Only findings with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Text to find in the title, message, path, gate or rule
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// The order; by time, the newest come first
    #[arg(long, default_value = "severity", ignore_case = true)]
    sort: Order,
    /// List at most this many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Skip this many
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Severity,
    Updated,
    Created,
    Gate,
    File,
}

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    page: Page,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let store = context.store()?;
        let tags: BTreeSet<&str> = catalog::all().flat_map(|about| about.tags.iter().copied()).collect();
        let filter = Filter {
            status: Status::parse(&self.status),
            severity: self.severity.as_deref().and_then(Severity::parse),
            gate: known("gate", self.gate.as_deref(), catalog::all().map(|about| about.id))?,
            tag: known("tag", self.tag.as_deref(), tags.iter().copied())?,
            query: self.query.clone(),
            ..super::scope(context, &store, self.project.as_deref())?
        };
        let sort = match self.sort {
            Order::Severity => Sort::Severity,
            Order::Updated => Sort::Updated,
            Order::Created => Sort::Created,
            Order::Gate => Sort::Gate,
            Order::File => Sort::File,
        };
        let limits =
            [self.limit.map(|limit| limit as usize), context.call.as_ref().map(|_| paging::MOST_FINDINGS)];
        let mut page = store.list(&filter, sort, self.offset, limits.into_iter().flatten().min())?;
        if context.call.is_some() {
            page.findings.truncate(paging::fitting(&page.findings, paging::FINDINGS_BYTES));
            page.next_offset =
                Some(self.offset.saturating_add(page.findings.len())).filter(|&next| next < page.total);
        }
        let next = page.next_offset.map(|offset| format!("for the rest, repeat this with offset {offset}"));
        context
            .ui
            .for_ci(&page.findings, &[])
            .unwrap_or_else(|| context.ui.render(&Listing { page, next }))?;
        Ok(Exit::Fine)
    }
}

/// A misspelt filter must not look like a clean project.
fn known<'a>(
    what: &str,
    given: Option<&str>,
    all: impl Iterator<Item = &'a str> + Clone,
) -> Result<Option<String>> {
    let find = |given| {
        all.clone()
            .find(|it| it.eq_ignore_ascii_case(given))
            .ok_or_else(|| Error::unknown(what, given, all.clone()))
    };
    Ok(given.map(find).transpose()?.map(str::to_owned))
}

impl Render for Listing {
    fn text(&self, out: &mut Text) {
        let Page { total, findings, next_offset } = &self.page;
        for of_project in findings.chunk_by(|a, b| a.project == b.project) {
            out.styled(style::BOLD, &of_project[0].project).end_line().finding_rows(of_project).end_line();
        }
        let shown = if findings.len() < *total { format!("{} of ", findings.len()) } else { String::new() };
        out.line(format!("{shown}{}", counted(*total, "finding")));
        if let Some(offset) = next_offset {
            out.next(format!("--offset {offset}"), "continues the list");
        } else if let Some(open) = findings.iter().find(|finding| finding.status == Status::Open) {
            out.next(format!("lockgate fix {}", open.id), "shows how to mend the first");
        }
    }
}
