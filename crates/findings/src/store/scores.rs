//! The last audit of each project. Findings alone do not tell its score: a clean audit leaves none.

use lockgate_common::{Located, Result};
use rusqlite::params;
use serde::Serialize;

use super::{Store, now};

#[derive(Debug, PartialEq, Serialize)]
pub struct RecordedScore {
    pub project: String,
    pub score: u32,
    pub grade: String,
    /// The domains or the path that were audited. Empty for the whole project.
    pub scope: String,
    pub updated_at: i64,
}

impl Store {
    pub fn record_score(&self, project: &str, score: u32, grade: char, scope: &str) -> Result<()> {
        let row = params![project, score, grade.to_string(), scope, now()];
        self.with(|connection| connection.execute("REPLACE INTO scores VALUES (?, ?, ?, ?, ?)", row))
            .map(drop)
    }

    /// That of `project`, or of every project.
    pub fn scores(&self, project: Option<&Located>) -> Result<Vec<RecordedScore>> {
        let select = "SELECT root, score, grade, scope, updated_at FROM scores WHERE root = coalesce(?, root) ORDER BY root";
        self.with(|connection| {
            let mut select = connection.prepare(select)?;
            let rows = select.query_map([project.map(Located::project)], |row| {
                let (project, score, grade, scope, updated_at) = row.try_into()?;
                Ok(RecordedScore { project, score, grade, scope, updated_at })
            })?;
            rows.collect()
        })
    }

    pub fn forget_score(&self, project: &Located) -> Result<()> {
        let delete = "DELETE FROM scores WHERE root = ?";
        self.with(|connection| connection.execute(delete, [project.project()])).map(drop)
    }
}
