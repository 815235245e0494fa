use std::io::IsTerminal;

use lockgate_common::Result;
use lockgate_mcp::Options;

use crate::commands::Exit;
use crate::context::Context;

pub fn run(options: &Options, context: &Context) -> Result<Exit> {
    let server = super::setup::server(options, context)?;
    if std::io::stdin().is_terminal() {
        context.ui.aside(|out| {
            out.line("Waiting for an MCP client on standard input. Ctrl-C stops it.");
            out.next("lockgate mcp --help", "shows how to connect an editor");
        });
    }
    server.serve_stdio()?;
    Ok(Exit::Fine)
}
