//! The project's files, and places in them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lockgate_common::text::decode;
use lockgate_project::{Bounds, KUSTOMIZATION_FILES};
use lockgate_yaml::Node;

#[derive(Debug)]
pub(crate) struct File {
    /// From the project root.
    pub path: String,
    pub text: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub file: Arc<File>,
    pub span: Range<usize>,
}

impl File {
    /// Stands for a folder, or for a file whose text is not to be shown.
    pub fn unread(path: &str) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), text: String::new() })
    }

    pub fn rest_of_line(self: &Arc<Self>, offset: usize) -> Place {
        let start = self.text.floor_char_boundary(offset);
        self.place(start..start + self.text[start..].lines().next().map_or(0, str::len))
    }

    /// Its first document, if it is YAML.
    pub fn document(&self) -> Option<Node<'_>> {
        lockgate_yaml::documents(&self.text).map_while(Result::ok).find(|document| !document.is_null())
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { file: self.clone(), span }
    }
}

impl Place {
    pub fn is(&self, other: &Self) -> bool {
        self.span == other.span && self.file.path == other.file.path
    }
}

/// Reads within the project's bounds, and follows no link out of them. Paths are from the root.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a>(pub &'a Bounds);

impl Files<'_> {
    fn absolute(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.0.real(&self.0.root().join(path))
    }

    /// An absolute path as one from the root, which is itself the empty path.
    pub fn name(&self, path: &Path) -> String {
        if path == self.0.root() { String::new() } else { self.0.name(path) }
    }

    pub fn is_link(&self, path: &str) -> bool {
        self.0.root().join(path).is_symlink()
    }

    /// The plain spelling of an absolute path, or of one from the root, if it exists in the project.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Option<String> {
        Some(self.name(&self.absolute(path)?))
    }

    pub fn is_dir(&self, path: &str) -> bool {
        self.absolute(path).is_some_and(|real| real.is_dir())
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.absolute(path).is_some_and(|real| real.is_file())
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.0.read(&self.absolute(path)?).ok()?
    }

    pub fn read(&self, path: &str) -> Option<Arc<File>> {
        let text = decode(&self.bytes(path)?).into_owned();
        Some(Arc::new(File { path: self.resolve(path)?, text }))
    }

    pub fn kustomization(&self, folder: &str) -> Option<Arc<File>> {
        KUSTOMIZATION_FILES.iter().find_map(|name| self.read(&join(folder, name)))
    }

    /// The paths of what a folder holds, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries =
            self.absolute(folder).and_then(|real| real.read_dir().ok()).into_iter().flatten().flatten();
        let mut paths: Vec<String> =
            entries.map(|entry| join(folder, &entry.file_name().to_string_lossy())).collect();
        paths.sort_unstable();
        paths
    }

    /// The YAML files in a folder and below it. Links to folders are not entered, as they could form a ring.
    pub fn yaml_below(&self, folder: &str) -> Vec<Arc<File>> {
        let below = |path: String| match self.is_dir(&path) {
            true if !self.is_link(&path) => self.yaml_below(&path),
            _ if path.ends_with(".yaml") || path.ends_with(".yml") => self.read(&path).into_iter().collect(),
            _ => Vec::new(),
        };
        self.list(folder).into_iter().flat_map(below).collect()
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn name_of(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether `path` is `folder` or lies below it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}
