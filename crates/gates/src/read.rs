//! Hands a file's text to the gates, in overlapping windows if it is large.

use std::cell::RefCell;
use std::io::{self, Read};
use std::ops::Range;

use lockgate_findings::{Site, Source};

use crate::tree::MAX_WHOLE_BYTES;

const CHUNK: usize = 64 << 10;
/// How much text a window shares with its neighbour, on either side of their border. A private key fits.
const MARGIN: usize = 32 << 10;
/// Git looks as far for a NUL before it calls a file text.
const SNIFFED: usize = 8000;

pub(crate) struct Window<'a> {
    text: &'a str,
    origin: (u32, u32),
    /// The lines and columns that this window answers for, so that nothing in a margin is reported twice.
    owned: Range<(u32, u32)>,
    pub is_whole_file: bool,
}

impl<'a> Window<'a> {
    pub fn source(&self, path: &'a str) -> Source<'a> {
        Source::window(path, self.text, self.origin)
    }

    pub fn owns(&self, site: Option<&Site>) -> bool {
        self.owned.contains(&site.map_or((0, 0), |site| (site.line, site.column)))
    }
}

/// Calls `visit` with each window, or returns why the file was not read to its end.
pub(crate) fn windows(reader: io::Result<impl Read>, visit: impl FnMut(&Window)) -> Result<(), String> {
    thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::new(Buffers::new()));
    let outcome = BUFFERS.with_borrow_mut(|buffers| feed(reader?, buffers, visit));
    match outcome {
        Ok(true) => Ok(()),
        Ok(false) => Err("a binary file".to_owned()),
        Err(cause) => Err(format!("cannot be read: {cause}")),
    }
}

struct Buffers {
    chunk: Vec<u8>,
    /// The decoder touches all the room that it is offered, so it gets just enough for any chunk.
    decoded: String,
    text: String,
}

impl Buffers {
    fn new() -> Self {
        Self { chunk: vec![0; CHUNK], decoded: "\0".repeat(3 * CHUNK + 16), text: String::new() }
    }
}

/// Returns whether it was text.
fn feed(mut reader: impl Read, buffers: &mut Buffers, mut visit: impl FnMut(&Window)) -> io::Result<bool> {
    let Buffers { chunk, decoded, text } = buffers;
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let (mut origin, mut owned_from, mut total) = ((0, 0), (0, 0), 0);
    text.clear();
    loop {
        let length = reader.read(chunk)?;
        let (_, _, written, _) = decoder.decode_to_str(&chunk[..length], decoded, length == 0);
        text.push_str(&decoded[..written]);
        if total == 0 && memchr::memchr(0, &text.as_bytes()[..text.len().min(SNIFFED)]).is_some() {
            return Ok(false);
        }
        total += length as u64;
        if length == 0 {
            let owned = owned_from..(u32::MAX, u32::MAX);
            visit(&Window { text, origin, owned, is_whole_file: owned_from == (0, 0) });
            return Ok(true);
        }
        if total > MAX_WHOLE_BYTES && text.len() as u64 > MAX_WHOLE_BYTES {
            let kept = text.floor_char_boundary(text.len() - 2 * MARGIN);
            let border = text.floor_char_boundary(text.len() - MARGIN);
            let next_origin = advance(origin, &text[..kept]);
            let (lines, characters) = advance(next_origin, &text[kept..border]);
            let owned_to = (lines + 1, characters + 1);
            visit(&Window { text, origin, owned: owned_from..owned_to, is_whole_file: false });
            text.drain(..kept);
            (origin, owned_from) = (next_origin, owned_to);
        }
    }
}

/// The count of whole lines, and of characters on the last line, after `text`.
fn advance((lines, characters): (u32, u32), text: &str) -> (u32, u32) {
    match text.rsplit_once('\n') {
        Some((_, last)) => {
            (lines + memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32, last.chars().count() as u32)
        }
        None => (lines, characters + text.chars().count() as u32),
    }
}
