use lockgate_common::Result;
use lockgate_toolchain::{Origin, PACKAGES, Package, Program, install, is_installed};
use serde::Serialize;

use super::workspace::{Workspace, download_bar};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download pinned, checksum-verified programs into LOCKGATE_HOME
    Install {
        /// kustomize, helm, sops, kubectl, etcd, kubernetes, kind or tilt [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Show the pinned programs, and which copy of each is used
    List,
}

#[derive(Serialize)]
struct Listing {
    packages: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    version: &'static str,
    sha256: &'static str,
    programs: &'static [&'static str],
    installed: bool,
    used: Option<Program>,
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let mut packages: Vec<_> = PACKAGES.iter().collect();
        if let Self::Install { names } = self {
            if !names.is_empty() {
                packages = names.iter().map(|name| Package::named(name)).collect::<Result<_>>()?;
            }
            for package in &packages {
                install(&context.home, package, &download_bar(context.ui))?;
            }
        }
        let toolchain = Workspace::open(context, None)?.toolchain;
        let rows = PACKAGES.iter().filter(|package| packages.contains(package)).map(|package| {
            let &Package { name, version, sha256, programs, .. } = package;
            Row {
                name,
                version,
                sha256,
                programs,
                installed: is_installed(&context.home, package),
                used: toolchain.find(programs[0]),
            }
        });
        context.ui.render(&Listing { packages: rows.collect() })?;
        Ok(Exit::Fine)
    }
}

impl Render for Listing {
    fn text(&self, out: &mut Text) {
        let row = |row: &Row| {
            let state =
                if row.installed { (style::GOOD, "installed") } else { (style::DIM, "not installed") };
            let used = row.used.iter().map(|used| match used.origin {
                Origin::Pinned => used.path.display().to_string(),
                Origin::Path | Origin::Project => format!("{} is used instead", used.path.display()),
            });
            [
                (style::BOLD, row.name.into()),
                (style::PLAIN, row.version.into()),
                (state.0, state.1.into()),
                (style::DIM, used.collect()),
            ]
        };
        out.table(&self.packages.iter().map(row).collect::<Vec<_>>());
    }
}
