use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::show::Requested;
use super::{Exact, with_client};
use crate::commands::Exit;
use crate::context::Context;

/// Request the deletion of a replica
#[derive(clap::Args)]
#[command(add = Tool::destructive("replica", "Delete a replica").guidance(
    "All that was written in it is lost. This only asks: replica_receipt tells when it is gone."
))]
pub struct Args {
    #[command(flatten)]
    replica: Exact,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let replica = self.replica.link();
        with_client(context, async |client| client.delete(&replica).await)?;
        context.ui.render(&Requested::deletion(context, "replica", replica))?;
        Ok(Exit::Fine)
    }
}
