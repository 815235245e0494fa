use lockgate_common::Result;
use lockgate_mcp::{Param, Tool};
use lockgate_project::secrets::Initialized;

use super::{DomainArg, with_secrets};
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Set up encryption: write .sops.yaml with your public key, making a key if you have none
#[derive(clap::Args)]
#[command(add = Tool::mutating("project", "Set up secret encryption").idempotent().guidance(
    "The owner must then approve the recipient with `lockgate trust`. Next: secrets_encrypt."
))]
pub struct Init {
    /// The key to use: an SSH ed25519 key or an age recipient, or a file that holds one
    #[arg(long, value_name = "KEY", visible_alias = "key", add = Param::Never)]
    ssh_key: Option<String>,
    #[command(flatten)]
    domain: DomainArg,
}

/// Let another key read the secrets, and encrypt them anew
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Add {
    /// An age recipient or an SSH ed25519 public key, or a file that holds one
    key: String,
    #[command(flatten)]
    domain: DomainArg,
}

/// Stop a key from reading the secrets, and encrypt them anew
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Remove {
    /// An age recipient or an SSH ed25519 public key, or a file that holds one
    key: String,
    /// Even if it is your only key
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    domain: DomainArg,
}

impl Init {
    pub fn run(&self, context: &Context) -> Result<()> {
        context
            .ui
            .render(&with_secrets(context, &self.domain, |secrets| secrets.init(self.ssh_key.as_deref()))?)
    }
}

impl Add {
    pub fn run(&self, context: &Context) -> Result<()> {
        context.ui.render(&with_secrets(context, &self.domain, |secrets| secrets.add_key(&self.key))?)
    }
}

impl Remove {
    pub fn run(&self, context: &Context) -> Result<()> {
        context.ui.render(&with_secrets(context, &self.domain, |secrets| {
            secrets.remove_key(&self.key, self.force)
        })?)?;
        context.ui.aside(|out| {
            _ = out.line("That key still opens the copies in git's history, so change the values too.")
        });
        Ok(())
    }
}

impl Render for Initialized {
    fn text(&self, out: &mut Text) {
        if self.created {
            out.styled(style::GOOD, "wrote ").line(&self.config);
        }
        out.line(format!("Your public key is {}", self.recipient));
        match &self.identity {
            Some(file) if self.identity_created => {
                out.line(format!("Its private half is new, in {file}. Back it up."))
            }
            Some(source) => out.line(format!("Its private half is in {source}.")),
            None => out.line("To decrypt, name its private half in LOK8S_SSH_KEY or SOPS_AGE_KEY_FILE."),
        };
        if self.is_recipient {
            out.next("lockgate secrets set NAME/KEY", "store a value");
        } else {
            out.line(format!("{} does not name it.", self.config));
            out.next(
                format!("lockgate secrets add-key {}", self.recipient),
                "for someone who can decrypt to run",
            );
        }
    }
}
