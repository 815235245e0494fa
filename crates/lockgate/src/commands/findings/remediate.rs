use std::path::Path;

use lockgate_common::Result;
use lockgate_findings::{Confidence, EditOp, Finding, Remediation, Remedy, Status, shell_word};
use lockgate_gates::Reader;
use lockgate_mcp::Param;
use serde::Serialize;

use crate::catalog;
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

// Its help and its tool are declared by each of the two commands that take these.
#[derive(clap::Args)]
pub struct Args {
    /// The finding's id
    #[arg(value_parser = super::parse_id)]
    id: i64,
    /// Print only the prompt for an agent
    #[arg(long, add = Param::Never)]
    prompt: bool,
}

#[derive(Serialize)]
struct Answer {
    finding: Finding,
    remediation: Remediation,
    #[serde(skip)]
    verify: String,
    #[serde(skip)]
    prompt_only: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let finding = context.store()?.get(self.id, context.roots())?;
        let (summary, remedy) = if finding.status == Status::Resolved {
            ("It is resolved, so there is nothing to do.", Remedy::Steps(Vec::new()))
        } else if let Some(rule) = catalog::rule_of(&finding) {
            let config = catalog::config(Path::new(&finding.project))?;
            (rule.advice, lockgate_gates::remedy(&context.home, &config, &finding)?)
        } else {
            (catalog::advice(&finding), Remedy::Steps(Vec::new()))
        };
        let project = shell_word(&finding.project);
        let verify = match catalog::own_command(&finding.gate_id) {
            Some(command) => format!("lockgate {command} {project}"),
            None => format!("lockgate check {project} {}", finding.gate_id),
        };
        let remediation = Remediation::new(&finding, summary, remedy, &verify);
        context.ui.render(&Answer { finding, remediation, verify, prompt_only: self.prompt })?;
        Ok(Exit::Fine)
    }
}

impl Render for Answer {
    fn text(&self, out: &mut Text) {
        let Self { finding, remediation, .. } = self;
        if self.prompt_only {
            out.lines(&remediation.claude_prompt);
            return;
        }
        // Once it is resolved, another line may have taken its place.
        let shown =
            Finding { line: finding.line.filter(|_| finding.status != Status::Resolved), ..finding.clone() };
        out.finding(&shown, &mut Reader::on_disk(Path::new(&finding.project))).line(&remediation.summary);
        for (index, step) in remediation.steps.iter().enumerate() {
            out.line(format!("  {}. {step}", index + 1));
        }
        if remediation.confidence == Confidence::Deterministic {
            recipe(out, remediation);
        }
        out.end_line().next(&self.verify, "shows whether it is mended");
        out.next(format!("lockgate findings ignore {} --reason TEXT", finding.id), "if it is meant to be so");
    }
}

fn recipe(out: &mut Text, Remediation { recipe, .. }: &Remediation) {
    for edit in &recipe.file_edits {
        let line = edit.line.unwrap_or_default();
        let action = match edit.op {
            EditOp::Create => "Create".to_owned(),
            EditOp::Append => "Append to".to_owned(),
            EditOp::InsertBeforeLine => format!("Insert before line {line} of"),
            EditOp::ReplaceLine => format!("Replace line {line} of"),
        };
        out.end_line().styled(style::BOLD, format!("{action} {}:", edit.path)).end_line();
        edit.content
            .trim_start()
            .lines()
            .for_each(|line| _ = out.plain("  ").styled(style::GOOD, line).end_line());
    }
    if !recipe.commands.is_empty() {
        out.end_line().styled(style::BOLD, "Run, at the project root:").end_line();
    }
    for command in &recipe.commands {
        out.styled(style::DIM, format!("  # {}", command.note))
            .end_line()
            .plain("  ")
            .styled(style::COMMAND, &command.run)
            .end_line();
    }
    for caveat in &recipe.caveats {
        out.end_line().styled(style::WARNING, "note").plain(": ").line(caveat);
    }
}
