use lockgate_cluster::block_on;
use lockgate_cluster::deploy::Options;
use lockgate_cluster::site::{Driver, Started};
use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::reach::Reach;
use super::rollout::{self, RolloutArgs};
use super::{show, verdict};
use crate::commands::Exit;
use crate::commands::paging::FINDINGS_BYTES;
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Progress, Render, Text, style};

/// Start the domain's cluster, unless it runs, and apply its bootstrap folders
#[derive(clap::Args)]
#[command(add = Tool::destructive("cluster", "Start the cluster").idempotent().guidance(
    "The cluster outlives the call. If anything is still pending, call `up` again. Next: `diff`, then `deploy`."
))]
pub struct Args {
    #[command(flatten)]
    domain: DomainArg,
    #[command(flatten)]
    rollout: RolloutArgs,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let reach = Reach::open(context, None, self.domain.domain.as_deref())?;
        let (site, builder) = (reach.require_site()?, reach.builder(self.rollout.allow_plugins));
        let mut started = {
            let bar = Progress::new("Bootstrapping");
            let progress = |_: &str, done, total| bar.set(done, total);
            let options = Options { progress: &progress, ..self.rollout.options(context, &reach) };
            block_on(site.up(&reach.caller(), &builder, &options))?
        };
        if context.call.is_some() {
            let room = FINDINGS_BYTES / started.bootstrap.len().max(1);
            started.bootstrap.iter_mut().for_each(|step| rollout::abridge(&mut step.deployed, room));
        }
        if started.bootstrap.iter().any(|step| step.deployed.pending > 0) {
            started.notes.push("The bootstrap is still pending. Call `up` again to go on with it.".into());
        }
        context.ui.render(&started)?;
        Ok(verdict(started.ok))
    }
}

impl Render for Started {
    fn text(&self, out: &mut Text) {
        let state = match (self.started, self.cluster.driver) {
            (true, _) => "started",
            (false, Driver::Existing) => "reached",
            (false, _) => "found running",
        };
        out.styled(style::GOOD, state);
        out.line(format!(" the cluster of {}, Kubernetes {}", show::name(&self.cluster), self.version));
        for step in &self.bootstrap {
            out.end_line().styled(style::BOLD, format!("bootstrap {}", step.name)).end_line();
            rollout::text(&step.deployed, out);
        }
        show::notes(out, &self.notes);
        if self.ok {
            out.next("lockgate deploy", "build the domain and apply it");
        }
    }
}
