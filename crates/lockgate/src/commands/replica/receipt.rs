use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::client::Receipt;

use super::{patience, show, with_client};
use crate::commands::Exit;
use crate::commands::cluster::rollout::seconds;
use crate::commands::cluster::verdict;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Show whether all that a replica or a mirror made is gone
#[derive(clap::Args)]
#[command(add = Tool::readonly("replica", "Show a cleanup receipt").guidance(
    "Only `complete: true` proves the cleanup. Until then the exit code is 1, and `remaining` lists what is left."
))]
pub struct Args {
    /// The UID that it had
    #[arg(long, value_parser = super::name)]
    uid: String,
    /// Wait this many seconds for it to be complete
    #[arg(long, value_name = "SECONDS", default_value_t = 0, value_parser = seconds)]
    wait: u64,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let patience = patience(context, self.wait);
        let mut receipt = with_client(context, async |client| client.receipt(&self.uid, patience).await)?;
        show::clean([&mut receipt.message]);
        context.ui.render(&receipt)?;
        Ok(verdict(receipt.complete))
    }
}

impl Render for Receipt {
    fn text(&self, out: &mut Text) {
        let (colour, state) =
            if self.complete { (style::GOOD, "complete") } else { (style::WARNING, "not complete") };
        out.plain(format!("The cleanup of {} `{}` is ", self.kind, self.name)).styled(colour, state);
        out.plain(self.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default());
        out.line(if self.message.is_empty() { ".".into() } else { format!(": {}", self.message) });
        let lists =
            [(style::DIM, "  removed", &self.removed), (style::WARNING, "  remains", &self.remaining)];
        let rows = lists.into_iter().flat_map(|(colour, label, objects)| {
            objects.iter().map(move |object| [(colour, label.to_owned()), (style::PLAIN, object.to_string())])
        });
        out.table(&Vec::from_iter(rows));
    }
}
