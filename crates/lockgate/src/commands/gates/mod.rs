pub mod check;
mod list;

use lockgate_common::Result;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Args),
    List(list::Args),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Check(args) => args.run(context),
            Self::List(args) => args.run(context),
        }
    }
}
