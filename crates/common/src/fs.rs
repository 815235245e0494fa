//! Files that only their owner can read, and that are never seen half written.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Creates `path` and its missing parents with mode 0700.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// A file of mode 0600 that holds `bytes`, ready to be renamed to `path`.
pub fn stage_private(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut staged = NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
    staged.write_all(bytes)?;
    Ok(staged)
}

/// Replaces `path` atomically and durably with a file of mode 0600.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = stage_private(path, bytes)?;
    staged.as_file().sync_all()?;
    staged.persist(path)?;
    Ok(())
}

/// Reads `path`, first creating it with mode 0600 if need be. Of racing creators, all read the winner's bytes.
pub fn read_or_create_private(
    path: &Path,
    content: impl FnOnce() -> io::Result<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    if !path.try_exists()? {
        let staged = stage_private(path, &content()?)?;
        staged.as_file().sync_all()?;
        match staged.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
            _ => {}
        }
    }
    std::fs::read(path)
}
