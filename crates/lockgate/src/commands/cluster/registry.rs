use lockgate_cluster::registry::{Registry, Report};
use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::reach::Reach;
use super::verdict;
use crate::commands::Exit;
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Render, Text, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the domain's registry
    #[command(add = Tool::mutating("cluster", "Start the local registry").idempotent().guidance(
        "It listens on loopback and outlives the call. Push images to `address`, over plain HTTP."
    ))]
    Up(DomainArg),
    /// Stop the registry, and keep its images
    #[command(add = Tool::destructive("cluster", "Stop the local registry").idempotent().guidance(
        "registry_up starts it again, at the same address if that is free."
    ))]
    Down(DomainArg),
    /// Show whether the local registry runs, and where
    #[command(add = Tool::readonly("cluster", "See the local registry").guidance("Push images to `address`."))]
    Status(DomainArg),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (Self::Up(domain) | Self::Down(domain) | Self::Status(domain)) = self;
        let reach = Reach::open(context, None, domain.domain.as_deref())?;
        let caller = reach.caller();
        let registry = Registry::of(reach.require_site()?, &caller);
        let report = match self {
            Self::Up(_) => registry.up(),
            Self::Down(_) => registry.down(),
            Self::Status(_) => registry.status(),
        }?;
        context.ui.render(&report)?;
        Ok(verdict(report.running || matches!(self, Self::Down(_))))
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        match (&self.address, self.running) {
            (Some(address), true) => out.plain("The registry is running at ").styled(style::BOLD, address),
            _ => out.plain(if self.changed {
                "The registry has stopped"
            } else {
                "The registry is not running"
            }),
        };
        out.line(".");
        if self.address.is_some() {
            out.line(format!("Its images are kept in {}", self.storage));
        }
    }
}
