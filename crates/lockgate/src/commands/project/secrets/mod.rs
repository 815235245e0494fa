mod keys;
mod list;
mod show;
mod store;
mod sync;

use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_project::Project;
use lockgate_project::secrets::{Changed, Secrets, Store};

use super::workspace::{DomainArg, Workspace};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

#[derive(clap::Subcommand)]
pub enum Command {
    Init(keys::Init),
    Set(store::Set),
    Generate(store::Generate),
    List(list::Args),
    Encrypt(sync::Encrypt),
    Decrypt(sync::Decrypt),
    AddKey(keys::Add),
    RemoveKey(keys::Remove),
    Print(show::Print),
    Env(show::Env),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(context),
            Self::Set(args) => args.run(context),
            Self::Generate(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Encrypt(args) => args.run(context),
            Self::Decrypt(args) => args.run(context),
            Self::AddKey(args) => args.run(context),
            Self::RemoveKey(args) => args.run(context),
            Self::Print(args) => args.run(context),
            Self::Env(args) => args.run(context),
        }?;
        Ok(Exit::Fine)
    }
}

/// Does `work` on the domain's store.
fn with_secrets<T>(
    context: &Context,
    domain: &DomainArg,
    work: impl FnOnce(&Secrets) -> Result<T>,
) -> Result<T> {
    let Workspace { located, toolchain, trust, .. } = Workspace::open(context, None)?;
    let project = Project::require(&located)?;
    let store = Store::of(&project, &project.active_beyond_doubt(domain.domain.as_deref())?)?;
    work(&Secrets { store, home: &context.home, toolchain: &toolchain, trust: trust.as_ref() })
}

impl Render for Changed {
    fn text(&self, out: &mut Text) {
        for file in &self.written {
            out.styled(style::GOOD, "wrote ").line(file);
        }
        if self.written.is_empty() || self.unchanged > 0 {
            out.line(format!("{} needed no change.", counted(self.unchanged, "value")));
        }
    }
}
