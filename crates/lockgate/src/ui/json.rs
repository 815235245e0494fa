use std::io::{self, BufWriter, Write};

use lockgate_common::text::is_invisible;
use serde::Serialize;

/// One line for programs, or indented for a terminal.
pub fn write(out: impl Write, value: &impl Serialize, is_terminal: bool) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    if is_terminal {
        let indented = serde_json::to_string_pretty(value)?;
        indented.split_inclusive('\n').try_for_each(|line| escape(&mut out, line))?;
    } else {
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Escaping))?;
    }
    out.write_all(b"\n")?;
    out.flush()
}

struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        escape(out, fragment)
    }
}

/// JSON itself escapes only the first 32 control characters.
fn escape<W: ?Sized + Write>(out: &mut W, text: &str) -> io::Result<()> {
    if text.bytes().all(|byte| byte < 0x7f) {
        return out.write_all(text.as_bytes());
    }
    text.chars().try_for_each(|c| match c >= '\x7f' && is_invisible(c) {
        true => write!(out, "\\u{:04x}", u32::from(c)),
        false => write!(out, "{c}"),
    })
}
