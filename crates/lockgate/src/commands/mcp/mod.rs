mod editor;
mod log;
mod serve;
pub mod setup;
mod start;
mod status;
mod tools;

use lockgate_common::{Error, Result};
use lockgate_mcp::Options;

use super::Exit;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "With no command, this is `lockgate mcp start`.")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    server: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Serve the tools on standard input and output
    Start(Options),
    Serve(serve::Args),
    Tools(tools::Args),
    /// Show where Lockgate is registered, and check that each entry starts
    Status,
    Log(log::Args),
    #[command(flatten)]
    Editor(editor::Command),
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match &self.command {
            None => start::run(&self.server, context),
            Some(_) if self.server != Options::default() => {
                Err(Error::new("the server's flags must follow the command")
                    .hint("for example: `lockgate mcp start --allow-mutating`"))
            }
            Some(Command::Start(options)) => start::run(options, context),
            Some(Command::Serve(args)) => args.run(context),
            Some(Command::Tools(args)) => args.run(context),
            Some(Command::Status) => status::run(context),
            Some(Command::Log(args)) => args.run(context),
            Some(Command::Editor(command)) => command.run(context),
        }
    }
}
