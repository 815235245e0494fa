use lockgate_common::Result;
use lockgate_findings::About;
use lockgate_mcp::Tool;
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::findings::severity_style;
use crate::ui::{Render, Text, style};

/// List the gates, and what each requires
#[derive(clap::Args)]
#[command(add = Tool::readonly("check", "List the gates").guidance("Use it to pick a gate_id for gates_check."))]
pub struct Args {}

#[derive(Serialize)]
struct Gates {
    gates: Vec<Gate>,
}

#[derive(Serialize)]
struct Gate {
    #[serde(flatten)]
    about: &'static About,
    on_by_default: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let gates = lockgate_gates::ALL
            .iter()
            .map(|gate| Gate { about: &gate.about, on_by_default: gate.on_by_default });
        context.ui.render(&Gates { gates: gates.collect() })?;
        Ok(Exit::Fine)
    }
}

impl Render for Gates {
    fn text(&self, out: &mut Text) {
        let row = |Gate { about, on_by_default }: &Gate| {
            let summary = about.description.split_inclusive(". ").next().unwrap_or_default().trim_end();
            [
                (style::BOLD, about.id.to_owned()),
                (severity_style(about.severity), about.severity.as_str().to_owned()),
                (style::DIM, if *on_by_default { "on" } else { "off" }.to_owned()),
                (style::PLAIN, summary.to_owned()),
            ]
        };
        out.table(&self.gates.iter().map(row).collect::<Vec<_>>()).end_line();
        out.next("lockgate check . GATE_ID", "runs one gate, even one that is off");
    }
}
