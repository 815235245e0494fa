//! What the commands on manifests share: the project, its programs and its approvals.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use lockgate_common::{Located, OrFail, Result, is_git_root, locate};
use lockgate_project::trust::{self, Trust};
use lockgate_project::{Bounds, Project, Renderer};
use lockgate_toolchain::{Package, Toolchain};

use crate::context::Context;
use crate::ui::{Progress, Ui};

#[derive(clap::Args)]
pub struct DomainArg {
    /// A domain other than the active one
    #[arg(long)]
    pub domain: Option<String>,
}

pub struct Workspace<'a> {
    context: &'a Context,
    pub located: Located,
    pub bounds: Bounds,
    pub toolchain: Toolchain,
    /// In a tool call, the approvals that it needs. A person needs none but for the project's programs.
    pub trust: Option<Trust>,
}

impl<'a> Workspace<'a> {
    /// A person at a terminal gets missing programs installed. A tool call or a script downloads nothing.
    pub fn open(context: &'a Context, path: Option<&Path>) -> Result<Self> {
        let located = locate(path)?;
        let mut toolchain = trust::toolchain(&context.home, &located, context.roots().unwrap_or_default())?;
        if context.call.is_none() && std::io::stderr().is_terminal() {
            toolchain = toolchain.installing(download_bar(context.ui));
        }
        // A folder that is its own root is often one overlay, whose base lies beside it.
        let is_whole = is_git_root(&located.root) || Project::enclosing(&located).is_some();
        let beyond = match context.roots() {
            Some(roots) => roots.to_vec(),
            None if is_whole => Vec::new(),
            None => everywhere(&located),
        };
        let trust = context.call.as_ref().map(|_| Trust::load(&context.home, &located.root)).transpose()?;
        Ok(Self { context, bounds: Bounds::new(&located.root).and(beyond), located, toolchain, trust })
    }

    /// Lets a person name files outside the project by `..`, as kustomize does. Not for readonly commands.
    pub fn unconfined(mut self) -> Self {
        if self.context.call.is_none() {
            self.bounds = self.bounds.and(everywhere(&self.located));
        }
        self
    }

    pub fn renderer(&self) -> Renderer<'_> {
        Renderer { home: &self.context.home, toolchain: &self.toolchain, bounds: &self.bounds }
    }
}

/// What `--values` names, with its links resolved.
pub fn values_files(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let real = |file: &PathBuf| file.canonicalize().or_fail(|| format!("cannot open {}", file.display()));
    given.iter().map(real).collect::<Result<_>>().map_err(|error| error.hint("give --values a file"))
}

fn everywhere(located: &Located) -> Vec<PathBuf> {
    located.root.ancestors().last().map(Path::to_owned).into_iter().collect()
}

/// Announces each download, and on a terminal shows a bar until it ends.
pub fn download_bar(ui: Ui) -> impl Fn(&Package, u64) + Send + Sync {
    let bars = Mutex::new(BTreeMap::new());
    move |package, received| {
        let Ok(mut bars) = bars.lock() else { return };
        let bar = bars.entry(package.name).or_insert_with(|| {
            let Package { name, version, size, .. } = package;
            ui.aside(|out| _ = out.line(format!("Installing {name} {version} ({} MB)", size / 1_000_000)));
            Some(Progress::new(*name))
        });
        bar.iter().for_each(|bar| bar.set(received as usize, package.size as usize));
        bar.take_if(|_| received >= package.size);
    }
}
