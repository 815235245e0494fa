//! Carries the findings of one text over to an edited one.
//!
//! Only a run over the whole project knows what holds of a manifest, since any overlay may mend or break it.
//! A look at one file is quick but partial, so it is trusted just for what it sees change.

use foldhash::{HashMap, HashSet};
use lockgate_findings::{Fingerprint, Observation};

/// A text, and what a partial look finds in it.
pub struct Look<'a> {
    pub text: &'a str,
    pub found: &'a [Observation],
}

/// `known` is all that holds of the text of `before`. Returns what then holds of that of `after`.
pub fn revise(known: &[Observation], before: &Look, after: &Look) -> Vec<Observation> {
    let (earlier, later) = (by_fingerprint(before.found), by_fingerprint(after.found));
    let shift = Shift::between(before.text, after.text);
    let carry = |known: &Observation| match (earlier.get(&known.fingerprint), later.get(&known.fingerprint)) {
        (Some(_), None) => None,
        (Some(was), Some(&now)) if (&was.rule, &was.message) == (&now.rule, &now.message) => {
            Some(Observation { severity: known.severity, message: known.message.clone(), ..now.clone() })
        }
        (_, Some(&now)) => Some(now.clone()),
        (None, None) => Some(shift.apply(known)),
    };
    let kept: HashSet<Fingerprint> = known.iter().map(|it| it.fingerprint).collect();
    let is_new =
        |it: &&Observation| !earlier.contains_key(&it.fingerprint) && !kept.contains(&it.fingerprint);
    known.iter().filter_map(carry).chain(after.found.iter().filter(is_new).cloned()).collect()
}

fn by_fingerprint(found: &[Observation]) -> HashMap<Fingerprint, &Observation> {
    found.iter().map(|it| (it.fingerprint, it)).collect()
}

/// Where the lines of one text are in another.
struct Shift<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// How many lines are the same at the start, and at the end.
    same: (usize, usize),
}

impl<'a> Shift<'a> {
    fn between(old: &'a str, new: &'a str) -> Self {
        let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
        let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        Self { old, new, same: (head, tail) }
    }

    fn apply(&self, finding: &Observation) -> Observation {
        let moved = |line: u32| self.index(line.saturating_sub(1) as usize) as u32 + 1;
        Observation { line: finding.line.map(moved), ..finding.clone() }
    }

    fn index(&self, old: usize) -> usize {
        let (head, tail) = self.same;
        let changed = head..self.new.len() - tail;
        match old.checked_sub(self.old.len() - tail) {
            _ if old < head => old,
            Some(in_tail) => changed.end + in_tail,
            None => (changed.clone().filter(|&new| self.new[new] == self.old[old]))
                .min_by_key(|new| new.abs_diff(old))
                .unwrap_or(old.min(changed.end.saturating_sub(1))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_their_text() {
        let moved = |new: &str| [0, 1, 2].map(|line| Shift::between("a\nb\nc\n", new).index(line));
        assert_eq!(moved("a\r\nb\r\nc"), [0, 1, 2]);
        assert_eq!(moved("a\nx\nb\nc\n"), [0, 2, 3]);
        assert_eq!(moved("x\na\nb\ny\nc\nz\n"), [1, 2, 4]);
        assert_eq!(moved("a\nB\nc\n"), [0, 1, 2]);
        assert_eq!(moved(""), [0, 0, 0]);
    }
}
