//! The record of each rehearsal: its result, and what it may have left behind.
//!
//! A rehearsal has a folder in the state folder, and holds the lock in it for as long as it runs.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use lockgate_cluster::local::ControlPlane;
use lockgate_common::{Error, Home, OrFail, Result, fs};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::summary::{Receipt, Summary};

const VERSION: u64 = 1;
const RETENTION: Duration = Duration::from_secs(24 * 3600);
const POLL: Duration = Duration::from_millis(25);

const LOCK: &str = "lock";
const PROJECT: &str = "project.json";
const RESULT: &str = "result.json";
const KEPT: &str = "kept.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Finished {
    /// Their ids in the store.
    pub findings: Vec<i64>,
    pub summary: Summary,
}

type Stored = Result<Finished, (String, Option<String>, Option<String>)>;

pub struct Journal(PathBuf);

/// One rehearsal.
pub struct Entry {
    id: String,
    folder: PathBuf,
    pub(crate) lock: Option<File>,
}

impl Journal {
    pub fn open(home: &Home) -> Result<Self> {
        home.dir("rehearsals").map(Self)
    }

    /// A new one, of the project or the part of it at `project`. It counts as running until it is dropped.
    pub fn begin(&self, project: &Path) -> Result<Entry> {
        let mut entry = self.entry(&crate::random_name()?);
        let lock = || {
            fs::create_private_dir(&entry.folder)?;
            let lock = File::create(entry.folder.join(LOCK))?;
            lock.lock().map(|()| lock)
        };
        entry.lock = Some(lock().or_fail(|| format!("cannot write in {}", self.0.display()))?);
        entry.save(PROJECT, &project.to_string_lossy())?;
        Ok(entry)
    }

    /// An earlier one. With `roots`, it must be of a project within them.
    pub fn find(&self, id: &str, roots: Option<&[PathBuf]>) -> Result<Entry> {
        let entry = self.entry(&id.trim().to_ascii_lowercase());
        let is_id = entry.id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let project = if is_id { entry.load::<PathBuf>(PROJECT)? } else { None };
        match project
            .filter(|project| roots.is_none_or(|roots| roots.iter().any(|root| project.starts_with(root))))
        {
            Some(_) => Ok(entry),
            None => Err(Error::new(format!("there is no rehearsal `{id}`"))
                .hint("results are kept for a day; rehearse again")),
        }
    }

    fn entry(&self, id: &str) -> Entry {
        Entry { id: id.to_owned(), folder: self.0.join(id), lock: None }
    }

    /// Those that are over, and whose copy is not meant to be there any longer.
    pub(crate) fn ended(&self) -> impl Iterator<Item = Entry> {
        let folders = self.0.read_dir().into_iter().flatten().flatten();
        let entries = folders.map(|folder| self.entry(&folder.file_name().to_string_lossy()));
        entries.filter(|entry| {
            // Its lock is taken before its project is written.
            let has_begun = entry.folder.join(PROJECT).exists() || entry.is_old();
            let kept_until = entry.load::<i64>(KEPT).map(Option::unwrap_or_default);
            has_begun
                && !entry.is_running()
                && kept_until.is_ok_and(|until| until < Timestamp::now().as_second())
        })
    }

    /// Ends the control planes that a crash has left, and forgets old results. What fails is tried again next time.
    pub fn sweep(&self) {
        for entry in self.ended() {
            let inside = entry.folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
            for folder in inside.filter(|path| path.is_dir()) {
                if ControlPlane::at(folder.join("plane")).destroy().is_ok() {
                    let _ = std::fs::remove_dir_all(folder);
                }
            }
            let _ = std::fs::remove_file(entry.kubeconfig());
            if entry.is_old() {
                let _ = std::fs::remove_dir_all(&entry.folder);
            }
        }
    }
}

impl Entry {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the way into its replica is kept. A control plane has its own.
    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig.json")
    }

    fn is_running(&self) -> bool {
        let lock = File::open(self.folder.join(LOCK));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn is_old(&self) -> bool {
        let written = self.folder.metadata().and_then(|folder| folder.modified());
        written.is_ok_and(|written| written + RETENTION < SystemTime::now())
    }

    /// Its project, or the part of it that was named.
    pub fn project(&self) -> Result<PathBuf> {
        Ok(self.load(PROJECT)?.unwrap_or_default())
    }

    pub fn finish(&self, result: &Result<Finished>) -> Result<()> {
        self.save(RESULT, &result.as_ref().map_err(|error| (&error.message, &error.cause, &error.hint)))
    }

    /// Its result, or `None` if it is still running at the `cutoff`.
    pub fn wait(&self, cutoff: Option<Instant>) -> Result<Option<Finished>> {
        loop {
            let is_running = self.is_running();
            match self.load::<Stored>(RESULT)? {
                Some(result) => {
                    return result.map(Some).map_err(|(message, cause, hint)| Error { message, cause, hint });
                }
                None if !is_running => {
                    return Err(
                        Error::new(format!("rehearsal {} was interrupted", self.id)).hint("rehearse again")
                    );
                }
                None if cutoff.is_some_and(|cutoff| cutoff <= Instant::now()) => return Ok(None),
                None => std::thread::sleep(POLL),
            }
        }
    }

    /// Spares its copy from sweeps until `ttl` has passed.
    pub(crate) fn keep(&self, ttl: Duration, kubeconfig: PathBuf) -> Result<Receipt> {
        let until = Timestamp::now().checked_add(ttl).or_fail(|| "the TTL is too long")?;
        self.save(KEPT, &until.as_second())?;
        Ok(Receipt {
            remaining: vec!["the whole copy, as --keep asks".into()],
            expires_at: Some(format!("{until:.0}")),
            kubeconfig: Some(kubeconfig),
            ..Receipt::default()
        })
    }

    pub(crate) fn save(&self, name: &str, content: &impl Serialize) -> Result<()> {
        let (path, text) =
            (self.folder.join(name), json!({"version": VERSION, "content": content}).to_string());
        let write = || {
            fs::stage_private(&path, text.as_bytes())?.persist(&path).map(drop).map_err(std::io::Error::from)
        };
        write().or_fail(|| format!("cannot write {}", path.display()))
    }

    /// `None` if it is missing or damaged.
    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.folder.join(name);
        let stored: Value =
            serde_json::from_slice(&std::fs::read(&path).unwrap_or_default()).unwrap_or_default();
        if stored["version"].as_u64() > Some(VERSION) {
            return Err(Error::new(format!("{} was written by a newer Lockgate", path.display()))
                .hint("use that one"));
        }
        Ok(T::deserialize(&stored["content"]).ok())
    }
}
