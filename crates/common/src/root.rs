use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A path, split into the project that encloses it and the part of that project which it selects.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Located {
    /// Absolute, with every link resolved, so that all spellings of a path name one project.
    pub root: PathBuf,
    /// A file or folder below the root, with `/` between its names. Empty for the whole project.
    pub part: String,
}

impl Located {
    /// The names of a domain's spec. The first that exists counts.
    pub const SPEC_FILES: [&str; 3] = ["cluster.yaml", "cluster.lok8s.yaml", "deploy.lok8s.yaml"];

    /// The nearest Kubernetes project at or above `start`, within the root, and its folder of domains.
    pub fn kubernetes_project(&self, start: &Path) -> Option<(PathBuf, PathBuf)> {
        let mut within = start.ancestors().take_while(|folder| folder.starts_with(&self.root));
        let project = within.find(|folder| is_kubernetes_project(folder))?;
        Some((project.to_owned(), clusters_folder(project)))
    }

    /// The name under which the store keeps this project.
    pub fn project(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }

    /// The selected file or folder.
    pub fn path(&self) -> PathBuf {
        if self.part.is_empty() { self.root.clone() } else { self.root.join(&self.part) }
    }

    /// Whether `file`, a path from the root, lies in the selected part.
    pub fn selects(&self, file: &str) -> bool {
        self.part.is_empty()
            || file.strip_prefix(&self.part).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// Finds the project of `path`, else of `PATH_BASE`, else the whole project of the working folder.
///
/// The root is the nearest git working tree. Outside git it is the nearest folder that is marked as a
/// project, and failing that the folder itself.
pub fn locate(path: Option<&Path>) -> Result<Located> {
    let base = path_from_env("PATH_BASE");
    let path = path.or(base.as_deref());
    let given = path.unwrap_or(Path::new("."));
    let target = given.canonicalize().map_err(|cause| {
        Error::new(format!("cannot open {}", given.display()))
            .cause(cause)
            .hint("give the path of a project, or of a file or folder in one")
    })?;
    let folder = if target.is_dir() { &target } else { target.parent().unwrap_or(&target) };
    let nearest = |is_root: fn(&Path) -> bool| folder.ancestors().find(|folder| is_root(folder));
    let root = nearest(is_git_root).or_else(|| nearest(is_marked)).unwrap_or(folder);
    let below = target.strip_prefix(root).ok().filter(|_| path.is_some());
    let names: Vec<_> = below.into_iter().flatten().map(|name| name.to_string_lossy()).collect();
    Ok(Located { root: root.to_owned(), part: names.join("/") })
}

pub fn is_git_root(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.is_file() || git.join("HEAD").exists()
}

fn is_marked(folder: &Path) -> bool {
    [".lockgate.json", ".l0git.json"].iter().any(|marker| folder.join(marker).is_file())
        || is_kubernetes_project(folder)
}

/// Whether `folder` has a domain with a spec, or lok8s's project file.
///
/// `clusters/*/cluster.yaml` alone is not enough: Flux and Cluster API repositories have those too.
fn is_kubernetes_project(folder: &Path) -> bool {
    let is_ours = |spec: &Path| {
        let bytes = spec.symlink_metadata().is_ok_and(|file| file.is_file()).then(|| std::fs::read(spec));
        let bytes = bytes.and_then(Result::ok).unwrap_or_default();
        let text = crate::text::decode(&bytes);
        ["lok8s.dev/v", "kind: Local", "kind: Existing"].iter().any(|sign| text.contains(sign))
    };
    let has_spec = |domain: &Path| {
        let [ours, lok8s @ ..] = Located::SPEC_FILES.map(|name| domain.join(name));
        lok8s.iter().any(|spec| spec.is_file()) || is_ours(&ours)
    };
    let clusters = clusters_folder(folder);
    clusters.join(".active").is_file()
        || clusters.read_dir().into_iter().flatten().flatten().any(|domain| has_spec(&domain.path()))
        || clusters.is_dir() && folder.join("lok8s.yaml").is_file()
}

/// Where the project in `folder` keeps its domains. `PATH_CLUSTERS` counts for the project of `PATH_BASE`.
fn clusters_folder(folder: &Path) -> PathBuf {
    let real = |variable| path_from_env(variable)?.canonicalize().ok();
    real("PATH_CLUSTERS")
        .filter(|clusters| {
            clusters.starts_with(folder) && real("PATH_BASE").is_some_and(|base| base == folder)
        })
        .unwrap_or_else(|| folder.join("clusters"))
}

fn path_from_env(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
