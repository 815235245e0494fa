//! Git's index and objects, read in process: no hook, filter, monitor or fetch can run.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use gix::index::entry::{Flags, Mode, Stat};
use gix::{ObjectId, Repository, ThreadSafeRepository};
use lockgate_common::{Error, OrFail, Result, is_git_root};
use thread_local::ThreadLocal;

use super::{Content, Entry};

/// An object is inflated whole, so this bounds memory.
const MAX_BLOB_BYTES: u64 = 256 << 20;

pub(crate) struct Git {
    shared: ThreadSafeRepository,
    /// Each keeps a cache of delta bases.
    locals: ThreadLocal<Repository>,
}

/// An entry of the index or of a commit.
pub(super) struct Tracked {
    pub path: String,
    pub mode: Mode,
    pub sparse: bool,
    utf8: bool,
    id: ObjectId,
    flags: Flags,
    stat: Stat,
}

impl Git {
    /// `None` for a plain folder.
    pub fn open(root: &Path) -> Result<Option<Self>> {
        if !is_git_root(root) {
            return Ok(None);
        }
        let options = gix::open::Options::default().config_overrides(["core.deltaBaseCacheLimit=16m"]);
        let shared = ThreadSafeRepository::open_opts(root, options).map_err(|cause| {
            Error::new(format!("cannot open the git repository at {}", root.display()))
                .cause(cause)
                .hint("see what `git status` says there")
        })?;
        Ok(Some(Self { shared, locals: ThreadLocal::new() }))
    }

    pub fn require(root: &Path, flag: &str) -> Result<Self> {
        Self::open(root)?.ok_or_else(|| {
            Error::new(format!("{flag} needs a git repository"))
                .cause(format!("{} is a plain folder", root.display()))
                .hint(format!("leave {flag} out"))
        })
    }

    pub fn local(&self) -> &Repository {
        self.locals.get_or(|| self.shared.to_thread_local())
    }

    pub fn size(&self, id: ObjectId) -> io::Result<u64> {
        match self.local().try_find_header(id) {
            Ok(Some(header)) => Ok(header.size()),
            Ok(None) => Err(io::Error::other("this partial clone does not hold it")),
            Err(cause) => Err(io::Error::other(cause.to_string())),
        }
    }

    pub fn blob(&self, id: ObjectId) -> io::Result<Vec<u8>> {
        if self.size(id)? > MAX_BLOB_BYTES {
            return Err(io::Error::other(format!("a git object of more than {} MiB", MAX_BLOB_BYTES >> 20)));
        }
        let object = self.local().find_object(id).map_err(|cause| io::Error::other(cause.to_string()))?;
        Ok(object.detach().data)
    }

    /// In path order, with one entry for a file in conflict.
    pub(super) fn index(&self) -> Result<Vec<Tracked>> {
        let repo = self.local();
        // Git does not verify the checksum on reading either.
        let index =
            gix::index::File::at_or_default(self.index_path(), repo.object_hash(), true, Default::default())
                .map_err(|cause| {
                    Error::new("cannot read git's index").cause(cause).hint("see what `git status` says")
                })?;
        let mut tracked = Vec::with_capacity(index.entries().len());
        self.collect(&index, "", &mut tracked)?;
        tracked.dedup_by(|a, b| a.path == b.path);
        Ok(tracked)
    }

    pub(super) fn files_of(&self, commit: ObjectId) -> Result<Vec<Tracked>> {
        let cannot = || format!("cannot read commit {commit}");
        let tree = self.local().find_commit(commit).or_fail(cannot)?.tree_id().or_fail(cannot)?;
        let mut tracked = Vec::new();
        let index = self.local().index_from_tree(&tree).or_fail(cannot)?;
        self.collect(&index, "", &mut tracked)?;
        Ok(tracked)
    }

