//! Gates on what a repository holds: names, modes, sizes and its root files.

mod env_example;
mod executable_bit;
mod filename;
pub(super) mod gitignore;
mod ide_artifact;
mod large_file;
#[cfg(test)]
mod tests;
mod untrack;
mod vendored_dir;
mod version_drift;

use crate::Gate;

pub(super) use large_file::mebibytes;

pub(super) const GATES: &[&Gate] = &[
    &gitignore::PRESENT,
    &gitignore::COVERAGE,
    &vendored_dir::GATE,
    &ide_artifact::GATE,
    &executable_bit::GATE,
    &large_file::GATE,
    &filename::GATE,
    &version_drift::GATE,
    &env_example::GATE,
];

/// The line end that a file uses, so that an edit does not mix two.
fn line_end(bytes: &[u8]) -> &'static str {
    if memchr::memmem::find(bytes, b"\r\n").is_some() { "\r\n" } else { "\n" }
}
