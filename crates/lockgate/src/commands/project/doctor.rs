use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_project::doctor::{Check, Status, diagnose};
use serde::Serialize;

use super::workspace::{DomainArg, Workspace};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Say which programs, keys or approvals are missing, and how to mend that
#[derive(clap::Args)]
#[command(add = Tool::readonly("project", "Diagnose the set-up").guidance("Use when a tool cannot run. Give its hints to the owner."))]
pub struct Args {
    #[command(flatten)]
    domain: DomainArg,
}

#[derive(Serialize)]
struct Diagnosis {
    ok: bool,
    checks: Vec<Check>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let Workspace { located, toolchain, .. } = Workspace::open(context, None)?;
        let checks = diagnose(&context.home, &located, &toolchain, self.domain.domain.as_deref());
        let ok = checks.iter().all(|check| check.status != Status::Problem);
        context.ui.render(&Diagnosis { ok, checks })?;
        Ok(if ok { Exit::Fine } else { Exit::Negative })
    }
}

impl Render for Diagnosis {
    fn text(&self, out: &mut Text) {
        for check in &self.checks {
            let (style, word) = match check.status {
                Status::Ok => (style::GOOD, "ok"),
                Status::Note => (style::INFO, "note"),
                Status::Problem => (style::ERROR, "problem"),
            };
            out.styled(style, format!("{word:9}")).plain(format!("{:12}", check.name)).plain(&check.detail);
            if let Some(hint) = &check.hint {
                out.styled(style::DIM, format!("; {hint}"));
            }
            out.end_line();
        }
    }
}
