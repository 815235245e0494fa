use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::Phase;
use lockgate_replica::client::Replica;
use serde::Serialize;

use super::{show, with_client};
use crate::commands::Exit;
use crate::commands::paging::{FINDINGS_BYTES, fitting};
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// List the replicas, with their accesses
#[derive(clap::Args)]
#[command(add = Tool::readonly("replica", "List replicas").guidance("Metadata only. It gives each current uid."))]
pub struct Args {
    #[command(flatten)]
    page: Page,
}

#[derive(clap::Args)]
pub struct Page {
    /// Start here, as `next_offset` says
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub offset: usize,
}

impl Page {
    /// A person gets all from the offset on, and a tool call what fits. Returns the next offset.
    pub fn cut<T: Serialize>(&self, context: &Context, items: &mut Vec<T>) -> Option<usize> {
        items.drain(..self.offset.min(items.len()));
        let count = if context.call.is_some() { fitting(items, FINDINGS_BYTES) } else { items.len() };
        (!items.split_off(count).is_empty()).then_some(self.offset + count)
    }
}

#[derive(Serialize)]
struct Replicas {
    namespace: String,
    total: usize,
    replicas: Vec<Replica>,
    next_offset: Option<usize>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (namespace, mut replicas) =
            with_client(context, async |it| Ok((it.namespace.clone(), it.list().await?)))?;
        let (total, next_offset) = (replicas.len(), self.page.cut(context, &mut replicas));
        show::clean(replicas.iter_mut().map(|replica| &mut replica.message));
        context.ui.render(&Replicas { namespace, total, replicas, next_offset })?;
        Ok(Exit::Fine)
    }
}

impl Render for Replicas {
    fn text(&self, out: &mut Text) {
        if self.total == 0 {
            out.line(format!("Namespace `{}` has no replica.", self.namespace));
        }
        let mut rows = Vec::new();
        for replica in &self.replicas {
            let note = match replica.phase {
                Phase::Ready => Vec::from_iter(replica.namespaces.values().map(String::as_str)).join(", "),
                _ => replica.message.clone(),
            };
            let left = show::left(replica.expires_at);
            rows.push([
                (style::BOLD, replica.name.clone()),
                show::phase(replica.phase),
                (style::PLAIN, left),
                (style::DIM, replica.uid.clone()),
                (style::PLAIN, note),
            ]);
            rows.extend(replica.accesses.iter().map(|access| {
                let left = show::left(access.expires_at.filter(|_| access.phase == Phase::Ready));
                [
                    (style::PLAIN, format!("  {}", access.name)),
                    show::phase(access.phase),
                    (style::PLAIN, left),
                    (style::DIM, access.uid.clone()),
                    (style::PLAIN, access.message.clone()),
                ]
            }));
        }
        out.table(&rows);
    }
}
