use std::io::{IsTerminal, Read};

use lockgate_common::{Error, OrFail, Result};
use lockgate_mcp::{Param, Tool};
use lockgate_project::secrets::{Alphabet, Entry, MAX_VALUE_BYTES, Name, State, generate};

use super::{DomainArg, with_secrets};
use crate::context::Context;
use crate::ui::{Render, Text, style};

#[derive(clap::Args)]
struct Which {
    /// NAME/KEY or NAME/NAMESPACE/KEY; or only KEY, with --name
    #[arg(value_name = "KEY")]
    entry: String,
    /// The Secret's name
    #[arg(long)]
    name: Option<String>,
    /// The Secret's namespace [default: default]
    #[arg(long, short)]
    namespace: Option<String>,
    /// Replace the value that is there
    #[arg(long, add = Param::Destructive)]
    force: bool,
    #[command(flatten)]
    domain: DomainArg,
}

/// Store a value from standard input or a prompt
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Set {
    #[command(flatten)]
    which: Which,
    /// Keep the line end after a value of one line
    #[arg(long)]
    raw: bool,
    /// Caught here, since the parser's own error would repeat it.
    #[arg(hide = true)]
    stray: Vec<String>,
}

/// Store a random value without showing it
#[derive(clap::Args)]
#[command(add = Tool::destructive("project", "Generate a secret").guidance(
    "Name the file in a secretGenerator's `files`. Next: secrets_encrypt."
))]
pub struct Generate {
    #[command(flatten)]
    which: Which,
    /// How many characters
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(8..=4096))]
    length: u16,
    /// Which characters
    #[arg(long, default_value = "alphanum", ignore_case = true)]
    chars: Chars,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Chars {
    Alphanum,
    #[value(name = "alphanum+symbols")]
    Symbols,
    Hex,
    Base64url,
}

impl Which {
    fn name(&self) -> Result<Name> {
        Name::parse(&self.entry, self.name.as_deref(), self.namespace.as_deref())
    }
}

impl Set {
    pub fn run(&self, context: &Context) -> Result<()> {
        // `-` is the custom for standard input.
        if self.stray.iter().any(|word| word != "-") {
            return Err(Error::new("a value is never an argument")
                .cause("other users and your shell's history would see it")
                .hint("run `lockgate secrets set NAME/KEY`, and type the value or pipe it in"));
        }
        let name = self.which.name()?;
        with_secrets(context, &self.which.domain, |secrets| {
            let value = self.read(&name).or_fail(|| "cannot read the value")?;
            context.ui.render(&secrets.set(name, &value, self.which.force)?)
        })
    }

    fn read(&self, name: &Name) -> std::io::Result<Vec<u8>> {
        if std::io::stdin().is_terminal() {
            return rpassword::prompt_password(format!("Value of {}/{}: ", name.name, name.key))
                .map(String::into_bytes);
        }
        let mut value = Vec::new();
        std::io::stdin().take(MAX_VALUE_BYTES as u64 + 3).read_to_end(&mut value)?;
        // `echo` ends a password with a line end that is no part of it. A PEM file or binary data keeps every byte.
        let line = str::from_utf8(&value)
            .ok()
            .and_then(|text| text.strip_suffix("\r\n").or(text.strip_suffix('\n')));
        if let Some(line) = line.filter(|line| !self.raw && !line.contains(['\n', '\0'])) {
            value.truncate(line.len());
        }
        Ok(value)
    }
}

impl Generate {
    pub fn run(&self, context: &Context) -> Result<()> {
        let alphabet = match self.chars {
            Chars::Alphanum => Alphabet::Alphanumeric,
            Chars::Symbols => Alphabet::Symbols,
            Chars::Hex => Alphabet::Hex,
            Chars::Base64url => Alphabet::Base64Url,
        };
        let (name, value) = (self.which.name()?, generate(self.length.into(), alphabet)?);
        context.ui.render(&with_secrets(context, &self.which.domain, |secrets| {
            secrets.add(name, &value, self.which.force)
        })?)
    }
}

impl Render for Entry {
    fn text(&self, out: &mut Text) {
        out.styled(style::GOOD, "stored ").line(&self.file);
        if self.state != State::Encrypted {
            out.next("lockgate secrets encrypt", "make the copy to commit");
        }
    }
}
