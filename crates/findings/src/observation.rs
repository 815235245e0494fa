use lockgate_common::{Error, Home, OrFail, Result, fs};
use serde::{Deserialize, Serialize};

use crate::Severity;

/// Names a finding within its project. It holds no line number, so a finding keeps it as lines move.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub(crate) [u8; 16]);

impl Fingerprint {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The key of every fingerprint. It lies outside the store, so that a leaked store gives no way to test
/// guesses at a secret.
pub struct FingerprintKey([u8; 32]);

impl FingerprintKey {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.file("fingerprint.key")?;
        let generate = || {
            let mut key = vec![0; 32];
            getrandom::fill(&mut key).map_err(|cause| std::io::Error::other(cause.to_string()))?;
            Ok(key)
        };
        let bytes = fs::read_or_create_private(&path, generate)
            .or_fail(|| format!("cannot read or create {}", path.display()))?;
        bytes.try_into().map(Self).map_err(|_| {
            Error::new(format!("{} is damaged", path.display()))
                .cause("it does not hold 32 bytes")
                .hint("restore it from a backup, or delete it; every finding then counts as new")
        })
    }

    pub fn fingerprint(&self, parts: &[&[u8]]) -> Fingerprint {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let mut fingerprint = Fingerprint::default();
        hasher.finalize_xof().fill(&mut fingerprint.0);
        fingerprint
    }
}

/// A finding as one run saw it, before the store gives it an id. It holds no matched text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub fingerprint: Fingerprint,
    /// The fingerprint without the file, by which a finding is known again after a rename.
    pub content: Fingerprint,
    pub gate_id: String,
    pub rule: String,
    pub severity: Severity,
    pub title: String,
    pub message: String,
    pub file_path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub width: u32,
    /// Separated by commas.
    pub tags: String,
    /// The reason given by the inline directive that covers it.
    pub waiver: Option<String>,
}
