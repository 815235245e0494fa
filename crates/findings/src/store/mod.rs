//! The SQLite store that the CLI and any number of servers share.

mod query;
mod record;
mod schema;
mod scores;
mod stats;
mod triage;

use std::path::PathBuf;

use lockgate_common::{Error, Home, Result};
use rusqlite::{Connection, ErrorCode};

pub use query::{Filter, Page, Sort};
pub use scores::RecordedScore;
pub use stats::{Count, Day, Stats};

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.file("findings.db")?;
        let connection = schema::open(&path)?;
        Ok(Self { connection, path })
    }

    /// Changes whenever another connection has written to the store.
    pub fn revision(&self) -> Result<i64> {
        self.with(|connection| connection.pragma_query_value(None, "data_version", |row| row.get(0)))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|cause| failure(&self.path, &cause))
    }
}

fn failure(path: &std::path::Path, cause: &rusqlite::Error) -> Error {
    let hint = match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "it is damaged: restore it from a backup, or move it aside to start with an empty one"
        }
        Some(ErrorCode::DiskFull) => "free some disk space, then try again",
        // What SQLite says when there is no room for its index of the log.
        Some(ErrorCode::SystemIoFailure) => "check that its disk is not full, then try again",
        Some(ErrorCode::DatabaseBusy) => "another process has kept it locked for a minute; try again",
        _ => "check that you can write to it, or set LOCKGATE_HOME to another folder",
    };
    Error::new(format!("cannot use the findings store {}", path.display())).cause(cause).hint(hint)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn split_tags(tags: &str) -> Vec<String> {
    tags.split_terminator(',').map(str::to_owned).collect()
}

#[cfg(test)]
mod tests;
