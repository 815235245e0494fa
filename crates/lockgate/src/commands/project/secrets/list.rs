use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_project::secrets::{Entry, State};
use serde::Serialize;

use super::{DomainArg, with_secrets};
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// List the stored secrets and whether each is encrypted. Shows no value
#[derive(clap::Args)]
#[command(add = Tool::readonly("project", "List secrets").guidance("`plaintext` and `stale` ones need encrypting."))]
pub struct Args {
    #[command(flatten)]
    domain: DomainArg,
}

#[derive(Serialize)]
struct Listing {
    store: String,
    secrets: Vec<Entry>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        with_secrets(context, &self.domain, |secrets| {
            let entries = secrets.store.list(secrets.home, secrets.toolchain)?;
            context.ui.render(&Listing { store: secrets.store.name(), secrets: entries })
        })
    }
}

impl Render for Listing {
    fn text(&self, out: &mut Text) {
        let row = |entry: &Entry| {
            let (style, state, advice) = match entry.state {
                State::Encrypted => (style::GOOD, "encrypted", ""),
                State::Stale if entry.changed_elsewhere => {
                    (style::ERROR, "stale", "the encrypted file was changed elsewhere")
                }
                State::Stale => (style::WARNING, "stale", "run `lockgate secrets encrypt`"),
                State::Plaintext => (style::WARNING, "plaintext", "run `lockgate secrets encrypt`"),
                State::NeedsDecrypt => (style::INFO, "needs decrypt", "run `lockgate secrets decrypt`"),
                State::Unverified => {
                    (style::INFO, "unverified", "comparing it takes sops, your key and an intact twin")
                }
            };
            [
                (style::PLAIN, entry.name.file_name()),
                (style, state.to_owned()),
                (style::DIM, advice.to_owned()),
            ]
        };
        out.table(&self.secrets.iter().map(row).collect::<Vec<_>>());
        if self.secrets.is_empty() {
            out.line(format!("{} holds no secret.", self.store))
                .next("lockgate secrets set NAME/KEY", "store one");
        }
    }
}
