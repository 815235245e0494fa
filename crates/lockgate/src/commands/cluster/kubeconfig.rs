use lockgate_cluster::site::Purpose;
use lockgate_common::Result;
use lockgate_mcp::Tool;
use serde::Serialize;

use super::reach::Reach;
use crate::commands::Exit;
use crate::commands::project::workspace::DomainArg;
use crate::context::Context;
use crate::ui::{Render, Text};

/// Print a kubeconfig for the domain's cluster, with its credentials
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Args {
    #[command(flatten)]
    domain: DomainArg,
}

#[derive(Serialize)]
struct Printed {
    kubeconfig: String,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let reach = Reach::open(context, None, self.domain.domain.as_deref())?;
        context.ui.render(&Printed { kubeconfig: reach.connect(Purpose::Write)?.kubeconfig()? })?;
        Ok(Exit::Fine)
    }
}

impl Render for Printed {
    fn text(&self, out: &mut Text) {
        out.lines(&self.kubeconfig);
    }
}
