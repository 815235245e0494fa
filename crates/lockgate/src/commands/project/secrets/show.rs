use std::io::IsTerminal;

use lockgate_common::{Error, Result};
use lockgate_mcp::Tool;
use lockgate_project::secrets::Name;
use serde_json::{Map, Value, json};

use super::{DomainArg, with_secrets};
use crate::context::Context;
use crate::ui::{Format, style};

/// Print secret values. A single one is piped byte for byte
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Print {
    /// NAME/KEY or NAME/NAMESPACE/KEY; or words that the file name must have
    #[arg(value_name = "WORD", required_unless_present_any = ["name", "all"])]
    matching: Vec<String>,
    /// The Secret's name
    #[arg(long)]
    name: Option<String>,
    /// The Secret's namespace
    #[arg(long, short)]
    namespace: Option<String>,
    /// Every value in the store
    #[arg(long, conflicts_with_all = ["matching", "name"])]
    all: bool,
    #[command(flatten)]
    domain: DomainArg,
}

/// Print one Secret's keys as `export` lines, for a POSIX shell to evaluate
#[derive(clap::Args)]
#[command(add = Tool::NEVER)]
pub struct Env {
    /// The Secret's name
    #[arg(value_name = "NAME", required_unless_present = "name")]
    secret: Option<String>,
    /// The same, as lok8s takes it
    #[arg(long, conflicts_with = "secret")]
    name: Option<String>,
    /// The Secret's namespace
    #[arg(long, short, default_value = Name::DEFAULT_NAMESPACE)]
    namespace: String,
    #[command(flatten)]
    domain: DomainArg,
}

impl Print {
    pub fn run(&self, context: &Context) -> Result<()> {
        let words = match self.matching.as_slice() {
            [key] if key.contains('/') || self.name.is_some() => {
                vec![Name::parse(key, self.name.as_deref(), self.namespace.as_deref())?.file_name()]
            }
            words => self.name.iter().chain(&self.namespace).chain(words).cloned().collect(),
        };
        let values = with_secrets(context, &self.domain, |secrets| secrets.values(&words))?;
        let as_text = |(name, value): &(Name, Vec<u8>)| match str::from_utf8(value) {
            Ok(text) => Ok((name.file_name(), text.to_owned())),
            Err(_) => Err(Error::new(format!("{} is not text", name.file_name()))
                .hint("print it alone, into a file or a pipe")),
        };
        let texts = || values.iter().map(as_text).collect::<Result<Vec<_>>>();
        match (context.ui.format, values.as_slice()) {
            (Format::Json, _) => context.ui.json(&json!({ "values": object(texts()?) })),
            (_, [(_, value)]) if !std::io::stdout().is_terminal() => context.ui.bytes(value),
            _ => {
                let texts = texts()?;
                context.ui.text(|out| {
                    for (file, text) in &texts {
                        if texts.len() > 1 {
                            out.styled(style::BOLD, file).plain(": ");
                        }
                        out.lines(text);
                    }
                })
            }
        }
    }
}

impl Env {
    pub fn run(&self, context: &Context) -> Result<()> {
        let name = self.secret.as_deref().or(self.name.as_deref()).unwrap_or_default();
        let variables =
            with_secrets(context, &self.domain, |secrets| secrets.variables(name, &self.namespace))?;
        if context.ui.format == Format::Json {
            return context.ui.json(&json!({ "variables": object(variables) }));
        }
        let export =
            |(name, value): &(String, String)| format!("export {name}='{}'\n", value.replace('\'', r"'\''"));
        let script: String = variables.iter().map(export).collect();
        match std::io::stdout().is_terminal() {
            true => context.ui.text(|out| _ = out.lines(&script)),
            false => context.ui.bytes(script.as_bytes()),
        }
    }
}

fn object(pairs: Vec<(String, String)>) -> Map<String, Value> {
    pairs.into_iter().map(|(name, value)| (name, value.into())).collect()
}
