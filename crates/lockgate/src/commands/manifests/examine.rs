use std::path::PathBuf;

use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_gates::Reader;
use lockgate_manifests::{Gate, Request, Score, Summary, Verdict};

use crate::catalog;
use crate::commands::Exit;
use crate::commands::project::workspace::{DomainArg, Workspace, values_files};
use crate::commands::report::ReportArgs;
use crate::context::Context;
use crate::ui::{Progress, Render, Text, style};

#[derive(clap::Args)]
pub struct Args {
    /// A kustomization, chart, manifest or folder [default: the active domain, else the repository]
    path: Option<PathBuf>,
    #[command(flatten)]
    domain: DomainArg,
    /// The release to judge by [default: the spec's, else 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<String>,
    /// A values file for a chart (repeatable)
    #[arg(long, short = 'f', value_name = "FILE")]
    values: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
}

impl Args {
    pub fn run(&self, context: &Context, gate: Gate) -> Result<Exit> {
        let kubernetes = self.kubernetes.as_deref().map(str::parse).transpose()?;
        let workspace = Workspace::open(context, self.path.as_deref())?;
        let values = values_files(&self.values)?;
        let bar = Progress::new("Rendering");
        let request = Request {
            gate,
            located: &workspace.located,
            is_path_given: self.path.is_some(),
            domain: self.domain.domain.as_deref(),
            kubernetes,
            values: &values,
            renderer: workspace.renderer(),
            progress: &|done, total| bar.set(done, total),
        };
        let root = &workspace.located.root;
        let (report, summary) = lockgate_manifests::examine(&catalog::config(root)?, &request)?;
        drop(bar);
        self.report.publish(context, report, Reader::on_disk(root), &summary)
    }
}

impl Render for Summary {
    fn text(&self, out: &mut Text) {
        let of =
            if self.domains.is_empty() { String::new() } else { format!(" of {}", self.domains.join(", ")) };
        out.line(format!("Examined {}{of}", counted(self.objects, "object")));
        self.score.iter().for_each(|score| score_text(score, out));
    }
}

fn score_text(score: &Score, out: &mut Text) {
    let rows = score.checks.iter().map(|check| {
        let (style, word) = match check.status {
            Verdict::Pass => (style::GOOD, "pass"),
            Verdict::Warn => (style::WARNING, "warn"),
            Verdict::Fail => (style::ERROR, "fail"),
            Verdict::Unknown => (style::DIM, "unknown"),
        };
        [(style, format!("  {word}")), (style::PLAIN, check.id.to_owned())]
    });
    out.table(&rows.collect::<Vec<_>>());
    out.styled(style::BOLD, format!("Score {}, grade {}", score.score, score.grade));
    out.line(if score.score_capped { " (no higher, because of what could not be examined)" } else { "" });
}
