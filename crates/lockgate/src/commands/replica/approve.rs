use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::show::{self, Requested};
use super::with_client;
use crate::commands::Exit;
use crate::context::Context;

/// Approve one revision of a replica's plan
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Args {
    /// The replica's name
    #[arg(value_parser = super::name)]
    name: String,
    /// The revision that you reviewed, from `replica plan`
    #[arg(long, value_parser = super::name)]
    revision: String,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let link = with_client(context, async |client| client.approve(&self.name, &self.revision).await)?;
        context.ui.render(&Requested {
            link,
            message: format!("Revision {} of replica `{}` is approved.", self.revision, self.name),
            next: (show::command(context, &format!("replica wait {}", self.name)), "wait until it is ready"),
        })?;
        Ok(Exit::Fine)
    }
}
