//! Lists each blob that a branch, tag or `HEAD` reaches, once.

use std::sync::Arc;

use foldhash::HashSet;
use gix::ObjectId;
use lockgate_common::{Error, OrFail, Result};

use crate::gate::Report;
use crate::path::join;
use crate::repo::Repo;
use crate::tree::Git;

pub(super) struct Blob {
    pub id: ObjectId,
    /// Where, and in which commit, it first appeared.
    pub path: Arc<str>,
    pub commit: ObjectId,
}

/// Oldest first. What keeps the history from being read, wholly or in part, goes to `report`.
pub(super) fn reachable<'a>(repo: &Repo<'a>, report: &mut Report) -> Option<(&'a Git, Vec<Blob>)> {
    let listed = repo.tree.git.as_ref().ok_or_else(|| Error::new("not a git repository")).and_then(|git| {
        if git.local().is_shallow().unwrap_or(false) {
            report.skip("this is a shallow clone, so older commits were not searched");
        }
        Ok((git, list(repo, git)?))
    });
    listed.map_err(|error| report.skip(error.to_string())).ok()
}

fn list(repo: &Repo, git: &Git) -> Result<Vec<Blob>> {
    let cannot = || "cannot read the history";
    let local = git.local();
    let tips = match repo.tree.commit {
        Some(commit) => Vec::from_iter((!commit.is_null()).then_some(commit)),
        None => tips(git)?,
    };
    let newest_first = gix::revision::walk::Sorting::ByCommitTime(Default::default());
    let commits = local.rev_walk(tips).sorting(newest_first).all().or_fail(cannot)?;
    let commits: Vec<ObjectId> =
        commits.map(|commit| commit.map(|commit| commit.id)).collect::<Result<_, _>>().or_fail(cannot)?;

    let (mut blobs, mut seen, mut paths) = (Vec::new(), HashSet::default(), HashSet::<Arc<str>>::default());
    for commit in commits.into_iter().rev() {
        let root = local.find_commit(commit).or_fail(cannot)?.tree_id().or_fail(cannot)?.detach();
        let mut pending = Vec::from_iter(seen.insert(root).then_some((root, String::new())));
        while let Some((tree, folder)) = pending.pop() {
            for entry in local.find_tree(tree).or_fail(cannot)?.iter() {
                let entry = entry.or_fail(cannot)?;
                let (id, mode) = (entry.object_id(), entry.mode());
                if seen.contains(&id) || !(mode.is_tree() || mode.is_blob()) {
                    continue;
                }
                let path = join(&folder, &entry.filename().to_string());
                if mode.is_tree() {
                    pending.push((id, path));
                } else if repo.options.excludes(&path) {
                    continue;
                } else {
                    let path = paths.get(path.as_str()).cloned().unwrap_or_else(|| path.into());
                    paths.insert(path.clone());
                    blobs.push(Blob { id, path, commit });
                }
                seen.insert(id);
            }
        }
    }
    Ok(blobs)
}

fn tips(git: &Git) -> Result<Vec<ObjectId>> {
    let cannot = || "cannot read the branches and tags";
    git.require_readable_refs()?;
    let local = git.local();
    let references = local.references().or_fail(cannot)?;
    // A tag may name a tree or a blob, and a branch may be broken: neither has a history.
    let commits = references
        .all()
        .or_fail(cannot)?
        .filter_map(|reference| Some(reference.ok()?.peel_to_commit().ok()?.id));
    Ok(commits.chain(local.head_id().ok().map(|head| head.detach())).collect())
}
