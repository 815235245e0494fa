use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_mcp::{Catalog, Options, Tier};
use serde_json::json;

use super::setup;
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Format, Text, style};

/// Show the tools that a server with these flags offers
#[derive(clap::Args)]
pub struct Args {
    /// Print the full definitions, as `--output json` does
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Options,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let catalog = setup::catalog(&self.server)?;
        setup::roots(&self.server)?;
        if self.json || context.ui.format == Format::Json {
            context.ui.json(&json!({"tier": catalog.tier, "tools": catalog.definitions()}))?;
        } else {
            context.ui.text(|out| table(&catalog, out))?;
        }
        Ok(Exit::Fine)
    }
}

fn table(catalog: &Catalog, out: &mut Text) {
    let rows: Vec<_> = catalog
        .served()
        .map(|tool| {
            let tier_style = match tool.tier {
                Tier::Readonly => style::PLAIN,
                Tier::Mutating => style::WARNING,
                Tier::Destructive => style::ERROR,
            };
            [
                (style::BOLD, tool.name.clone()),
                (tier_style, tool.tier.to_string()),
                (style::DIM, tool.toolset.name.to_owned()),
                (style::PLAIN, tool.summary.clone()),
            ]
        })
        .collect();
    out.table(&rows).end_line().line(format!("{} in the {} tier", counted(rows.len(), "tool"), catalog.tier));
}
