//! All that reaches the terminal.

pub mod findings;
mod json;
mod progress;
mod text;

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use lockgate_common::{Error, OrFail, Result};
use serde::Serialize;

pub use progress::Progress;
pub use text::{Text, style};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

/// A command's result. It is its own JSON.
pub trait Render: Serialize {
    fn text(&self, out: &mut Text);
}

impl Render for () {
    fn text(&self, _: &mut Text) {}
}

#[derive(Debug, Clone, Copy)]
pub struct Ui {
    pub format: Format,
}

impl Ui {
    pub fn new(format: Format) -> Self {
        Self { format }
    }

    pub fn render(self, report: &impl Render) -> Result<()> {
        match self.format {
            Format::Json => self.json(report),
            _ => self.text(|out| report.text(out)),
        }
    }

    pub fn json(self, value: &impl Serialize) -> Result<()> {
        written(json::write(std::io::stdout().lock(), value, std::io::stdout().is_terminal()))
    }

    pub fn text(self, write: impl FnOnce(&mut Text)) -> Result<()> {
        let mut out = Text::new(AutoStream::choice(&std::io::stdout()) != ColorChoice::Never);
        write(&mut out);
        self.bytes(out.as_str().as_bytes())
    }

    /// Writes to standard output as it is.
    pub fn bytes(self, bytes: &[u8]) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
    }

    /// Says something on standard error, apart from the result.
    pub fn aside(self, write: impl FnOnce(&mut Text)) {
        let mut out = Text::new(AutoStream::choice(&std::io::stderr()) != ColorChoice::Never);
        write(&mut out);
        // There is nowhere left to report a failure to.
        let _ = std::io::stderr().write_all(out.as_str().as_bytes());
    }

    /// Asks on standard error. Anything but a yes is a no.
    pub fn confirm(self, question: &str) -> Result<bool> {
        self.aside(|out| _ = out.styled(style::BOLD, format!("{question} [y/N] ")));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).or_fail(|| "cannot read the answer")?;
        Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        let error = Error {
            message: redact(&error.message),
            cause: error.cause.as_deref().map(redact),
            hint: error.hint.as_deref().map(redact),
        };
        if self.format != Format::Json || self.json(&serde_json::json!({"error": error})).is_err() {
            self.aside(|out| out.error(&error));
        }
        ExitCode::from(2)
    }
}

impl Text {
    pub fn error(&mut self, error: &Error) {
        self.styled(style::ERROR, "error").plain(": ").line(&error.message);
        for (label, text) in [("cause", &error.cause), ("hint", &error.hint)] {
            if let Some(text) = text {
                self.styled(style::BOLD, label).plain(": ").lines(text);
            }
        }
    }
}

/// The secret detector, in the form that the libraries take it.
pub fn redact(text: &str) -> String {
    lockgate_gates::redact(text).into_owned()
}

/// A reader that has seen enough, such as `head`, is no failure.
fn written(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new("cannot write the output").cause(cause))
        }
        _ => Ok(()),
    }
}
