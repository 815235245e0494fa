//! The record of every call and refusal: JSON lines in the state folder, shared by all servers.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use lockgate_common::{Error, Home, OrFail, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Tier;

/// Raised when a field changes its meaning. Readers pass over lines of any other version.
pub(crate) const VERSION: u32 = 1;
const CURRENT: &str = "mcp-calls.jsonl";
const PREVIOUS: &str = "mcp-calls.1.jsonl";
/// The size at which the current file replaces the previous one.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The command ran to its end, with whatever exit code.
    Ran,
    /// Nothing ran.
    Refused,
    Cancelled,
    TimedOut,
    /// It is still running, or its server was killed.
    Unfinished,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub version: u32,
    /// With `time`, tells which lines are about the same call.
    pub id: String,
    /// When it began, in epoch milliseconds.
    pub time: u64,
    /// The name and version that the client gave for itself.
    pub client: String,
    pub project: String,
    /// The server's tier.
    pub tier: Tier,
    /// Empty for an HTTP request that was turned away unread.
    pub tool: String,
    pub arguments: Value,
    pub outcome: Outcome,
    /// `None` while it is unfinished.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// Why it was refused or stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Default)]
pub struct History {
    /// Oldest first.
    pub calls: Vec<Call>,
    /// Lines that are damaged, or of another version.
    pub unreadable: usize,
}

#[derive(Debug, Clone)]
pub struct CallLog(Home);

impl CallLog {
    pub fn new(home: &Home) -> Self {
        Self(home.clone())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join(CURRENT)
    }

    pub(crate) fn append(&self, call: &Call) -> Result<()> {
        let path = self.0.file(CURRENT)?;
        let append = || -> io::Result<()> {
            let mut line = serde_json::to_vec(call)?;
            line.push(b'\n');
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options.create(true).read(true).append(true).open(&path)?;
            // One write, so that the lines of different servers never mix.
            file.write_all(&line)?;
            // Of servers that find the file full, the lock lets one move it; the others then find a new one.
            if file.metadata()?.len() >= MAX_BYTES
                && file.try_lock().is_ok()
                && fs::metadata(&path).is_ok_and(|current| current.len() >= MAX_BYTES)
            {
                fs::rename(&path, path.with_file_name(PREVIOUS))?;
            }
            Ok(())
        };
        append().or_fail(|| format!("cannot write the call log {}", path.display()))
    }

    pub fn read(&self) -> Result<History> {
        let mut history = History::default();
        for name in [PREVIOUS, CURRENT] {
            let path = self.0.path().join(name);
            let bytes = match fs::read(&path) {
                Ok(bytes) => bytes,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(cause) => return Err(Error::new(format!("cannot read {}", path.display())).cause(cause)),
            };
            for line in bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                match serde_json::from_slice::<Call>(line) {
                    Ok(call) if call.version == VERSION => history.calls.push(call),
                    _ => history.unreadable += 1,
                }
            }
        }
        let key = |call: &Call| (call.time, call.id.clone());
        let ended = history.calls.iter().filter(|call| call.outcome != Outcome::Unfinished);
        let ended: HashSet<_> = ended.map(key).collect();
        history.calls.retain(|call| call.outcome != Outcome::Unfinished || !ended.contains(&key(call)));
        history.calls.sort_by_key(|call| call.time);
        Ok(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(time: u64) -> Call {
        Call {
            version: VERSION,
            id: "1-1".into(),
            time,
            client: "test".into(),
            project: "/p".into(),
            tier: Tier::Readonly,
            tool: "t".into(),
            arguments: "x".repeat(1000).into(),
            outcome: Outcome::Ran,
            exit_code: Some(0),
            duration_ms: 1,
            reason: None,
        }
    }

    #[test]
    fn parallel_writers_keep_it_bounded_and_whole() {
        let folder = tempfile::tempdir().unwrap();
        let log = CallLog::new(&Home::at(folder.path()));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..1000).for_each(|time| log.append(&call(time)).unwrap()));
            }
        });
        log.append(&call(5000)).unwrap();
        let size: u64 =
            fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
        let history = log.read().unwrap();
        assert!((MAX_BYTES..3 * MAX_BYTES).contains(&size), "{size}");
        assert_eq!((history.unreadable, history.calls.last()), (0, Some(&call(5000))));
    }

    #[test]
    fn lines_of_a_later_version_are_counted_and_not_misread() {
        let folder = tempfile::tempdir().unwrap();
        let log = CallLog::new(&Home::at(folder.path()));
        log.append(&Call { version: VERSION + 1, ..call(1) }).unwrap();
        log.append(&call(2)).unwrap();
        let history = log.read().unwrap();
        assert_eq!((history.calls, history.unreadable), (vec![call(2)], 1));
    }
}
