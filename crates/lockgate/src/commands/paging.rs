//! Keeps a tool call's reply small.

use serde::Serialize;

/// A reply carries the command's JSON twice, once escaped, and must stay under 30 KB.
pub const FINDINGS_BYTES: usize = 9_500;
pub const SKIPPED_BYTES: usize = 1_000;
/// No page of `FINDINGS_BYTES` holds more, so no more need be read.
pub const MOST_FINDINGS: usize = 64;

/// How many of `items` fit in `bytes` of JSON, once that is escaped. At least one does, so that paging ends.
pub fn fitting<T: Serialize>(items: &[T], bytes: usize) -> usize {
    let mut used = 0;
    let fits = |item: &&T| {
        let json = serde_json::to_string(item).unwrap_or_default();
        used += json.len() + json.matches('\\').count();
        used <= bytes
    };
    items.iter().take_while(fits).count().max(1).min(items.len())
}
