use lockgate_common::{Result, locate};
use lockgate_mcp::{Param, Tool};
use lockgate_project::Project;

use super::domains::Domains;
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::style;

/// Set the active domain
#[derive(clap::Args)]
#[command(add = Tool::mutating("project", "Set the active domain").idempotent().guidance(
    "It also changes what the owner's commands act on; for one call, give that tool `domain` instead."
))]
pub struct Args {
    /// A folder in `clusters`. Without it, the domains are shown
    #[arg(add = Param::Required)]
    domain: Option<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let project = Project::require(&locate(None)?)?;
        if let Some(name) = &self.domain {
            project.activate(name)?;
            if let Some(other) = Project::domain_from_env().filter(|other| other != name) {
                context.ui.aside(|out| {
                    out.styled(style::WARNING, "warning")
                        .line(format!(": DOMAIN_NAME is `{other}`, and wins until it is unset"));
                });
            }
        }
        context.ui.render(&Domains::of(Some(&project)))?;
        Ok(Exit::Fine)
    }
}
