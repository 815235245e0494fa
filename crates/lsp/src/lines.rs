//! From the gates' lines and columns, in characters, to the protocol's, in UTF-16 units.

use lockgate_findings::{Observation, Source};
use lsp_types::{Position, Range};

pub struct Lines<'a> {
    pub text: &'a str,
    /// The text as the gates see it, with no byte order mark.
    source: Source<'a>,
    /// Unlike the gates, the protocol ends a line at a lone carriage return too.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        Self { text, source: Source::new("", text.strip_prefix('\u{feff}').unwrap_or(text)), starts }
    }

    /// The byte at a gate's line and column, both from 1.
    pub fn offset(&self, line: u32, column: u32) -> usize {
        self.text.len() - self.source.text.len() + self.source.offset_of(line as usize, column as usize)
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let character = self.text[self.starts[line]..offset].encode_utf16().count();
        Position { line: line as u32, character: character as u32 }
    }

    /// A finding with no width covers the rest of its line, and one with no line the first line.
    pub fn range(&self, finding: &Observation) -> Range {
        let (line, column) = (finding.line.unwrap_or(1), finding.column.unwrap_or(1));
        let end = if finding.width == 0 { u32::MAX } else { column.saturating_add(finding.width) };
        let [start, end] = [column, end].map(|column| self.position(self.offset(line, column)));
        Range { start, end }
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
        fn a_site_leads_back_to_its_character(mark in "\u{feff}?", before in "[aé漢😀\t\r\n]{0,30}") {
            let body = format!("{before}X\r\n");
            let site = Source::new("", &body).site(before.len()..before.len() + 1);
            let text = format!("{mark}{body}");
            let lines = Lines::of(&text);
            let Position { line, character } = lines.position(lines.offset(site.line, site.column));

            let plain = text.replace("\r\n", "\n");
            let units: Vec<u16> = plain.split(['\n', '\r']).nth(line as usize).unwrap().encode_utf16().collect();
            prop_assert_eq!(units[character as usize], u16::from(b'X'));
        }
    }
}
