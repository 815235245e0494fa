use clap::CommandFactory;
use clap_complete::Shell;
use lockgate_common::Result;
use serde_json::json;

use super::{Cli, Exit};
use crate::context::Context;
use crate::ui::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "lockgate", &mut script);
        match context.ui.format {
            Format::Json => context.ui.json(&json!({"script": String::from_utf8_lossy(&script)})),
            _ => context.ui.bytes(&script),
        }?;
        Ok(Exit::Fine)
    }
}
