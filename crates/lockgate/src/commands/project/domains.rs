use std::path::PathBuf;

use lockgate_common::{Result, locate};
use lockgate_mcp::Tool;
use lockgate_project::Project;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// List the project's domains (environments) and the active one
#[derive(clap::Args)]
#[command(add = Tool::readonly("project", "List domains").guidance("Next: `lint` or `audit` with a domain."))]
pub struct Args {}

#[derive(Serialize)]
pub struct Domains {
    project: Option<PathBuf>,
    active: Option<String>,
    domains: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kind: Option<String>,
    #[serde(rename = "clusterRef", skip_serializing_if = "Option::is_none")]
    cluster_ref: Option<String>,
    /// Why its spec cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        context.ui.render(&Domains::of(Project::current(&locate(None)?).as_ref()))?;
        Ok(Exit::Fine)
    }
}

impl Domains {
    pub fn of(project: Option<&Project>) -> Self {
        let Some(project) = project else { return Self { project: None, active: None, domains: Vec::new() } };
        let rows = project.domains().into_iter().map(|domain| {
            let spec = project.spec(&domain);
            let problem = spec.as_ref().err().map(ToString::to_string);
            let spec = spec.unwrap_or_default();
            Row { name: domain.name, kind: spec.kind, cluster_ref: spec.cluster_ref, problem }
        });
        let active = project.active(None).ok().map(|domain| domain.name);
        Self { project: Some(project.root.clone()), active, domains: rows.collect() }
    }
}

impl Render for Domains {
    fn text(&self, out: &mut Text) {
        if self.domains.is_empty() {
            out.line("There is no domain here.").next("lockgate init", "start a project");
            return;
        }
        let row = |row: &Row| {
            let is_active = self.active.as_ref() == Some(&row.name);
            let note = match &row.problem {
                Some(problem) => (style::WARNING, problem.clone()),
                None => (style::DIM, row.cluster_ref.iter().map(|cluster| format!("on {cluster}")).collect()),
            };
            let name = format!("{} {}", if is_active { '*' } else { ' ' }, row.name);
            [
                (if is_active { style::GOOD } else { style::PLAIN }, name),
                (style::PLAIN, row.kind.clone().unwrap_or_default()),
                note,
            ]
        };
        out.table(&self.domains.iter().map(row).collect::<Vec<_>>());
        if self.active.is_none() {
            out.next("lockgate use DOMAIN", "choose the active one");
        }
    }
}
