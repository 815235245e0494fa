use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::{Copied, LeftOut, Phase};
use lockgate_replica::client::Plan;
use serde::Serialize;

use super::list::Page;
use super::{show, with_client};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Show what a replica copies, changes and leaves out, and why
#[derive(clap::Args)]
#[command(add = Tool::readonly("replica", "Show a replica's plan").guidance("Names only, no content."))]
pub struct Args {
    /// The replica's name
    #[arg(value_parser = super::name)]
    name: String,
    #[command(flatten)]
    page: Page,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    plan: Plan,
    next_offset: Option<usize>,
    #[serde(skip)]
    approve: Option<String>,
}

/// Both lists are paged as one, what is left out first.
#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    LeftOut(LeftOut),
    Copied(Copied),
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let mut plan = with_client(context, async |client| client.plan(&self.name).await)?;
        show::clean([&mut plan.replica.message]);
        let mut entries: Vec<_> = plan.left_out.drain(..).map(Entry::LeftOut).collect();
        entries.extend(plan.copied.drain(..).map(Entry::Copied));
        let next_offset = self.page.cut(context, &mut entries);
        for entry in entries {
            match entry {
                Entry::LeftOut(entry) => plan.left_out.push(entry),
                Entry::Copied(entry) => plan.copied.push(entry),
            }
        }
        let revision =
            plan.replica.revision.as_ref().filter(|_| plan.replica.phase == Phase::AwaitingApproval);
        let approve = revision
            .map(|it| show::command(context, &format!("replica approve {} --revision {it}", self.name)));
        context.ui.render(&Shown { plan, next_offset, approve })?;
        Ok(Exit::Fine)
    }
}

impl Render for Shown {
    fn text(&self, out: &mut Text) {
        let plan = &self.plan;
        show::replica(&plan.replica, out);
        let Some((revision, captured_at)) = plan.replica.revision.as_ref().zip(plan.captured_at) else {
            return;
        };
        let copied = plan.copied.iter().map(|copied| {
            let verb = if copied.changes.is_empty() { "copied" } else { "changed" };
            let reason = Some(&copied.reason).filter(|reason| *reason != "selected");
            let notes =
                Vec::from_iter(reason.into_iter().chain(&copied.changes).map(String::as_str)).join("; ");
            [(style::GOOD, verb.to_owned()), (style::PLAIN, copied.object.to_string()), (style::DIM, notes)]
        });
        let left_out = plan.left_out.iter().map(|it| {
            [
                (style::WARNING, "left out".to_owned()),
                (style::PLAIN, it.object.to_string()),
                (style::DIM, it.reason.clone()),
            ]
        });
        out.end_line().table(&Vec::from_iter(copied.chain(left_out))).end_line().line(format!(
            "{} copied, {} left out. Revision {revision}, captured at {captured_at}.",
            plan.total_copied, plan.total_left_out
        ));
        self.approve.iter().for_each(|command| _ = out.next(command, "for an approver"));
    }
}
