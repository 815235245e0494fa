//! What each file gave last time. Losing it costs time and nothing else, so its failures are not errors.

use std::path::PathBuf;

use foldhash::HashMap;
use lockgate_common::{Home, fs};
use lockgate_findings::FingerprintKey;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128, xxh3_128_with_seed};

use crate::config::Config;
use crate::scan::Scanned;
use crate::tree::{Content, Entry};

/// Names one content at one path.
pub(crate) type Key = [u8; 16];

/// A set of gates, by their places in [`crate::ALL`].
pub(crate) type GateSet = u64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub key: Key,
    /// The gates that the file was shown to.
    pub gates: GateSet,
    /// `None` for the many files that gave nothing.
    pub scanned: Option<Box<Scanned>>,
}

pub(crate) struct Cache {
    path: Option<PathBuf>,
    /// Seeds the checksum, so that a cache from another build, configuration or key reads as damaged.
    basis: u64,
}

pub(crate) fn key(entry: &Entry) -> Option<Key> {
    let path = xxh3_64(entry.path.as_bytes());
    let key = match &entry.content {
        Content::Disk { stamp, .. } => xxh3_128_with_seed(&(*stamp)?.to_le_bytes(), path),
        Content::Blob { id, .. } => xxh3_128_with_seed(id.as_bytes(), path),
        Content::Sparse | Content::Opaque { .. } => return None,
    };
    Some(key.to_le_bytes())
}

impl Cache {
    /// `view` tells apart the caches of one project's working tree, index and baseline.
    pub fn new(home: &Home, project: &str, view: &str, config: &Config, key: &FingerprintKey) -> Self {
        let build = std::env::current_exe().and_then(|program| program.metadata()).ok();
        let build = build.map(|program| format!("{} {:?}", program.len(), program.modified().ok()));
        let name = format!("{:032x}.{view}", xxh3_128(project.as_bytes()));
        let path = home.dir("cache/gates").ok().filter(|_| build.is_some()).map(|folder| folder.join(name));
        let version = env!("CARGO_PKG_VERSION");
        let basis = key.fingerprint(&[version, &build.unwrap_or_default(), &config.text].map(str::as_bytes));
        Self { path, basis: xxh3_64(basis.as_bytes()) }
    }

    pub fn load(&self) -> HashMap<Key, Record> {
        let records = || {
            let bytes = std::fs::read(self.path.as_ref()?).ok()?;
            let (body, _) = bytes.split_last_chunk().filter(|(body, sum)| **sum == self.checksum(body))?;
            postcard::from_bytes::<Vec<Record>>(body).ok()
        };
        records().unwrap_or_default().into_iter().map(|record| (record.key, record)).collect()
    }

    pub fn save(&self, records: &[&Record]) -> Option<()> {
        let mut bytes = postcard::to_stdvec(records).ok()?;
        bytes.extend(self.checksum(&bytes));
        let path = self.path.as_ref()?;
        let staged = fs::stage_private(path, &bytes).ok()?;
        // Renaming over a file makes ext4 write the new one out first, which a cache does not need.
        let _ = std::fs::remove_file(path);
        staged.persist(path).ok().map(drop)
    }

    fn checksum(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.basis).to_le_bytes()
    }
}
