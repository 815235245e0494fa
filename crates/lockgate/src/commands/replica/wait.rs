use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::Phase;
use lockgate_replica::client::Waited;
use serde::Serialize;

use super::{mirror, patience, show, with_client};
use crate::commands::Exit;
use crate::commands::cluster::rollout::seconds;
use crate::commands::cluster::verdict;
use crate::context::Context;
use crate::ui::{Render, Text};

/// Wait until a replica or a mirror is ready, or cannot become so
#[derive(clap::Args)]
#[command(add = Tool::readonly("replica", "Wait for a replica").guidance(
    "Exit code 1 means not Ready: read `reason` and `message`. A call waits 40 s at most; if `timed_out`, call again."
))]
pub struct Args {
    /// Its name
    #[arg(value_parser = super::name)]
    name: String,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = seconds)]
    timeout: u64,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    waited: Waited,
    timed_out: bool,
    #[serde(skip)]
    next: Option<(String, &'static str)>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let patience = patience(context, self.timeout);
        let mut waited = with_client(context, async |client| client.wait(&self.name, patience).await)?;
        let (phase, serving) = match &mut waited {
            Waited::Replica(replica) => {
                show::clean([&mut replica.message]);
                (replica.phase, Some((replica.name.clone(), replica.uid.clone())))
            }
            Waited::Mirror(mirror) => {
                mirror::clean(mirror);
                (mirror.phase, mirror.active_replica.clone().map(|it| (it.name, it.uid)))
            }
        };
        let next = match (phase, serving) {
            (Phase::Ready, Some((name, uid))) => {
                Some((format!("access request {name} --uid {uid}"), "get into it"))
            }
            (Phase::AwaitingApproval, _) if matches!(waited, Waited::Replica(_)) => {
                Some((format!("plan {}", self.name), "review it"))
            }
            _ => phase.is_under_way().then(|| (format!("wait {}", self.name), "go on waiting")),
        };
        let next =
            next.map(|(words, purpose)| (show::command(context, &format!("replica {words}")), purpose));
        let exit = verdict(waited.is_ready());
        context.ui.render(&Shown { waited, timed_out: phase.is_under_way(), next })?;
        Ok(exit)
    }
}

impl Render for Shown {
    fn text(&self, out: &mut Text) {
        match &self.waited {
            Waited::Replica(replica) => show::replica(replica, out),
            Waited::Mirror(shown) => mirror::text(shown, out),
        }
        self.next.iter().for_each(|(command, purpose)| _ = out.next(command, purpose));
    }
}
