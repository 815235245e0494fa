use lockgate_cluster::block_on;
use lockgate_cluster::tilt::{self, Report, Resource};
use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::reach::Reach;
use super::verdict;
use crate::commands::Exit;
use crate::commands::paging::{FINDINGS_BYTES, fitting};
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Render, Text, redact, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start Tilt with the project's Tiltfile
    #[command(add = Tool::destructive("cluster", "Start Tilt").idempotent().guidance(
        "The owner must have trusted the Tiltfile. Tilt outlives the call; follow it with tilt_status."
    ))]
    Up(DomainArg),
    /// Stop Tilt, and leave what it deployed
    #[command(add = Tool::destructive("cluster", "Stop Tilt").idempotent().guidance("tilt_up starts it again."))]
    Down(DomainArg),
    /// Show whether Tilt runs, and the state of its resources
    #[command(add = Tool::readonly("cluster", "See how Tilt is doing").guidance("Failing ones come first."))]
    Status(DomainArg),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (Self::Up(domain) | Self::Down(domain) | Self::Status(domain)) = self;
        let reach = Reach::open(context, None, domain.domain.as_deref())?;
        let (site, caller) = (reach.require_site()?, reach.caller());
        let mut report = match self {
            Self::Up(_) => block_on(tilt::up(site, &caller, redact))?,
            Self::Down(_) => Report { ok: true, changed: tilt::stop(site)?, ..Report::default() },
            Self::Status(_) => tilt::status(site, &caller, redact)?,
        };
        if context.call.is_some() {
            report.resources.truncate(fitting(&report.resources, FINDINGS_BYTES));
        }
        context.ui.render(&report)?;
        Ok(verdict(report.ok))
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        let Some(url) = &self.url else {
            out.line(if self.changed {
                "Tilt has stopped. What it deployed stays."
            } else {
                "Tilt is not running."
            });
            return;
        };
        out.line(format!("Tilt is running at {url}")).end_line();
        let row = |resource: &Resource| {
            let style = if resource.is_failing() { style::ERROR } else { style::PLAIN };
            [
                (style::BOLD, resource.name.clone()),
                (style, format!("update: {}", resource.update)),
                (style, format!("runtime: {}", resource.runtime)),
            ]
        };
        out.table(&self.resources.iter().map(row).collect::<Vec<_>>());
        for (resource, error) in self.resources.iter().filter_map(|it| Some((it, it.error.as_ref()?))) {
            out.end_line().styled(style::ERROR, &resource.name).plain(": ").lines(error);
        }
        self.log.iter().for_each(|log| _ = out.end_line().line(format!("Its log is {}", log.display())));
    }
}
