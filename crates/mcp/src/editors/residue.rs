//! What removing an entry cannot know: whether the file, or its empty list of servers, was there before.
//!
//! When an entry is added, the text that removing it would leave (the residue) is compared with the
//! original. If they differ, a note in the state folder says how to get from one to the other. It is named
//! by a hash of the residue, so it applies only while nothing else has changed.

use std::path::{Path, PathBuf};

use lockgate_common::fs::write_private;
use lockgate_common::{Error, OrFail, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Undo {
    /// There was no file, and this many of the folders above it were missing.
    Delete { folders: usize },
    /// The original had `text` in place of these bytes.
    Replace { start: usize, end: usize, text: String },
}

impl Undo {
    pub fn between(residue: &str, original: &str) -> Self {
        let shared = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| -> usize {
            a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
        };
        let start = shared(&mut residue.chars(), &mut original.chars());
        let tail = shared(&mut residue[start..].chars().rev(), &mut original[start..].chars().rev());
        Self::Replace {
            start,
            end: residue.len() - tail,
            text: original[start..original.len() - tail].to_owned(),
        }
    }
}

pub(super) struct Note(PathBuf);

impl Note {
    pub fn about(notes: &Path, file: &Path, residue: &str) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(file.as_os_str().as_encoded_bytes()).update(b"\0").update(residue.as_bytes());
        Self(notes.join(format!("{}.json", &hasher.finalize().to_hex()[..32])))
    }

    pub fn write(&self, undo: &Undo) -> Result<()> {
        let note = json!({"version": VERSION, "undo": undo});
        write_private(&self.0, note.to_string().as_bytes())
            .or_fail(|| format!("cannot write {}", self.0.display()))
    }

    /// `None` if there is none, or it is damaged.
    pub fn read(&self) -> Result<Option<Undo>> {
        let bytes = std::fs::read(&self.0).unwrap_or_default();
        let note: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if note["version"].as_u64() > Some(VERSION) {
            return Err(Error::new("a later version of Lockgate added this entry")
                .hint(format!("remove it with that version, or delete {} first", self.0.display())));
        }
        Ok(Undo::deserialize(&note["undo"]).ok())
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
