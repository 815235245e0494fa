//! Renders, stored by the hash of their inputs.
//!
//! An entry is sealed with a key derived from that same hash, which is stored nowhere. Only someone who
//! holds every input, Secret values included, can open it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use lockgate_common::Home;

const FOLDER: &str = "cache/renders";
const MAX_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 4096;
const NONCE_BYTES: usize = 24;

pub(super) struct Entry {
    file: PathBuf,
    cipher: XChaCha20Poly1305,
}

impl Entry {
    /// `None` if there can be no cache, which only costs time.
    pub fn new(home: &Home, inputs: blake3::Hash) -> Option<Self> {
        let name = blake3::Hash::from(blake3::derive_key("lockgate render cache 1 name", inputs.as_bytes()));
        let key = blake3::derive_key("lockgate render cache 1 key", inputs.as_bytes());
        Some(Self {
            file: home.dir(FOLDER).ok()?.join(name.to_hex().as_str()),
            cipher: XChaCha20Poly1305::new(&key.into()),
        })
    }

    pub fn load(&self) -> Option<String> {
        let sealed = std::fs::read(&self.file).ok()?;
        let (nonce, body) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let yaml = String::from_utf8(self.cipher.decrypt(&XNonce::from(*nonce), body).ok()?).ok()?;
        let _ = File::open(&self.file).and_then(|file| file.set_modified(SystemTime::now()));
        Some(yaml)
    }

    pub fn store(&self, yaml: &str) -> Option<()> {
        let nonce: [u8; NONCE_BYTES] = crate::random().ok()?;
        let sealed = [&nonce[..], &self.cipher.encrypt(&nonce.into(), yaml.as_bytes()).ok()?].concat();
        // A torn entry fails to open, so it need not be synced.
        lockgate_common::fs::stage_private(&self.file, &sealed).ok()?.persist(&self.file).ok()?;
        if nonce[0] < 16 {
            evict(self.file.parent()?);
        }
        Some(())
    }
}

/// Removes the least recently used entries. One store in 16 does this, since it reads the whole folder.
fn evict(folder: &Path) {
    let mut entries = by_age(folder);
    entries.sort();
    let mut total = 0;
    for (index, (_, size, file)) in entries.into_iter().enumerate() {
        total += size;
        if total > MAX_BYTES || index >= MAX_ENTRIES {
            let _ = std::fs::remove_file(file);
        }
    }
}

/// The age, size and path of what `folder` holds.
pub(super) fn by_age(folder: &Path) -> Vec<(Duration, u64, PathBuf)> {
    let describe = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?.elapsed().unwrap_or_default(), metadata.len(), path))
    };
    crate::files::children(folder).into_iter().filter_map(describe).collect()
}
