//! Running a cluster, deploying to it and seeing how it is doing.

pub mod deploy;
mod diff;
mod down;
mod kubeconfig;
mod logs;
pub mod reach;
mod registry;
pub mod rollout;
pub mod show;
mod status;
mod tilt;
mod up;

use lockgate_common::Result;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Up(up::Args),
    Down(down::Down),
    Destroy(down::Destroy),
    Kubeconfig(kubeconfig::Args),
    Diff(diff::Args),
    Deploy(deploy::Args),
    Status(status::Args),
    Logs(logs::Args),
    /// Run Tilt on the domain's cluster, in the background
    #[command(subcommand)]
    Tilt(tilt::Command),
    /// Run an OCI registry on loopback
    #[command(subcommand)]
    Registry(registry::Command),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Up(args) => args.run(context),
            Self::Down(args) => args.run(context),
            Self::Destroy(args) => args.run(context),
            Self::Kubeconfig(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Deploy(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Logs(args) => args.run(context),
            Self::Tilt(command) => command.run(context),
            Self::Registry(command) => command.run(context),
        }
    }
}

pub fn verdict(is_good: bool) -> Exit {
    if is_good { Exit::Fine } else { Exit::Negative }
}
