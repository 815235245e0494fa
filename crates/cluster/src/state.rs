//! The small files that describe what Lockgate runs.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use lockgate_common::fs::{create_private_dir, write_private};
use lockgate_common::{Error, OrFail, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const VERSION: u64 = 1;

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_private_dir(path.parent().unwrap_or(path))
        .and_then(|()| write_private(path, content.as_ref()))
        .or_fail(|| format!("cannot write {}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).or_fail(|| format!("cannot read {}", path.display()))
}

pub(crate) fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_value(record).or_fail(|| format!("cannot write {}", path.display()))?;
    json["version"] = VERSION.into();
    write(path, json.to_string())
}

/// `None` if the file is missing or damaged: whatever a record holds can be made again.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match std::fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.or_fail(|| format!("cannot read {}", path.display()))?,
    };
    let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    match json["version"].as_u64() {
        Some(version) if version > VERSION => Err(Error::new(format!("cannot read {}", path.display()))
            .cause(format!("it has version {version}, and this Lockgate knows only {VERSION}"))
            .hint("use the newer Lockgate that wrote it")),
        _ => Ok(T::deserialize(json).ok()),
    }
}

/// Waits until no other command works on `folder`. The lock lies beside it, so that it can be removed.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let lock = || {
        create_private_dir(folder.parent().unwrap_or(folder))?;
        let file = File::create(folder.with_added_extension("lock"))?;
        file.lock().map(|()| file)
    };
    lock().or_fail(|| format!("cannot lock {}", folder.display()))
}

/// Whether there was anything to remove.
pub(crate) fn remove(folder: &Path) -> Result<bool> {
    match std::fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).or_fail(|| format!("cannot remove {}", folder.display())),
    }
}
