//! Whether a check would read one path, without listing the others.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use lockgate_common::{Result, is_git_root};

use super::git::Tracked;
use super::ignore::IgnoreChain;
use super::{Git, below};

pub struct Scope {
    root: PathBuf,
    git: Option<Git>,
    /// Read only if an ignored path makes it matter.
    tracked: OnceCell<Vec<Tracked>>,
    of_user: IgnoreChain<'static>,
}

impl Scope {
    pub fn of(root: &Path) -> Result<Self> {
        let git = Git::open(root)?;
        let of_user = IgnoreChain::of_user(git.as_ref());
        Ok(Self { root: root.to_owned(), git, tracked: OnceCell::new(), of_user })
    }

    /// `path` is from the root, and need not exist.
    pub fn has(&self, path: &str) -> bool {
        let on_disk = self.root.join(path);
        let mut steps = on_disk.ancestors().take_while(|step| *step != self.root);
        if steps.any(|step| step.ends_with(".git") || step.is_symlink() || is_git_root(step)) {
            return false;
        }
        !self.ignores(&self.of_user, "", path) || self.tracks(path)
    }

    fn ignores(&self, above: &IgnoreChain, folder: &str, path: &str) -> bool {
        let rules = above.enter(folder, &self.root.join(folder));
        let mut deeper = path.match_indices('/').map(|(end, _)| &path[..end]);
        match deeper.find(|next| next.len() > folder.len()) {
            Some(next) => rules.ignores(next, true) || self.ignores(&rules, next, path),
            None => rules.ignores(path, self.root.join(path).is_dir()),
        }
    }

    fn tracks(&self, path: &str) -> bool {
        let read = || self.git.as_ref().and_then(|git| git.index().ok()).unwrap_or_default();
        let tracked = self.tracked.get_or_init(read);
        tracked.binary_search_by(|file| file.path.as_str().cmp(path)).is_ok()
            || !below(tracked, path, |file| &file.path).is_empty()
    }
}
