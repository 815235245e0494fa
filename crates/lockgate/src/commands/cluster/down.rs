//! `down` and `destroy`.

use std::io::IsTerminal;

use lockgate_cluster::site::{Driver, Site, Stopped, Summary};
use lockgate_common::{Error, Result};
use lockgate_mcp::{Param, Tool};

use super::reach::Reach;
use super::show;
use crate::commands::Exit;
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Format, style};

/// Stop the domain's local cluster, and keep its data
#[derive(clap::Args)]
#[command(add = Tool::destructive("cluster", "Stop the cluster").idempotent().guidance(
    "`up` starts it again. A cluster that Lockgate did not create is left as it is."
))]
pub struct Down {
    #[command(flatten)]
    domain: DomainArg,
}

/// Remove the domain's local cluster, with all that is in it
#[derive(clap::Args)]
#[command(add = Tool::destructive("cluster", "Remove the cluster").idempotent().guidance(
    "It cannot be undone, and needs `force`. A cluster that Lockgate did not create is left as it is."
))]
pub struct Destroy {
    #[command(flatten)]
    domain: DomainArg,
    /// Do not ask first
    #[arg(long, add = Param::Destructive)]
    force: bool,
}

impl Down {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let reach = Reach::open(context, None, self.domain.domain.as_deref())?;
        let stopped = reach.require_site()?.down(&reach.caller())?;
        report(context, &stopped, ["stopped", "Its data is kept.", "is not running"])?;
        Ok(Exit::Fine)
    }
}

impl Destroy {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let reach = Reach::open(context, None, self.domain.domain.as_deref())?;
        let site = reach.require_site()?;
        if site.has_own_cluster() && !self.force && !agrees(context, site)? {
            let kept = Stopped { cluster: Summary::of(site), changed: false };
            report(context, &kept, ["", "", "was kept"])?;
            return Ok(Exit::Negative);
        }
        report(
            context,
            &site.destroy(&reach.caller())?,
            ["destroyed", "Its data is gone.", "does not exist"],
        )?;
        Ok(Exit::Fine)
    }
}

fn agrees(context: &Context, site: &Site) -> Result<bool> {
    let name = site.cluster_name();
    if context.call.is_some() || !std::io::stdin().is_terminal() {
        return Err(Error::new(format!("the cluster of domain `{name}` was not destroyed"))
            .cause("that loses all that is in it, and there is no terminal at which to ask")
            .hint("add --force, or run `lockgate down` to keep the data"));
    }
    context.ui.confirm(&format!("Destroy the cluster of domain `{name}` and all that is in it?"))
}

fn report(context: &Context, stopped: &Stopped, [done, data, unchanged]: [&str; 3]) -> Result<()> {
    if context.ui.format == Format::Json {
        return context.ui.json(stopped);
    }
    let name = show::name(&stopped.cluster);
    context.ui.text(|out| {
        match (stopped.changed, stopped.cluster.driver) {
            (true, _) => out.styled(style::GOOD, done).line(format!(" the cluster of {name}. {data}")),
            (false, Driver::Existing) => {
                out.line(format!("Lockgate did not create the cluster of {name}, and leaves it as it is."))
            }
            (false, _) => out.line(format!("The cluster of {name} {unchanged}.")),
        };
    })
}
