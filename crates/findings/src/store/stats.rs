use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::tz::Offset;
use lockgate_common::Result;
use rusqlite::params_from_iter;
use serde::Serialize;

use super::query::Selection;
use super::{Filter, Store, now};
use crate::{BySeverity, Status};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// `total`, `by_status` and `last_7_days` count every finding. The rest count the open ones.
#[derive(Debug, Serialize)]
pub struct Stats {
    pub total: usize,
    pub by_severity: BySeverity,
    pub by_status: BTreeMap<&'static str, usize>,
    pub by_gate: Vec<Count>,
    pub top_files: Vec<Count>,
    pub by_tag: Vec<Count>,
    /// How many findings were first seen on each day, in UTC, oldest first.
    pub last_7_days: Vec<Day>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Count {
    pub key: String,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct Day {
    pub date: String,
    pub count: usize,
}

#[derive(Default)]
struct Tally(HashMap<String, usize>);

impl Tally {
    fn add(&mut self, key: &str) {
        match self.0.get_mut(key) {
            Some(count) => *count += 1,
            None if key.is_empty() => {}
            None => drop(self.0.insert(key.to_owned(), 1)),
        }
    }

    fn top(self, limit: usize) -> Vec<Count> {
        let mut counts: Vec<Count> = self.0.into_iter().map(|(key, count)| Count { key, count }).collect();
        counts.sort_unstable_by(|a, b| b.count.cmp(&a.count).then_with(|| a.key.cmp(&b.key)));
        counts.truncate(limit);
        counts
    }
}

impl Store {
    pub fn stats(&self, filter: &Filter) -> Result<Stats> {
        let Selection { sql, values } = filter.selection();
        let first_day = now() / DAY_MS - 6;
        let mut days = [0; 7];
        let mut by_status = BTreeMap::from(Status::ALL.map(|status| (status.as_str(), 0)));
        let mut by_severity = BySeverity::default();
        let (mut gates, mut files, mut tags) = <(Tally, Tally, Tally)>::default();
        self.with(|connection| {
            let select = format!("SELECT status, created_at, severity, gate_id, file_path, tags {sql}");
            let mut select = connection.prepare(&select)?;
            let mut rows = select.query(params_from_iter(&values))?;
            while let Some(row) = rows.next()? {
                let status: Status = row.get(0)?;
                *by_status.entry(status.as_str()).or_default() += 1;
                let day = usize::try_from(row.get::<_, i64>(1)? / DAY_MS - first_day);
                if let Some(count) = day.ok().and_then(|day| days.get_mut(day)) {
                    *count += 1;
                }
                if status == Status::Open {
                    by_severity.add(row.get(2)?, 1);
                    gates.add(row.get_ref(3)?.as_str()?);
                    files.add(row.get_ref(4)?.as_str()?);
                    row.get_ref(5)?.as_str()?.split(',').for_each(|tag| tags.add(tag));
                }
            }
            Ok(())
        })?;
        Ok(Stats {
            total: by_status.values().sum(),
            by_severity,
            by_status,
            by_gate: gates.top(50),
            top_files: files.top(10),
            by_tag: tags.top(50),
            last_7_days: (first_day..).zip(days).map(|(day, count)| Day { date: date(day), count }).collect(),
        })
    }
}

fn date(day: i64) -> String {
    let midnight = jiff::Timestamp::from_millisecond(day * DAY_MS).unwrap_or_default();
    Offset::UTC.to_datetime(midnight).date().to_string()
}
