//! Replicas, mirrors, and the operator that makes them.

mod access;
mod approve;
mod assets;
mod create;
mod delete;
mod grants;
mod list;
mod mirror;
mod operator;
mod plan;
mod receipt;
mod show;
mod wait;

use std::time::Duration;

use lockgate_cluster::block_on;
use lockgate_cluster::site::{Connection, Purpose};
use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::Link;
use lockgate_replica::client::Client;

use super::Exit;
use super::cluster::reach::Reach;
use crate::context::Context;

/// Leaves a tool call the time to report within 45 s.
const CALL_PATIENCE: Duration = Duration::from_secs(40);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make and discard copies of live namespaces, as a grant allows
    #[command(subcommand)]
    Replica(Replica),
    /// Keep a replica that can be synced with its source, or reset
    #[command(subcommand)]
    Mirror(mirror::Command),
    /// Install and run the operator that makes replicas
    #[command(subcommand, add = Tool::NEVER)]
    Operator(operator::Command),
    /// List and print the manifests that are built in
    #[command(subcommand, add = Tool::NEVER)]
    Assets(assets::Command),
}

#[derive(clap::Subcommand)]
pub enum Replica {
    Grants(grants::Args),
    Create(create::Args),
    List(list::Args),
    Plan(plan::Args),
    Wait(wait::Args),
    Approve(approve::Args),
    /// Get into a replica, for a while
    #[command(subcommand)]
    Access(access::Command),
    Delete(delete::Args),
    Receipt(receipt::Args),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Replica(Replica::Grants(args)) => args.run(context),
            Self::Replica(Replica::Create(args)) => args.run(context),
            Self::Replica(Replica::List(args)) => args.run(context),
            Self::Replica(Replica::Plan(args)) => args.run(context),
            Self::Replica(Replica::Wait(args)) => args.run(context),
            Self::Replica(Replica::Approve(args)) => args.run(context),
            Self::Replica(Replica::Access(command)) => command.run(context),
            Self::Replica(Replica::Delete(args)) => args.run(context),
            Self::Replica(Replica::Receipt(args)) => args.run(context),
            Self::Mirror(command) => command.run(context),
            Self::Operator(command) => command.run(context),
            Self::Assets(command) => command.run(context),
        }
    }
}

/// The host of the flags or `KUBECONFIG`, whose identity a domain's must not replace. Without those, it is the
/// active domain's cluster, or outside a project the default kubeconfig's or the Pod's.
fn connect(context: &Context) -> Result<Connection> {
    let is_named = context.identity.kubeconfig.is_some()
        || context.identity.context.is_some()
        || std::env::var_os("KUBECONFIG").is_some_and(|list| !list.is_empty());
    let reach =
        if is_named { Reach::without_domain(context, None)? } else { Reach::open(context, None, None)? };
    reach.connect(if reach.site.is_some() { Purpose::Preview } else { Purpose::Read })
}

fn with_client<T>(context: &Context, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let connection = connect(context)?;
    block_on(async { work(&Client::open(&connection).await?).await })
}

fn patience(context: &Context, seconds: u64) -> Duration {
    Duration::from_secs(seconds).min(if context.call.is_some() { CALL_PATIENCE } else { Duration::MAX })
}

// Neither a name nor a UID alone is enough to change something.
#[derive(clap::Args)]
pub struct Exact {
    /// Its name
    #[arg(value_parser = name)]
    name: String,
    /// Its current UID
    #[arg(long, value_parser = name)]
    uid: String,
}

impl Exact {
    fn link(&self) -> Link {
        Link { name: self.name.clone(), uid: self.uid.clone() }
    }
}

/// It goes into a request's path.
fn name(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| {
        let is_letter = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !word.is_empty() && word.trim_matches('-') == word && word.bytes().all(is_letter)
    };
    let is_name = text.len() <= 253 && text.split('.').all(is_word);
    is_name
        .then(|| text.to_owned())
        .ok_or("write lower-case letters and digits, with `-` or `.` between them")
}
