use lockgate_cluster::site::{Connection, Driver, Purpose, Summary};
use lockgate_cluster::status::{Node, Scope, Status, Workload, status};
use lockgate_common::{Error, Result};
use lockgate_mcp::Tool;
use serde::Serialize;

use super::reach::Reach;
use super::{show, verdict};
use crate::commands::Exit;
use crate::commands::paging::{FINDINGS_BYTES, fitting};
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Render, Text, redact, style};

/// Show the cluster, its nodes and each workload's health, with the cause for a sick one
#[derive(clap::Args)]
#[command(add = Tool::readonly("cluster", "See how the cluster is doing").guidance(
    "Sick workloads come first. Page with `next_offset`. For a crash loop, call `logs`."
))]
pub struct Args {
    #[command(flatten)]
    domain: DomainArg,
    /// List at most this many workloads
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Skip this many workloads
    #[arg(long, default_value_t = 0)]
    offset: usize,
}

#[derive(Serialize)]
struct Report {
    cluster: Summary,
    reachable: bool,
    version: Option<String>,
    /// Why it cannot be reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Error>,
    #[serde(flatten)]
    status: Status,
    next_offset: Option<usize>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let reach = Reach::open(context, None, self.domain.domain.as_deref())?;
        let report = match (reach.connect(Purpose::Read), &reach.site) {
            (Err(problem), Some(site)) if site.is_absent() && !reach.caller().is_pinned() => {
                Report::unreachable(Summary::of(site), problem)
            }
            (connection, _) => reach.read(self.survey(context, &reach, connection?))?,
        };
        context.ui.render(&report)?;
        Ok(verdict(report.status.ok))
    }

    async fn survey(&self, context: &Context, reach: &Reach<'_>, connection: Connection) -> Result<Report> {
        let (api, version) = match connection.open().await {
            Ok(opened) => opened,
            Err(problem) => return Ok(Report::unreachable(connection.summary, problem)),
        };
        let owner = reach.owner()?;
        let scope = Scope {
            namespace: context.identity.namespace.as_deref(),
            fallback: &|| reach.namespaces(&connection),
            owner: owner.as_ref(),
        };
        let mut status = status(&api, scope, self.offset, self.limit as usize, redact).await?;
        let local = reach.site.as_ref().filter(|_| connection.summary.driver == Driver::Local);
        for server in local.map(|site| site.stopped_servers()).transpose()?.unwrap_or_default() {
            status.ok = false;
            status.notes.push(format!("{server} has stopped; `lockgate up` starts it again."));
        }
        if context.call.is_some() {
            status.workloads.truncate(fitting(&status.workloads, FINDINGS_BYTES));
        }
        let next_offset = Some(self.offset + status.workloads.len()).filter(|next| *next < status.total);
        let (cluster, version) = (connection.summary, Some(version));
        Ok(Report { cluster, reachable: true, version, problem: None, status, next_offset })
    }
}

impl Report {
    fn unreachable(cluster: Summary, problem: Error) -> Self {
        let problem = Some(Error { cause: problem.cause.as_deref().map(redact), ..problem });
        Self {
            cluster,
            reachable: false,
            version: None,
            problem,
            status: Status::default(),
            next_offset: None,
        }
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        out.styled(style::BOLD, format!("Cluster of {}", show::name(&self.cluster)));
        if let Some(problem) = &self.problem {
            return out.plain(": ").styled(style::ERROR, "unreachable").end_line().error(problem);
        }
        let status = &self.status;
        out.line(format!(", Kubernetes {}", self.version.as_deref().unwrap_or_default())).end_line();
        if !status.nodes.is_empty() {
            out.table(&status.nodes.iter().map(node).collect::<Vec<_>>());
            if status.node_count > status.nodes.len() {
                out.line(format!("and {} more nodes", status.node_count - status.nodes.len()));
            }
            out.end_line();
        }
        if !status.workloads.is_empty() {
            out.table(&status.workloads.iter().map(|it| self.workload(it)).collect::<Vec<_>>()).end_line();
        }
        for workload in status.workloads.iter().filter(|workload| workload.cause.is_some()) {
            out.styled(style::BOLD, name(workload))
                .plain(": ")
                .lines(workload.cause.as_deref().unwrap_or_default());
            out.styled(style::BOLD, "hint")
                .plain(": ")
                .line(workload.hint.as_deref().unwrap_or_default())
                .end_line();
        }
        let counts = status.by_health.iter().map(|(state, count)| (state.name(), *count));
        out.styled(style::BOLD, show::counts(status.total, "workload", counts)).end_line();
        show::notes(out, &status.notes);
        if let Some(offset) = self.next_offset {
            out.next(format!("lockgate status --offset {offset}"), "list more");
        }
    }
}

impl Report {
    fn workload(&self, workload: &Workload) -> [(anstyle::Style, String); 4] {
        let is_foreign = self.cluster.domain.is_some() && !workload.in_domain;
        [
            show::health(workload.health),
            (style::PLAIN, name(workload)),
            (style::PLAIN, workload.detail.clone()),
            (style::DIM, if is_foreign { "not of this domain".into() } else { String::new() }),
        ]
    }
}

fn name(workload: &Workload) -> String {
    format!("{} {}/{}", workload.kind, workload.namespace, workload.name)
}

fn node(node: &Node) -> [(anstyle::Style, String); 4] {
    [
        if node.ready { (style::GOOD, "ready".into()) } else { (style::ERROR, "not ready".into()) },
        (style::PLAIN, format!("Node {}", node.name)),
        (style::DIM, node.version.clone()),
        (style::WARNING, node.problems.join(", ")),
    ]
}
