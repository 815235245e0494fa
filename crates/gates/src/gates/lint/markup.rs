//! HTML as a stream of tags and text, for HTML files and for the HTML in Markdown.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

pub enum Piece<'a> {
    Start(&'a Tag),
    End(&'a [u8]),
    Text(&'a [u8]),
    /// `<?php … ?>` or the like.
    Code,
}

/// A start tag. Its name and those of its attributes are in lower case.
#[derive(Default)]
pub struct Tag {
    pub name: String,
    pub span: Range<usize>,
    pub is_self_closing: bool,
    /// Names and values, one after another, so that one buffer serves every tag.
    buffer: String,
    /// Where each attribute's name and value begin in `buffer`.
    starts: Vec<(usize, usize)>,
}

impl Tag {
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.starts.iter().enumerate().map(|(index, &(name, value))| {
            let end = self.starts.get(index + 1).map_or(self.buffer.len(), |next| next.0);
            (&self.buffer[name..value], self.buffer[value..end].trim())
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes().find(|attribute| attribute.0 == name).map(|attribute| attribute.1)
    }

    /// Whether the attribute has this keyword as its value.
    pub fn is(&self, name: &str, keyword: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(keyword))
    }
}

pub fn read(html: &str, visit: &mut dyn FnMut(Piece)) {
    let mut tag = Tag::default();
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| -> Option<()> {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                tag.name.clear();
                tag.name.push_str(&String::from_utf8_lossy(name));
                tag.buffer.clear();
                tag.starts.clear();
                tag.span.start = span.start;
            }
            CallbackEvent::AttributeName { name } => {
                let start = tag.buffer.len();
                tag.buffer.push_str(&String::from_utf8_lossy(name));
                tag.starts.push((start, tag.buffer.len()));
            }
            CallbackEvent::AttributeValue { value } => tag.buffer.push_str(&String::from_utf8_lossy(value)),
            CallbackEvent::CloseStartTag { self_closing } => {
                (tag.span.end, tag.is_self_closing) = (span.end, self_closing);
                visit(Piece::Start(&tag));
            }
            CallbackEvent::EndTag { name } => visit(Piece::End(name)),
            CallbackEvent::String { value } => visit(Piece::Text(value)),
            CallbackEvent::ProcessingInstruction { .. } | CallbackEvent::Comment { value: [b'?', ..] } => {
                visit(Piece::Code);
            }
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).try_for_each(|token| token);
}
