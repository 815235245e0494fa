use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lockgate_common::{Error, OrFail, Result, fs};
use lockgate_mcp::Tool;
use lockgate_replica::api::Role;
use serde::Serialize;

use super::show::{self, Requested};
use super::{Exact, with_client};
use crate::commands::Exit;
use crate::commands::cluster::rollout::seconds;
use crate::context::Context;
use crate::ui::{Render, Text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Request a short-lived kubeconfig for a replica
    #[command(add = Tool::mutating("replica", "Request access to a replica").guidance(
        "It returns the request's name and uid, and never a credential. replica_list shows when it is Ready; \
         the grant's subjects can then fetch it with `lockgate replica access kubeconfig NAME`."
    ))]
    Request {
        #[command(flatten)]
        replica: Exact,
        /// A viewer reads all but Secrets, a deployer also changes workloads, an admin also enters Pods
        #[arg(long, default_value = "viewer", value_parser = roles())]
        role: Role,
        /// How long it lasts
        #[arg(long, value_name = "N", default_value_t = 900, value_parser = clap::value_parser!(u32).range(1..=3600))]
        duration_seconds: u32,
    },
    /// End an access
    #[command(add = Tool::mutating("replica", "Revoke an access").guidance(
        "Give the name and uid of the access, not of its replica."
    ))]
    Revoke(Exact),
    /// Print the kubeconfig of an access, with its token
    #[command(add = Tool::NEVER)]
    Kubeconfig {
        /// The name of the access
        #[arg(value_parser = super::name)]
        name: String,
        /// Write it to this new file, which only you can read
        #[arg(long)]
        file: Option<PathBuf>,
        /// Wait this many seconds for it to be issued
        #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = seconds)]
        timeout: u64,
    },
}

fn roles() -> impl TypedValueParser<Value = Role> {
    let role = |name: String| Role::ALL.into_iter().find(|role| role.name() == name).unwrap_or_default();
    PossibleValuesParser::new(Role::ALL.map(Role::name)).map(role)
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Fetched {
    Kubeconfig(String),
    File(PathBuf),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Request { replica, role, duration_seconds } => {
                let request = async |client: &lockgate_replica::client::Client| {
                    client.request_access(&replica.link(), *role, *duration_seconds).await
                };
                let link = with_client(context, request)?;
                let fetch =
                    show::command(context, &format!("replica access kubeconfig {} --file FILE", link.name));
                let message = format!("Access `{}` is requested.", link.name);
                context.ui.render(&Requested { link, message, next: (fetch, "fetch its kubeconfig") })
            }
            Self::Revoke(access) => {
                let link = access.link();
                with_client(context, async |client| client.revoke_access(&link).await)?;
                let message = format!("The revocation of access `{}` is requested.", link.name);
                let next = (show::command(context, "replica list"), "it has ended once it is not listed");
                context.ui.render(&Requested { link, message, next })
            }
            Self::Kubeconfig { name, file, timeout } => {
                let patience = Duration::from_secs(*timeout);
                let text = with_client(context, async |client| client.kubeconfig(name, patience).await)?;
                let Some(file) = file else {
                    return context.ui.render(&Fetched::Kubeconfig(text)).map(|()| Exit::Fine);
                };
                let failed = || format!("cannot write {}", file.display());
                let staged = fs::stage_private(file, text.as_bytes()).or_fail(failed)?;
                staged.persist_noclobber(file).map_err(|lost| {
                    Error::new(failed()).cause(lost.error).hint("name a file that does not exist yet")
                })?;
                context.ui.render(&Fetched::File(file.clone()))
            }
        }?;
        Ok(Exit::Fine)
    }
}

impl Render for Fetched {
    fn text(&self, out: &mut Text) {
        match self {
            Self::Kubeconfig(text) => out.lines(text),
            Self::File(file) => {
                let file = lockgate_findings::shell_word(&file.to_string_lossy()).to_string();
                out.line(format!("Wrote {file}."))
                    .next(format!("kubectl --kubeconfig {file} get all"), "look around")
            }
        };
    }
}
