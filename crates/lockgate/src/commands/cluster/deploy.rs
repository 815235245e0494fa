use std::path::PathBuf;

use lockgate_cluster::deploy::{Deployed, Options, deploy};
use lockgate_cluster::site::{Purpose, Summary};
use lockgate_cluster::{Selector, block_on};
use lockgate_common::Result;
use lockgate_mcp::Tool;
use serde::Serialize;

use super::reach::Reach;
use super::rollout::{self, RolloutArgs};
use super::{show, verdict};
use crate::commands::Exit;
use crate::commands::paging::FINDINGS_BYTES;
use crate::commands::project::workspace::{DomainArg, values_files};
use crate::context::Context;
use crate::ui::{Progress, Render, Text, style};

/// Build, apply to the cluster in dependency order, and wait until it is ready
#[derive(clap::Args)]
#[command(add = Tool::destructive("cluster", "Deploy").idempotent().guidance(
    "Call `diff` first and pass its `plan`. It returns within 45 s: if `pending` is not 0, do as `next` says. \
     The counts cover every object; `objects` lists the most notable."
))]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Refuse if the build or the live objects have changed since the diff that gave this digest
    #[arg(long, value_name = "DIGEST")]
    plan: Option<String>,
    /// Delete what this domain deployed before and no longer builds
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    rollout: RolloutArgs,
}

// What `diff` and `deploy` are about.
#[derive(clap::Args)]
pub struct Subject {
    /// A kustomization, chart, manifest or folder [default: the active domain]
    path: Option<PathBuf>,
    #[command(flatten)]
    domain: DomainArg,
    /// Only objects with these labels, such as app=web
    #[arg(long, short = 'l')]
    selector: Option<String>,
    /// A values file for a chart (repeatable)
    #[arg(long, short = 'f', value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A chart's release name [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
}

impl Subject {
    pub fn reach<'a>(&self, context: &'a Context) -> Result<Reach<'a>> {
        let mut reach = Reach::open(context, self.path.as_deref(), self.domain.domain.as_deref())?;
        reach.chart = (values_files(&self.values)?, self.release.clone());
        Ok(reach)
    }

    pub fn selector(&self) -> Result<Selector> {
        Ok(self.selector.as_deref().map(str::parse).transpose()?.unwrap_or_default())
    }

    /// The same subject, as words for a shell.
    pub fn words(&self, context: &Context) -> Vec<String> {
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("--domain", self.domain.domain.clone()),
            ("-l", self.selector.clone()),
            ("--release", self.release.clone()),
            ("--kubeconfig", text(&context.identity.kubeconfig)),
            ("--context", context.identity.context.clone()),
            ("-n", context.identity.namespace.clone()),
        ];
        let values = self.values.iter().map(|file| ("-f", Some(file.display().to_string())));
        let given = values.chain(flags).filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        text(&self.path).into_iter().chain(given.flatten()).collect()
    }
}

#[derive(Serialize)]
struct Report {
    cluster: Summary,
    #[serde(flatten)]
    deployed: Deployed,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<&'static str>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (selector, mut reach) = (self.subject.selector()?, self.subject.reach(context)?);
        let connection = reach.connect(Purpose::Write)?;
        reach.workspace = reach.workspace.unconfined();
        let build = reach.build(&reach.builder(self.rollout.allow_plugins))?;
        let mut deployed = block_on(async {
            let bar = Progress::new("Deploying");
            let options = Options {
                owner: Some(&build.owner),
                is_partial: build.is_partial,
                namespace: &connection.namespace,
                selector,
                prune: self.prune,
                plan: self.plan.as_deref(),
                progress: &|_, done, total| bar.set(done, total),
                ..self.rollout.options(context, &reach)
            };
            deploy(&connection.open().await?.0, build.objects, &options).await
        })?;
        if context.call.is_some() {
            rollout::abridge(&mut deployed, FINDINGS_BYTES);
        }
        let next = (deployed.pending > 0)
            .then_some("Call `deploy` again, without `plan`, to finish; or `status` to see how it is doing.");
        let report = Report { cluster: connection.summary, deployed, next };
        context.ui.render(&report)?;
        Ok(verdict(report.deployed.ok))
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        out.styled(style::BOLD, format!("Deploy to {}", show::name(&self.cluster))).end_line().end_line();
        rollout::text(&self.deployed, out);
    }
}
