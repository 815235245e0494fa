mod clear;
mod delete;
mod ignore;
mod list;
pub mod remediate;
mod reopen;
mod report;
mod stats;

use std::path::Path;

use lockgate_common::{Error, Located, Result, locate};
use lockgate_findings::{Filter, Store, shell_word};
use lockgate_mcp::Tool;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    List(list::Args),
    Stats(stats::Args),
    Report(report::Args),
    /// Show how to mend a finding
    #[command(add = Tool::readonly("check", "Get a finding's fix").guidance(
        "Changes nothing. If confidence is deterministic, apply the recipe as written with your own tools: file_edits, \
         then commands. If it is guided, follow claude_prompt. Next: run the check again."
    ))]
    Remediate(remediate::Args),
    Ignore(ignore::Args),
    Reopen(reopen::Args),
    Delete(delete::Args),
    Clear(clear::Args),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::List(args) => args.run(context),
            Self::Stats(args) => args.run(context),
            Self::Report(args) => args.run(context),
            Self::Remediate(args) => args.run(context),
            Self::Ignore(args) => args.run(context),
            Self::Reopen(args) => args.run(context),
            Self::Delete(args) => args.run(context),
            Self::Clear(args) => args.run(context),
        }
    }
}

/// The findings of `project` that the caller may see.
///
/// With no project, a tool call gets all within its roots. A person gets those of the project that they
/// are in, or all if that was never checked.
fn scope(context: &Context, store: &Store, project: Option<&Path>) -> Result<Filter> {
    let project = match project {
        Some(path) => Some(checked_project(store, path)?),
        None if context.call.is_some() => None,
        None => {
            let here = locate(None)?;
            store.knows(&here.root)?.then_some(here)
        }
    };
    Ok(Filter { roots: context.roots().map(<[_]>::to_vec), project, ..Filter::default() })
}

fn checked_project(store: &Store, path: &Path) -> Result<Located> {
    let located = match (locate(Some(path)), std::path::absolute(path)) {
        (Ok(located), _) => located,
        // Findings outlive their folder, and can still be listed and cleared.
        (Err(missing), Ok(gone)) => {
            let root = gone.components().collect::<std::path::PathBuf>();
            return if store.knows(&root)? {
                Ok(Located { root, part: String::new() })
            } else {
                Err(missing)
            };
        }
        (Err(missing), Err(_)) => return Err(missing),
    };
    if !store.knows(&located.root)? {
        return Err(Error::new(format!("{} has not been checked", located.project()))
            .hint(format!("run `lockgate check {}` first", shell_word(&located.project()))));
    }
    Ok(located)
}

/// Takes `12`, and `#12` as the text output writes it.
fn parse_id(text: &str) -> Result<i64, String> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "a finding's id is a number; `lockgate findings list` shows them".to_owned())
}
