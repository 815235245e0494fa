use lockgate_common::Result;

use super::Exit;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(&self, _context: &Context) -> Result<Exit> {
        match *self {}
    }
}

pub const GATES: &[&lockgate_findings::About] = &[];
