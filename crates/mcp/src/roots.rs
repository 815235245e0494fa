//! The folders that a call may name.

use std::path::{Component, Path, PathBuf};

use lockgate_common::{Error, Result};

/// Canonical folders, the project first.
#[derive(Debug, Clone)]
pub struct Roots(Vec<PathBuf>);

impl Roots {
    pub fn new(project: &Path, others: &[PathBuf]) -> Result<Self> {
        let folders = std::iter::once(project).chain(others.iter().map(PathBuf::as_path));
        folders.map(canonical_folder).collect::<Result<_>>().map(Self)
    }

    pub fn project(&self) -> &Path {
        &self.0[0]
    }

    pub fn all(&self) -> &[PathBuf] {
        &self.0
    }

    /// `given` as an absolute path with no links, if that lies in a root. It need not exist yet.
    pub(crate) fn confine(&self, given: &Path) -> Result<PathBuf> {
        let inside = |path: &PathBuf| self.0.iter().any(|root| path.starts_with(root));
        // One answer for every failure, so that a caller cannot learn what exists outside.
        resolve(&self.project().join(given)).filter(inside).ok_or_else(|| {
            Error::new(format!("`{}` is outside the folders that this server may reach", given.display()))
                .cause(format!("it is confined to {self}"))
                .hint("give a path in the project, or ask the owner to start the server with `--root DIR`")
        })
    }
}

impl std::fmt::Display for Roots {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.0.iter().map(|root| root.to_string_lossy()).collect();
        f.write_str(&names.join(", "))
    }
}

fn canonical_folder(path: &Path) -> Result<PathBuf> {
    let unusable = |cause: String| {
        Error::new(format!("cannot serve {}", path.display())).cause(cause).hint("give an existing folder")
    };
    let folder = path.canonicalize().map_err(|cause| unusable(cause.to_string()))?;
    if !folder.is_dir() {
        return Err(unusable("it is not a folder".to_owned()));
    }
    std::env::join_paths([&folder]).map_err(|cause| unusable(cause.to_string()))?;
    Ok(folder)
}

/// `None` where the destination is not certain: past a dangling link, or a `..` below a missing folder.
fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let mut resolved = existing.canonicalize().ok()?;
    for component in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = component else { return None };
        resolved.push(name);
        // `link/` and `link/.` are followed when probed, so a dangling link can still turn up here.
        if resolved.is_symlink() {
            return None;
        }
    }
    Some(resolved)
}
