//! `mcp EDITOR enable | disable | list`, for every editor in the table.

mod disable;
mod enable;
mod list;

use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgMatches, FromArgMatches, Subcommand};
use lockgate_common::Result;
use lockgate_mcp::editors::{EDITORS, Editor, default_server_name};

use crate::commands::Exit;
use crate::context::Context;

pub struct Command {
    editor: &'static Editor,
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Enable(enable::Args),
    Disable(disable::Args),
    List(list::Args),
}

#[derive(clap::Args)]
struct WhichFile {
    /// Use the project's settings file, not the user's
    #[arg(long)]
    workspace: bool,
    /// Use this settings file, not the user's or the project's
    #[arg(long, value_name = "FILE")]
    config_path: Option<PathBuf>,
}

#[derive(clap::Args)]
struct WhichEntry {
    /// The entry's name [default: the executable's name]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    server_name: Option<String>,
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match &self.action {
            Action::Enable(args) => args.run(self.editor, context)?,
            Action::Disable(args) => args.run(self.editor, context)?,
            Action::List(args) => args.run(self.editor, context)?,
        }
        Ok(Exit::Fine)
    }
}

impl WhichFile {
    fn path(&self, editor: &Editor, project: &Path) -> Result<PathBuf> {
        match &self.config_path {
            Some(path) => Ok(path.clone()),
            None if self.workspace => editor.workspace_file(project),
            None => editor.user_file(),
        }
    }
}

impl WhichEntry {
    fn name(&self) -> Result<String> {
        self.server_name.clone().map_or_else(default_server_name, Ok)
    }
}

impl Subcommand for Command {
    fn augment_subcommands(parent: clap::Command) -> clap::Command {
        parent.subcommands(EDITORS.iter().map(|editor| {
            clap::Command::new(editor.id)
                .about(format!("Register the server with {}", editor.title))
                .subcommand_required(true)
                .arg_required_else_help(true)
                // Built only when needed, since every start of the program would pay for it.
                .defer(Action::augment_subcommands)
        }))
    }

    fn augment_subcommands_for_update(parent: clap::Command) -> clap::Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        EDITORS.iter().any(|editor| editor.id == name)
    }
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = EDITORS.iter().find_map(|editor| Some((editor, matches.subcommand_matches(editor.id)?)));
        let (editor, matches) = chosen.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        Ok(Self { editor, action: Action::from_arg_matches(matches)? })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
