//! Projects, their builds and secrets, and the programs that those need.

mod build;
mod doctor;
mod domains;
mod init;
mod secrets;
mod toolchain;
mod trust;
mod use_domain;
pub mod workspace;

use lockgate_common::Result;
use lockgate_mcp::Tool;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Use(use_domain::Args),
    Domains(domains::Args),
    Build(build::Args),
    /// Keep a domain's secrets, with encrypted copies to commit
    #[command(subcommand)]
    Secrets(secrets::Command),
    Doctor(doctor::Args),
    /// Install and list the pinned outside programs
    #[command(subcommand, add = Tool::NEVER)]
    Toolchain(toolchain::Command),
    Trust(trust::Args),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(context),
            Self::Use(args) => args.run(context),
            Self::Domains(args) => args.run(context),
            Self::Build(args) => args.run(context),
            Self::Secrets(command) => command.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Toolchain(command) => command.run(context),
            Self::Trust(args) => args.run(context),
        }
    }
}
