use std::cell::{Cell, OnceCell};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::directive::{self, Directive};

/// Where a hit lies in its file, and the inline directives that stand beside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub line: u32,
    pub column: u32,
    pub width: u32,
    pub directives: Vec<Directive>,
}

/// A file's text. Checks point at byte ranges of it; lines and columns are derived here.
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
    /// How many lines of the file, and characters of the first line, come before `text`.
    origin: (u32, u32),
    line_starts: OnceCell<Vec<usize>>,
    /// Each directive with the index of the line that it covers, in order.
    directives: OnceCell<Vec<(usize, Directive)>>,
    /// The last offset and its column, so that many hits on one long line cost one pass.
    cursor: Cell<(usize, usize)>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        Self::window(path, text, (0, 0))
    }

    /// A part of a large file, which starts after `origin.0` lines and `origin.1` characters.
    pub fn window(path: &'a str, text: &'a str, origin: (u32, u32)) -> Self {
        let (line_starts, directives) = (OnceCell::new(), OnceCell::new());
        Self { path, text, origin, line_starts, directives, cursor: Cell::new((0, 0)) }
    }

    pub fn site(&self, span: Range<usize>) -> Site {
        self.site_within(span, &[])
    }

    /// Like [`Self::site`], but a directive beside any of the offsets `owners` covers it too. An owner is
    /// the start of what holds the span, such as a service's key or a CSS rule's selector.
    pub fn site_within(&self, span: Range<usize>, owners: &[usize]) -> Site {
        let start = self.text.floor_char_boundary(span.start);
        let end = self.text.floor_char_boundary(span.end).max(start);
        let line = self.line_index(start);
        let carried = if line == 0 { self.origin.1 } else { 0 };
        let mut lines: Vec<usize> = owners.iter().map(|&owner| self.line_index(owner)).collect();
        lines.push(line);
        lines.sort_unstable();
        lines.dedup();
        Site {
            line: self.origin.0.saturating_add(line as u32 + 1),
            column: carried.saturating_add(self.characters_before(start, line) as u32 + 1),
            width: self.text[start..end].lines().next().map_or(0, |first| first.chars().count()) as u32,
            directives: lines.into_iter().flat_map(|line| self.directives_covering(line)).cloned().collect(),
        }
    }

    /// The start of a line and column, both from 1, for parsers that report no offsets.
    pub fn offset_of(&self, line: usize, column: usize) -> usize {
        let Some(&start) = self.line_starts().get(line.saturating_sub(1)) else { return self.text.len() };
        let text = self.text[start..].lines().next().unwrap_or_default();
        start + text.char_indices().nth(column.saturating_sub(1)).map_or(text.len(), |(at, _)| at)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    fn characters_before(&self, offset: usize, line: usize) -> usize {
        let line_start = self.line_starts()[line];
        let (from, counted) = match self.cursor.get() {
            (last, column) if (line_start..=offset).contains(&last) => (last, column),
            _ => (line_start, 0),
        };
        let column = counted + self.text[from..offset].chars().count();
        self.cursor.set((offset, column));
        column
    }

    fn directives_covering(&self, line: usize) -> impl Iterator<Item = &Directive> {
        let all = self.directives.get_or_init(|| directive::find_all(self.text));
        let first = all.partition_point(|(covered, _)| *covered < line);
        all[first..].iter().take_while(move |(covered, _)| *covered == line).map(|(_, directive)| directive)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn sites_in_any_order_agree_with_counting(text in "[aé😀 \n]{1,60}", picks in prop::collection::vec(0..300usize, 8)) {
            let source = Source::new("a", &text);
            for pick in picks {
                let offset = text.floor_char_boundary(pick % text.len());
                let lines: Vec<&str> = text[..offset].split('\n').collect();
                let site = source.site(offset..offset);
                prop_assert_eq!(site.line as usize, lines.len());
                prop_assert_eq!(site.column as usize, lines[lines.len() - 1].chars().count() + 1);
                prop_assert_eq!(source.offset_of(site.line as usize, site.column as usize), offset);
            }
        }
    }
}
