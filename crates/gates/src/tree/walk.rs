//! Lists the working tree, with one `readdir` for each folder and one `stat` for each file.

use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gix::index::entry::Mode;
use lockgate_common::{Error, Result, is_git_root};
use rayon::prelude::*;

use super::git::Tracked;
use super::ignore::IgnoreChain;
use super::{Content, Entry, Git, below};
use crate::path::join;

const MAX_DEPTH: usize = 256;

struct Walk<'a> {
    root: &'a Path,
    started: Duration,
    /// Git's `core.fileMode`: whether this file system's executable bits mean anything.
    trusts_modes: bool,
}

struct Folder<'a> {
    path: &'a str,
    depth: usize,
    /// The part of the index that lies below it.
    tracked: &'a [Tracked],
    /// `None` inside an ignored folder, where only tracked files count.
    ignores: Option<&'a IgnoreChain<'a>>,
}

enum Child<'a> {
    Leaf(Entry),
    Folder { path: String, tracked: &'a [Tracked], ignored: bool },
}

pub(super) fn list(root: &Path, git: Option<&Git>) -> Result<Vec<Entry>> {
    let tracked = git.map(Git::index).transpose()?.unwrap_or_default();
    let file_mode = git.and_then(|git| git.local().config_snapshot().boolean("core.fileMode"));
    let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let walk = Walk { root, started, trusts_modes: file_mode.unwrap_or(true) };
    let ignores = IgnoreChain::of_user(git);
    let top = Folder { path: "", depth: 0, tracked: &tracked, ignores: Some(&ignores) };
    let mut entries = walk.folder(&top).map_err(|cause| {
        Error::new(format!("cannot list {}", root.display())).cause(cause).hint("check that you may read it")
    })?;
    let sparse = tracked.into_iter().filter(|file| file.sparse);
    entries.extend(sparse.map(|file| Entry {
        path: file.path,
        tracked: true,
        executable: false,
        content: Content::Sparse,
    }));
    // The sort is stable, so a sparse file that is on disk after all keeps its real entry.
    entries.par_sort_by(|a, b| a.path.cmp(&b.path));
    entries.dedup_by(|a, b| a.path == b.path);
    Ok(entries)
}

impl Walk<'_> {
    fn folder(&self, folder: &Folder) -> io::Result<Vec<Entry>> {
        if folder.depth > MAX_DEPTH {
            return Err(io::Error::other(format!("it is more than {MAX_DEPTH} folders deep")));
        }
        let on_disk = self.root.join(folder.path);
        let items = std::fs::read_dir(&on_disk)?.collect::<io::Result<Vec<DirEntry>>>()?;
        let own_rules = folder.ignores.filter(|_| items.iter().any(|item| item.file_name() == ".gitignore"));
        let own_rules = own_rules.map(|parent| parent.enter(folder.path, &on_disk));
        let folder = &Folder { ignores: own_rules.as_ref().or(folder.ignores), ..*folder };

        let (mut entries, mut subfolders) = (Vec::with_capacity(items.len()), Vec::new());
        let children: Vec<Child> =
            items.into_par_iter().with_min_len(256).filter_map(|item| self.child(folder, &item)).collect();
        for child in children {
            match child {
                Child::Leaf(entry) => entries.push(entry),
                Child::Folder { path, tracked, ignored } => subfolders.push((path, tracked, ignored)),
            }
        }
        let nested: Vec<Vec<Entry>> = subfolders
            .into_par_iter()
            .map(|(path, tracked, ignored)| {
                let ignores = folder.ignores.filter(|_| !ignored);
                self.folder(&Folder { path: &path, depth: folder.depth + 1, tracked, ignores })
                    .unwrap_or_else(|cause| {
                        vec![Entry {
                            path,
                            tracked: !tracked.is_empty(),
                            executable: false,
                            content: unreadable(&cause),
                        }]
                    })
            })
            .collect();
        entries.extend(nested.into_iter().flatten());
        Ok(entries)
    }

    fn child<'a>(&self, folder: &Folder<'a>, item: &DirEntry) -> Option<Child<'a>> {
        let name = item.file_name();
        if name == ".git" {
            return None;
        }
        let path = join(folder.path, &name.to_string_lossy());
        let is_folder = item.file_type().is_ok_and(|kind| kind.is_dir());
        let is_ignored = || folder.ignores.is_none_or(|rules| rules.ignores(&path, is_folder));
        let in_index = folder.tracked.binary_search_by(|file| file.path.cmp(&path));
        let mode = in_index.ok().map(|at| folder.tracked[at].mode);
        let mut executable = mode == Some(Mode::FILE_EXECUTABLE);
        let content = if is_folder && mode != Some(Mode::COMMIT) {
            let (tracked, ignored) = (below(folder.tracked, &path, |file| &file.path), is_ignored());
            if tracked.is_empty() && ignored {
                return None;
            } else if name.to_str().is_none() {
                Content::odd_name()
            } else if tracked.is_empty() && is_git_root(&item.path()) {
                Content::repository()
            } else {
                return Some(Child::Folder { path, tracked, ignored });
            }
        } else if mode.is_none() && is_ignored() {
            return None;
        } else {
            match item.metadata() {
                Err(gone) if gone.kind() == io::ErrorKind::NotFound => return None,
                Err(cause) => unreadable(&cause),
                Ok(_) if name.to_str().is_none() => Content::odd_name(),
                Ok(metadata) if metadata.is_symlink() => Content::link(),
                Ok(metadata) if metadata.is_dir() => Content::repository(),
                Ok(metadata) if !metadata.is_file() => Content::opaque("not a regular file"),
                Ok(metadata) => {
                    executable |= self.trusts_modes && is_executable(&metadata);
                    Content::Disk { size: metadata.len(), stamp: self.stamp(&metadata) }
                }
            }
        };
        Some(Child::Leaf(Entry { path, tracked: mode.is_some(), executable, content }))
    }

    /// A second write in the same clock tick would leave the times as they are, so a file that changed
    /// just now has no stamp. Times with no fraction come from a file system that counts whole seconds.
    fn stamp(&self, metadata: &Metadata) -> Option<u128> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let (changed, inode) = change_time_and_inode(metadata).unwrap_or((modified, 0));
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 25 });
        let parts = [modified.as_nanos(), changed.as_nanos(), inode.into(), metadata.len().into()];
        (changed + tick < self.started)
            .then(|| xxhash_rust::xxh3::xxh3_128(parts.map(u128::to_le_bytes).as_flattened()))
    }
}

fn unreadable(cause: &io::Error) -> Content {
    Content::opaque(format!("cannot be read: {cause}"))
}

#[cfg(unix)]
fn change_time_and_inode(metadata: &Metadata) -> Option<(Duration, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?),
        metadata.ino(),
    ))
}

#[cfg(not(unix))]
fn change_time_and_inode(_: &Metadata) -> Option<(Duration, u64)> {
    None
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
