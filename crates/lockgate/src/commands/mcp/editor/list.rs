use lockgate_common::text::counted;
use lockgate_common::{Result, locate};
use lockgate_mcp::editors::{self, Editor, Listed, Listing};

use super::WhichFile;
use crate::commands::mcp::setup;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// List the servers in the editor's settings, without their variables' values or their headers
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: WhichFile,
}

impl Args {
    pub fn run(&self, editor: &'static Editor, context: &Context) -> Result<()> {
        let project = locate(None)?.path();
        let file = self.file.path(editor, &project)?;
        context.ui.render(&editors::list(editor, &file, &project, &setup::reader())?)
    }
}

impl Render for Listing {
    fn text(&self, out: &mut Text) {
        let row = |server: &Listed| {
            let words = server.command.iter().chain(server.args.iter().flatten()).chain(&server.url);
            let names = if server.env_names.is_empty() {
                String::new()
            } else {
                format!("env: {}", server.env_names.join(", "))
            };
            [
                (style::BOLD, server.name.clone()),
                (style::PLAIN, server.tier.map(|tier| tier.to_string()).unwrap_or_default()),
                (style::PLAIN, words.map(String::as_str).collect::<Vec<_>>().join(" ")),
                (style::DIM, names),
            ]
        };
        out.table(&self.servers.iter().map(row).collect::<Vec<_>>());
        let missing = if self.exists { "" } else { ", which does not exist" };
        out.line(format!("{} in {}{missing}", counted(self.servers.len(), "server"), self.file.display()));
    }
}
