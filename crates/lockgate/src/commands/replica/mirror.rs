use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::{Named, Span};
use lockgate_replica::client::Mirror;
use serde::Serialize;
use serde_json::json;

use super::create::Template;
use super::list::Page;
use super::show::{self, Requested};
use super::{Exact, with_client};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Request a mirror of live namespaces
    #[command(add = Tool::mutating("replica", "Create a mirror").guidance(
        "Next: replica_wait with its name. Request access to its `active_replica`."
    ))]
    Create {
        /// A name for it
        #[arg(value_parser = super::name)]
        name: String,
        #[command(flatten)]
        template: Template,
        /// A granted claim whose data is copied (repeatable)
        #[arg(long, value_name = "NS/NAME", value_parser = claim)]
        volume: Vec<Named>,
        /// Sync by itself this often, such as 1h
        #[arg(long, value_name = "TIME")]
        interval: Option<Span>,
        /// How many captures to keep for a reset [default: 2]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10))]
        retain_revisions: Option<u32>,
    },
    /// List the mirrors, with their revisions and latest runs
    #[command(add = Tool::readonly("replica", "List mirrors").guidance("Metadata only. It gives each current uid."))]
    List(Page),
    /// Capture a mirror's source again, as a new generation
    #[command(add = Tool::mutating("replica", "Sync a mirror").guidance(
        "Once the new generation is Ready the old one goes, with what was written in it and its accesses. \
         Next: replica_wait with the mirror's name."
    ))]
    Sync(Exact),
    /// Return a mirror to a retained revision, as a new generation
    #[command(add = Tool::destructive("replica", "Reset a mirror").guidance(
        "What was written in the present generation is lost. Next: replica_wait with the mirror's name."
    ))]
    Reset {
        #[command(flatten)]
        mirror: Exact,
        /// One of its `revisions` [default: the newest]
        #[arg(long, value_name = "NAME", value_parser = super::name)]
        revision: Option<String>,
    },
    /// Request the deletion of a mirror, with its generations and revisions
    #[command(add = Tool::destructive("replica", "Delete a mirror").guidance(
        "This only asks: replica_receipt tells when it is gone."
    ))]
    Delete(Exact),
}

fn claim(text: &str) -> Result<Named, &'static str> {
    let (namespace, name) =
        text.split_once('/').ok_or("write the claim's namespace, a slash and its name")?;
    Ok(Named { namespace: super::name(namespace)?, name: super::name(name)? })
}

#[derive(Serialize)]
struct Mirrors {
    namespace: String,
    total: usize,
    mirrors: Vec<Mirror>,
    next_offset: Option<usize>,
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let requested = match self {
            Self::List(page) => return list(context, page),
            Self::Create { name, template, volume, interval, retain_revisions } => {
                let spec = json!({
                    "template": template.spec()?,
                    "volumes": volume,
                    "interval": interval,
                    "retainRevisions": retain_revisions,
                });
                let mirror = with_client(context, async |client| client.create_mirror(name, &spec).await)?;
                Requested::work(context, "Mirror", mirror, name)
            }
            Self::Sync(mirror) => {
                let run = with_client(context, async |client| client.sync(&mirror.link()).await)?;
                Requested::work(context, "Sync", run, &mirror.name)
            }
            Self::Reset { mirror, revision } => {
                let run =
                    with_client(context, async |it| it.reset(&mirror.link(), revision.as_deref()).await)?;
                Requested::work(context, "Reset", run, &mirror.name)
            }
            Self::Delete(mirror) => {
                with_client(context, async |client| client.delete_mirror(&mirror.link()).await)?;
                Requested::deletion(context, "mirror", mirror.link())
            }
        };
        context.ui.render(&requested)?;
        Ok(Exit::Fine)
    }
}

fn list(context: &Context, page: &Page) -> Result<Exit> {
    let (namespace, mut mirrors) =
        with_client(context, async |it| Ok((it.namespace.clone(), it.mirrors().await?)))?;
    let (total, next_offset) = (mirrors.len(), page.cut(context, &mut mirrors));
    mirrors.iter_mut().for_each(clean);
    context.ui.render(&Mirrors { namespace, total, mirrors, next_offset })?;
    Ok(Exit::Fine)
}

pub fn clean(mirror: &mut Mirror) {
    show::clean(mirror.details.runs.iter_mut().map(|run| &mut run.message).chain([&mut mirror.message]));
}

pub fn text(mirror: &Mirror, out: &mut Text) {
    let serving = mirror.active_replica.iter().map(|it| ("replica", format!("{} ({})", it.name, it.uid)));
    let revisions = mirror.revisions.iter().map(|revision| ("revision", revision.name.clone()));
    let runs =
        mirror.runs.iter().map(|run| ("run", format!("{}: {:?}, {}", run.name, run.action, run.phase)));
    let next = mirror.next_sync_at.map(|time| ("next", format!("sync at {time}")));
    show::summary(out, "Mirror", mirror, serving.chain(revisions).chain(runs).chain(next));
}

impl Render for Mirrors {
    fn text(&self, out: &mut Text) {
        if self.total == 0 {
            out.line(format!("Namespace `{}` has no mirror.", self.namespace));
        }
        self.mirrors.iter().for_each(|mirror| text(mirror, out));
    }
}
