//! Gates on every version of every file. They are off by default, because their time grows with the history.

mod blobs;
mod large_blob;
mod secrets;

use crate::Gate;

pub(super) const GATES: &[&Gate] = &[&secrets::GATE, &large_blob::GATE];

const REWRITE_WARNING: &str = "Rewriting history changes every later commit and cannot be undone once pushed. \
                               Get the owner's consent, and work in a fresh `git clone --mirror`.";
const AFTER_REWRITE: &str =
    "Check the result, then `git push --force --mirror` to the origin. Everyone must clone again.";
