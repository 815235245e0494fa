pub mod check;
mod list;

use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the gates over a repository and record their findings
    #[command(add = Tool::readonly("check", "Check a repository").guidance(
        "Finds secrets, broken files and hygiene faults, in untracked files too. Call it after editing and before \
         committing. exitCode 1 means open errors. Next: findings_remediate with a finding's id, then check again."
    ))]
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
