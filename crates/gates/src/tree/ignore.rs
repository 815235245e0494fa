//! `.gitignore` rules. Those of a folder are read only if an untracked file makes them matter.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix::glob::pattern::Case;
use gix::ignore::Search;

use super::{Git, open_unless_link, read_whole};

/// The patterns of one ignore file, matched against paths from its folder.
#[derive(Default)]
pub(crate) struct IgnoreRules(Search);

impl IgnoreRules {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut search = Search::default();
        // It fails only on a base folder, and none is given.
        let _ = search.add_patterns_buffer(bytes, "", None, Default::default());
        Self(search)
    }

    /// Whether `path`, or a folder that leads to it, is ignored.
    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let ignored = |path, is_folder| self.verdict(path, is_folder, Case::Sensitive) == Some(true);
        path.match_indices('/').any(|(end, _)| ignored(&path[..end], true)) || ignored(path, is_folder)
    }

    /// Whether a `!` rule brings `path` back.
    pub fn keeps(&self, path: &str, is_folder: bool) -> bool {
        self.verdict(path, is_folder, Case::Sensitive) == Some(false)
    }

    /// `None` if no pattern speaks of `path`.
    fn verdict(&self, path: &str, is_folder: bool, case: Case) -> Option<bool> {
        let found = self.0.pattern_matching_relative_path(path.into(), Some(is_folder), case)?;
        Some(!found.pattern.is_negative())
    }
}

/// The rules in force in one folder: its own, then its parents', then the user's.
pub(super) struct IgnoreChain<'a> {
    parent: Option<&'a IgnoreChain<'a>>,
    folder: &'a str,
    files: Vec<PathBuf>,
    rules: OnceLock<IgnoreRules>,
    case: Case,
}

impl<'a> IgnoreChain<'a> {
    /// `core.excludesFile` and `.git/info/exclude`.
    pub fn of_user(git: Option<&Git>) -> Self {
        let mut chain = Self {
            parent: None,
            folder: "",
            files: Vec::new(),
            rules: OnceLock::new(),
            case: Case::Sensitive,
        };
        let Some(repo) = git.map(Git::local) else { return chain };
        let config = repo.config_snapshot();
        let configured = config.trusted_path("core.excludesFile").ok().flatten();
        let default = || gix::path::env::xdg_config("ignore", &mut |name| std::env::var_os(name));
        let files = configured.or_else(default).into_iter().chain([repo.common_dir().join("info/exclude")]);
        // Unlike a `.gitignore`, these may be links.
        chain.files = files.filter_map(|file| file.canonicalize().ok()).collect();
        if config.boolean("core.ignoreCase") == Some(true) {
            chain.case = Case::Fold;
        }
        chain
    }

    pub fn enter(&'a self, folder: &'a str, on_disk: &Path) -> Self {
        let files = vec![on_disk.join(".gitignore")];
        Self { parent: Some(self), folder, files, rules: OnceLock::new(), case: self.case }
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let rules = self.rules.get_or_init(|| {
            let texts = self.files.iter().filter_map(|file| read_whole(open_unless_link(file).ok()?));
            IgnoreRules::parse(&texts.collect::<Vec<_>>().join(&b'\n'))
        });
        let relative = path[self.folder.len()..].trim_start_matches('/');
        rules
            .verdict(relative, is_folder, self.case)
            .unwrap_or_else(|| self.parent.is_some_and(|parent| parent.ignores(path, is_folder)))
    }
}
