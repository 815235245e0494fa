use lockgate_common::Result;

use super::Exit;
use crate::catalog;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Whose schema: `config` is .lockgate.json, `cluster` is cluster.yaml
    #[arg(ignore_case = true)]
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Config,
    Cluster,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let schema = match self.file {
            File::Config => catalog::config_schema(),
            File::Cluster => lockgate_project::spec_schema(),
        };
        context.ui.bytes(format!("{schema:#}\n").as_bytes())?;
        Ok(Exit::Fine)
    }
}
