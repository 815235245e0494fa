use lockgate_common::Result;
use lockgate_findings::shell_word;
use lockgate_mcp::{Endpoint, HttpOptions, Options};

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Serve the tools over streamable HTTP, at /mcp
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    http: HttpOptions,
    #[command(flatten)]
    server: Options,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let server = super::setup::server(&self.server, context)?;
        server.serve_http(&self.http, |endpoint| context.ui.render(endpoint))?;
        Ok(Exit::Fine)
    }
}

impl Render for Endpoint {
    fn text(&self, out: &mut Text) {
        out.plain(format!("Serving the {} tier at ", self.tier)).styled(style::BOLD, &self.url).end_line();
        let mut command = format!("claude mcp add --transport http lockgate {}", shell_word(&self.url));
        if let Some(file) = self.token_file.as_ref().map(|file| file.to_string_lossy()) {
            out.line(format!("The bearer token is in {file}"));
            command += &format!(" --header \"Authorization: Bearer $(cat {})\"", shell_word(&file));
        }
        if !self.loopback {
            out.styled(style::WARNING, "warning");
            out.line(
                ": other machines can reach this address, and HTTP is not encrypted; use a tunnel or a proxy",
            );
        }
        out.next(command, "connects Claude Code");
    }
}