    /// The merge base of `revision` and `HEAD`, or the revision itself where a shallow clone has none.
    /// `None` for `HEAD` before the first commit.
    pub(super) fn fork_point(&self, revision: &str) -> Result<Option<ObjectId>> {
        let repo = self.local();
        self.require_readable_refs()?;
        let head = repo.head_id().ok();
        if head.is_none() && revision == "HEAD" {
            return Ok(None);
        }
        let unknown = |cause: String| {
            Error::new(format!("`{revision}` names no commit"))
                .cause(cause)
                .hint("give a branch, tag or commit that this clone has; a shallow clone may need `git fetch --deepen`")
        };
        let object = repo.rev_parse_single(revision).and_then(|id| id.object());
        let commit =
            object.and_then(|object| object.peel_to_commit()).map_err(|cause| unknown(cause.to_string()))?;
        let base = head.and_then(|head| repo.merge_base(commit.id, head).ok().flatten());
        Ok(Some(base.map_or(commit.id, |base| base.detach())))
    }

    pub fn require_readable_refs(&self) -> Result<()> {
        if self.local().common_dir().join("reftable").is_dir() {
            return Err(Error::new("cannot read this repository's branches")
                .cause("they are stored in the reftable format")
                .hint("`git refs migrate --ref-format=files` converts them"));
        }
        Ok(())
    }

    /// The tracked files whose size and time on disk are those that the index recorded.
    pub fn unmodified(&self, root: &Path) -> Result<impl Fn(&str) -> bool + use<>> {
        let (index, root) = (self.index()?, root.to_owned());
        let last = RefCell::new((String::new(), false));
        Ok(move |path: &str| {
            if last.borrow().0 != path {
                let tracked = index.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok();
                let on_disk = gix::index::fs::Metadata::from_path_no_follow(&root.join(path)).ok();
                let on_disk = on_disk.and_then(|metadata| Stat::from_fs(&metadata).ok());
                let key = |stat: Stat| (stat.mtime, stat.size);
                last.replace((path.to_owned(), tracked.map(|at| key(index[at].stat)) == on_disk.map(key)));
            }
            last.borrow().1
        })
    }

    /// `git commit -a` hands its hooks a temporary index, which is the one about to be committed.
    fn index_path(&self) -> PathBuf {
        let git_dir = self.local().git_dir();
        let given = std::env::var_os("GIT_INDEX_FILE").and_then(|path| Path::new(&path).canonicalize().ok());
        let ours =
            given.filter(|path| git_dir.canonicalize().is_ok_and(|git_dir| path.parent() == Some(&git_dir)));
        ours.unwrap_or_else(|| git_dir.join("index"))
    }

    /// A sparse index has one entry for a whole folder, which is expanded under its `prefix`.
    fn collect(&self, index: &gix::index::State, prefix: &str, into: &mut Vec<Tracked>) -> Result<()> {
        for entry in index.entries() {
            let name = String::from_utf8_lossy(entry.path(index));
            let path = [prefix, &name].concat();
            if entry.mode == Mode::DIR {
                let folder =
                    self.local().index_from_tree(&entry.id).or_fail(|| format!("cannot list {path}"))?;
                self.collect(&folder, &path, into)?;
                continue;
            }
            let sparse = !prefix.is_empty() || entry.flags.contains(Flags::SKIP_WORKTREE);
            let utf8 = matches!(name, std::borrow::Cow::Borrowed(_));
            into.push(Tracked {
                path,
                mode: entry.mode,
                sparse,
                utf8,
                id: entry.id,
                flags: entry.flags,
                stat: entry.stat,
            });
        }
        // Replacing bytes in a name can move it.
        if prefix.is_empty() && into.iter().any(|entry| !entry.utf8) {
            into.sort_by(|a, b| a.path.cmp(&b.path));
        }
        Ok(())
    }
}

impl Tracked {
    /// `None` for `git add --intent-to-add`, which stages nothing.
    pub fn into_entry(self) -> Option<Entry> {
        let content = match self.mode {
            _ if self.flags.contains(Flags::INTENT_TO_ADD) => return None,
            Mode::SYMLINK => Content::link(),
            Mode::COMMIT => Content::repository(),
            _ => Content::Blob { id: self.id, size: Some(self.stat.size.into()).filter(|&size| size > 0) },
        };
        Some(Entry {
            path: self.path,
            tracked: true,
            executable: self.mode == Mode::FILE_EXECUTABLE,
            content,
        })
    }
}
