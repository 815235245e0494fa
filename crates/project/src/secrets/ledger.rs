//! Remembers which value each encrypted file held when we last saw the two agree.
//!
//! That tells which side has changed since, without a key and without trusting modification times.

use std::path::{Path, PathBuf};

use lockgate_common::{Home, OrFail, Result};

pub(crate) struct Ledger {
    folder: PathBuf,
    key: [u8; 32],
}

/// Which sides are as they were.
#[derive(Default, Clone, Copy)]
pub(crate) struct Unchanged {
    pub value: bool,
    pub sealed: bool,
}

impl Ledger {
    pub fn open(home: &Home) -> Result<Self> {
        let (folder, fresh) = (home.dir("secrets")?, crate::random::<32>()?);
        let key = lockgate_common::fs::read_or_create_private(&folder.join("key"), || Ok(fresh.to_vec()));
        let key = key.or_fail(|| format!("cannot use {}", folder.display()))?;
        Ok(Self { folder, key: blake3::derive_key("lockgate secret ledger 1", &key) })
    }

    pub fn compare(&self, file: &Path, value: &[u8], sealed: &[u8]) -> Unchanged {
        let record = std::fs::read(self.record(file)).unwrap_or_default();
        Unchanged {
            value: record.starts_with(&self.hash(value)),
            sealed: record.ends_with(&self.hash(sealed)),
        }
    }

    /// `sealed`, at `file`, holds `value`. A lost record only costs a decryption, so this cannot fail.
    pub fn note(&self, file: &Path, value: &[u8], sealed: &[u8]) {
        let record = self.record(file);
        let staged =
            lockgate_common::fs::stage_private(&record, &[self.hash(value), self.hash(sealed)].concat());
        let _ = staged.map(|staged| staged.persist(record));
    }

    fn record(&self, file: &Path) -> PathBuf {
        self.folder.join(blake3::hash(file.as_os_str().as_encoded_bytes()).to_hex().as_str())
    }

    fn hash(&self, bytes: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.key, bytes).into()
    }
}
