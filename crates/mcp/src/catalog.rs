//! Projects a clap tree onto the tools that one server offers.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;

use clap::Command;
use lockgate_common::{Error, Result};
use rmcp::model::{JsonObject, ToolAnnotations};

use crate::param::{self, Parameter};
use crate::{Options, Roots, Tier, Tool, Toolset, reply};

/// The longest tool name that model APIs accept.
const MAX_NAME: usize = 64;

/// A command that is a tool in some tier.
#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub tier: Tier,
    pub toolset: Toolset,
    /// The command's help line.
    pub summary: String,
    declared: Tool,
    pub(crate) path: Vec<String>,
    pub(crate) parameters: Vec<Parameter>,
    /// Why this server does not offer it.
    pub(crate) withheld: Option<Error>,
}

impl Entry {
    /// Checks a call's arguments, and writes them as the words that follow the command's name.
    pub fn words(&self, arguments: &JsonObject, roots: &Roots) -> Result<Vec<OsString>> {
        param::words(&self.parameters, arguments, roots)
    }

    /// The most that a call can do, with the parameters that this server offers.
    pub(crate) fn reach(&self) -> Tier {
        let has_force = self.parameters.iter().any(|parameter| parameter.is_destructive);
        if has_force { Tier::Destructive } else { self.tier }
    }
}

#[derive(Debug)]
pub struct Catalog {
    pub tier: Tier,
    prefix: String,
    entries: Vec<Entry>,
    /// Toolsets that were asked for by name.
    chosen: Vec<Toolset>,
}

impl Catalog {
    pub fn new(tree: Command, toolsets: &[Toolset], options: &Options, tier: Tier) -> Result<Self> {
        let toolset = |name: &str| {
            let known = toolsets.iter().find(|toolset| toolset.name == name.trim()).copied();
            known.ok_or_else(|| Error::unknown("toolset", name, toolsets.iter().map(|toolset| toolset.name)))
        };
        let chosen: Vec<Toolset> =
            options.toolsets.iter().map(|name| toolset(name)).collect::<Result<_>>()?;
        let prefix = options.tool_prefix.clone().unwrap_or_default();
        let tree = built(tree);
        let mut entries = Vec::new();
        for (path, command) in leaves(&tree) {
            let Some(declared @ Tool { tier: Some(needed), .. }) = command.get::<Tool>().copied() else {
                continue;
            };
            let toolset = toolset(declared.toolset)?;
            let name = tool_name(&prefix, &path)?;
            let withheld = if !chosen.is_empty() && !chosen.iter().any(|chosen| chosen.name == toolset.name) {
                Some(format!("it belongs to the `{}` toolset, which `--toolsets` leaves out", toolset.name))
            } else if needed > tier && !(options.allow_write && toolset.disposable) {
                Some(format!("it is {needed}, and this server is {tier}: it lacks `--allow-{needed}`"))
            } else {
                None
            };
            entries.push(Entry {
                withheld: withheld.map(|cause| {
                    Error::new(format!("tool `{name}` is not available"))
                        .cause(cause)
                        .hint("only the owner can change that, by starting the server differently")
                }),
                name,
                tier: needed,
                toolset,
                summary: command.get_about().map(ToString::to_string).unwrap_or_default(),
                declared,
                path: path.into_iter().map(str::to_owned).collect(),
                parameters: Parameter::all(command, tier),
            });
        }
        let catalog = Self { tier, prefix, entries, chosen };
        if catalog.served().next().is_none() {
            return Err(Error::new(format!("`{}` has no {tier} tools", options.toolsets.join(",")))
                .hint("choose other toolsets, or leave out `--toolsets`"));
        }
        Ok(catalog)
    }

    /// In the order of the tree, which never varies.
    pub fn served(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.withheld.is_none())
    }

    /// What `tools/list` answers.
    pub fn definitions(&self) -> Vec<rmcp::model::Tool> {
        let output_schema = Arc::new(reply::output_schema());
        let define = |entry: &Entry| {
            let Tool { title, guidance, idempotent, online_from, .. } = entry.declared;
            let description = format!("{}. {guidance}", entry.summary.trim_end_matches('.'));
            let tier = entry.reach();
            let annotations = ToolAnnotations::with_title(title)
                .read_only(tier == Tier::Readonly)
                .destructive(tier == Tier::Destructive)
                .idempotent(idempotent)
                .open_world(entry.toolset.uses_identity || online_from.is_some_and(|from| from <= self.tier));
            let input_schema = param::input_schema(&entry.parameters);
            rmcp::model::Tool::new(entry.name.clone(), self.with_prefix(description.trim_end()), input_schema)
                .with_title(title)
                .with_annotations(annotations)
                .with_raw_output_schema(output_schema.clone())
        };
        self.served().map(define).collect()
    }

    /// Served or withheld.
    pub(crate) fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// A toolset, served or asked for, whose identity remote callers would share.
    pub(crate) fn toolset_with_identity(&self) -> Option<&'static str> {
        let toolsets = self.chosen.iter().chain(self.served().map(|entry| &entry.toolset));
        toolsets.filter(|toolset| toolset.uses_identity).map(|toolset| toolset.name).next()
    }

    pub(crate) fn toolsets_without_identity(&self) -> Vec<&'static str> {
        let toolsets =
            self.entries.iter().map(|entry| entry.toolset).filter(|toolset| !toolset.uses_identity);
        BTreeSet::from_iter(toolsets.map(|toolset| toolset.name)).into_iter().collect()
    }

    /// `text`, with the tools that it names under their names here. A name that is also a plain word
    /// counts only in backticks.
    pub(crate) fn with_prefix(&self, text: &str) -> String {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let mut renamed = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            let is_marked = word.contains('_') || (renamed.ends_with('`') && piece.ends_with('`'));
            if is_marked && self.find(&format!("{}{word}", self.prefix)).is_some() {
                renamed.push_str(&self.prefix);
            }
            renamed.push_str(piece);
        }
        renamed
    }
}

/// The commands that say nothing of their tier. None of them is a tool; a test should find none.
pub fn undeclared(tree: Command) -> Vec<String> {
    let tree = built(tree);
    let silent = leaves(&tree).into_iter().filter(|(_, command)| command.get::<Tool>().is_none());
    silent.map(|(path, _)| path.join(" ")).collect()
}

fn built(tree: Command) -> Command {
    let mut tree = tree.disable_help_subcommand(true);
    tree.build();
    tree
}

/// Every command without subcommands, but for those at or below a hidden one or a [`Tool::NEVER`].
fn leaves(command: &Command) -> Vec<(Vec<&str>, &Command)> {
    let mut found = Vec::new();
    for child in command.get_subcommands() {
        if child.is_hide_set() || child.get::<Tool>().is_some_and(|tool| tool.tier.is_none()) {
            continue;
        }
        let below = if child.has_subcommands() { leaves(child) } else { vec![(Vec::new(), child)] };
        found.extend(below.into_iter().map(|(path, leaf)| ([&[child.get_name()], &path[..]].concat(), leaf)));
    }
    found
}

fn tool_name(prefix: &str, path: &[&str]) -> Result<String> {
    let name = format!("{prefix}{}", path.join("_").replace('-', "_"));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() > MAX_NAME
        || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        || !name.chars().all(is_allowed)
    {
        return Err(Error::new(format!("`--tool-prefix {prefix}` gives names that clients reject"))
            .cause(format!("one would be `{name}`"))
            .hint(format!("start with a letter, use letters, digits, `_` and `-`, and keep names to {MAX_NAME} characters")));
    }
    Ok(name)
}
