//! The command line. Commands take arguments, call a library and render its report.

mod catalog;
mod commands;
mod context;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use lockgate_common::{Error, Result};

use commands::{Cli, Exit};
use context::Context;
use ui::{Format, Ui};

/// A check frees on one thread much of what it allocates on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // A panic's message can quote the text that was being searched.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!(
            "lockgate: internal error at {}",
            panic.location().map_or_else(String::new, ToString::to_string)
        );
    }));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && asks_for_json() => {
            return Ui::new(Format::Json).fail(&usage_error(&usage));
        }
        Err(usage) => usage.exit(),
    };
    let ui = Ui::new(cli.output);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&cli, ui)));
    match outcome.unwrap_or_else(|_| Err(Error::new("internal error").hint("please report it as a bug"))) {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Negative) => ExitCode::FAILURE,
        Err(error) => ui.fail(&error),
    }
}

fn run(cli: &Cli, ui: Ui) -> Result<Exit> {
    cli.command.run(&Context::from_env(ui, (&cli.identity).into())?)
}

/// For when the arguments do not parse, and so cannot say.
fn asks_for_json() -> bool {
    let arguments: Vec<_> = std::env::args_os().take_while(|argument| argument != "--").collect();
    arguments.iter().any(|argument| argument == "--output=json")
        || arguments.windows(2).any(|pair| (pair[0] == "--output" || pair[0] == "-o") && pair[1] == "json")
}

fn usage_error(usage: &clap::Error) -> Error {
    let text = usage.render().to_string();
    let mut paragraphs =
        text.split("\n\n").map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
    let message = paragraphs.next().unwrap_or_default();
    let tip = paragraphs.find_map(|paragraph| paragraph.strip_prefix("tip: ").map(str::to_owned));
    Error::new(message.trim_start_matches("error: "))
        .hint(tip.unwrap_or_else(|| "add --help to see the usage".to_owned()))
}
