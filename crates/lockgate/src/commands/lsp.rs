use lockgate_common::Result;
use lockgate_lsp::Host;

use crate::catalog;
use crate::commands::Exit;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The only transport. Many editors ask for it by name
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let host =
            Host { home: context.home.clone(), gates: catalog::all().collect(), config: catalog::config };
        // The protocol asks for exit code 1 when an editor leaves without a shutdown.
        Ok(if lockgate_lsp::serve(&host)? { Exit::Fine } else { Exit::Negative })
    }
}
