use std::io::IsTerminal;
use std::path::PathBuf;

use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_mcp::{Param, Tier, Tool};
use lockgate_project::build::{Builder, Built, Source};

use super::workspace::{DomainArg, Workspace, values_files};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Format, Render, Text, style};

/// Render a domain, kustomization or chart into artifacts.yaml
#[derive(clap::Args)]
#[command(add = Tool::mutating("project", "Render manifests").idempotent().online_from(Tier::Destructive).guidance(
    "The file may hold Secret values, so it is not returned. To find faults, `lint` and `audit` need no build."
))]
pub struct Args {
    /// A kustomization, a chart, a manifest or a folder of them [default: the active domain]
    path: Option<PathBuf>,
    #[command(flatten)]
    domain: DomainArg,
    /// Also write a file per object into artifacts/, with Secrets encrypted
    #[arg(long)]
    split: bool,
    /// Write no file per object, whatever the spec says
    #[arg(long, conflicts_with = "split")]
    single: bool,
    /// Print the render, Secrets included, and write nothing
    #[arg(long, conflicts_with = "split", add = Param::Never)]
    stdout: bool,
    /// A values file for a chart (repeatable; the last wins)
    #[arg(long, short = 'f', value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A chart's release name [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// A chart's namespace
    #[arg(long, short)]
    namespace: Option<String>,
    /// Run kustomize plugins and executable generators
    #[arg(long, add = Param::Destructive)]
    allow_plugins: bool,
    /// Write an empty render over a full one, or over a file that no build wrote
    #[arg(long, add = Param::Destructive)]
    force: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let workspace = Workspace::open(context, self.path.as_deref())?.unconfined();
        let renderer = workspace.renderer();
        let mut source =
            Source::select(renderer, &workspace.located, self.path.is_some(), self.domain.domain.as_deref())?;
        if !self.values.is_empty() || self.release.is_some() || self.namespace.is_some() {
            let chart = source.chart()?;
            chart.values = values_files(&self.values)?;
            (chart.release, chart.namespace) = (self.release.clone(), self.namespace.clone());
        }
        // Fetching runs git with the owner's credentials, at an address that an agent may have written.
        let allow_network = context.call.as_ref().is_none_or(|call| call.tier == Tier::Destructive);
        let builder = Builder {
            renderer,
            allow_network,
            allow_plugins: self.allow_plugins,
            trust: workspace.trust.as_ref(),
        };
        if !self.stdout {
            let split = self.split || source.is_split() && !self.single;
            context.ui.render(&builder.build(&source, split, self.force)?)?;
            return Ok(Exit::Fine);
        }
        let yaml = builder.render(&source)?.yaml;
        match context.ui.format {
            Format::Json => context.ui.json(&serde_json::json!({ "yaml": yaml })),
            _ if std::io::stdout().is_terminal() => context.ui.text(|out| _ = out.lines(&yaml)),
            _ => context.ui.bytes(yaml.as_bytes()),
        }?;
        Ok(Exit::Fine)
    }
}

impl Render for Built {
    fn text(&self, out: &mut Text) {
        let verb = if self.changed { "wrote " } else { "unchanged " };
        out.styled(style::GOOD, verb).line(format!("{}: {}", self.file, counted(self.objects, "object")));
        if let Some(split) = &self.split {
            out.styled(style::GOOD, "split ").line(format!(
                "{}/: {} ({} encrypted), {} written, {} removed",
                split.folder,
                counted(split.files, "file"),
                split.encrypted,
                split.written,
                split.removed
            ));
        }
    }
}
