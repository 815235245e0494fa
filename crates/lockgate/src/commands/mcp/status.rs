use lockgate_common::text::counted;
use lockgate_common::{Error, Result, locate};
use lockgate_mcp::editors::{self, EDITORS, Health, Registration, Status};

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

pub fn run(context: &Context) -> Result<Exit> {
    let status = editors::status(&locate(None)?.path(), &super::setup::reader())?;
    context.ui.render(&status)?;
    Ok(if status.is_healthy() { Exit::Fine } else { Exit::Negative })
}

impl Render for Status {
    fn text(&self, out: &mut Text) {
        self.registrations.iter().for_each(|found| registration(found, out));
        for error in &self.unreadable {
            out.styled(style::ERROR, "unreadable").end_line();
            problem(error, out);
        }
        if self.registrations.is_empty() {
            let words: Vec<&str> = EDITORS.iter().map(|editor| editor.id).collect();
            out.line("Lockgate is not registered with any editor.");
            out.next("lockgate mcp EDITOR enable", &format!("for one of {}", words.join(", ")));
        }
    }
}

fn registration(found: &Registration, out: &mut Text) {
    let tier = found.tier.map_or("no valid tier", |tier| tier.name());
    let write = if found.allow_write { ", with --allow-write" } else { "" };
    out.styled(style::BOLD, found.editor).plain(format!(": {} ({tier}{write})  ", found.name));
    let trouble = match &found.health {
        Health::Ok { tools } => {
            out.styled(style::GOOD, "ok").line(format!(", {}", counted(*tools, "tool")));
            None
        }
        Health::Failed { problem } => {
            out.styled(style::ERROR, "failed").end_line();
            Some(problem)
        }
        Health::NotStarted { problem } => {
            out.styled(style::WARNING, "not started").end_line();
            Some(problem)
        }
    };
    field("file", &found.file.to_string_lossy(), out);
    field("project", found.project.as_deref().unwrap_or("wherever the editor starts it"), out);
    trouble.into_iter().for_each(|error| problem(error, out));
}

fn problem(error: &Error, out: &mut Text) {
    field("problem", &error.to_string(), out);
    error.hint.iter().for_each(|hint| field("hint", hint, out));
}

fn field(name: &str, value: &str, out: &mut Text) {
    out.styled(style::DIM, format!("  {name:<9}")).line(value);
}
