//! Reads one page: reports what can be judged there, and remembers its links and anchors.

use std::ops::Range;

use lockgate_findings::{Hit, Site};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options as Extensions, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use super::anchors::{Anchors, Collector, Match};
use super::links::{decode, is_local};
use super::{INVALID_PAYLOAD, NO_ALT, NO_LANGUAGE, payload};
use crate::config::Options;
use crate::gate::{File, Report};
use crate::gates::lint::markup::{self, Piece};
use crate::gates::lint::{contains_any, is_within, listed, words};

#[derive(Serialize, Deserialize)]
pub struct Page {
    /// Those that lead into the project, but for the ones that were found to work within the page.
    /// They come first, so that they can be read without the rest.
    pub links: Vec<Link>,
    pub anchors: Anchors,
    /// Its front matter is of the kind that site generators read.
    pub is_published: bool,
    /// A tool wrote it, so a fix belongs elsewhere.
    pub is_generated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Link {
    pub target: String,
    pub site: Site,
}

pub fn check(file: &File, options: &Options, report: &mut Report) {
    if !is_within(2, file, report) {
        return;
    }
    let (front_matter, body) = split_front_matter(file.text);
    let mut reader = Reader {
        file,
        wants_languages: options.enabled_rules.iter().any(|rule| rule == NO_LANGUAGE.id)
            && !is_history(file.path.name()),
        collector: Collector::default(),
        links: Vec::new(),
        hits: Vec::new(),
        blocks: Vec::new(),
        lead_in: "",
        heading: None,
        image: None,
        sample: None,
        in_link: false,
    };
    let extensions = Extensions::ENABLE_TABLES
        | Extensions::ENABLE_FOOTNOTES
        | Extensions::ENABLE_STRIKETHROUGH
        | Extensions::ENABLE_MATH;
    for (event, span) in Parser::new_ext(body, extensions).into_offset_iter() {
        reader.take(event, span.start + front_matter.len()..span.end + front_matter.len());
    }
    reader.collector.attribute_lists(body);
    let mut is_published = false;
    for (key, value) in front_matter.lines().filter_map(|line| line.split_once([':', '='])) {
        is_published |= listed(
            "title layout slug permalink weight sidebar_position sidebar_label nav_order",
            key.trim_end(),
        );
        if key == "title" {
            reader.collector.heading(value.trim());
        }
    }
    let Reader { collector, mut links, hits, .. } = reader;
    let anchors = collector.finish();
    links.retain(|link| {
        link.target.strip_prefix('#').is_none_or(|it| anchors.find(&decode(it)) != Match::Exact)
    });
    let is_generated = !(hits.is_empty() && links.is_empty()) && file.is_generated();
    hits.into_iter().for_each(|hit| report.push(hit.info_if(is_generated || is_history(file.path.full))));
    report.remember(&Page { anchors, links, is_published, is_generated });
}

/// Whether the path is that of a record of the past, which nobody goes back to correct.
pub fn is_history(path: &str) -> bool {
    const WORDS: &str = "changelog changelogs changes history news releases blog posts proposal proposals rfc rfcs adr \
        adrs plans meetings versioned deprecated legacy old";
    words(path).any(|word| listed(WORDS, word))
}

fn split_front_matter(text: &str) -> (&str, &str) {
    let mut lines = text.split_inclusive('\n');
    let fence = lines.next().map(str::trim_end).filter(|first| matches!(*first, "---" | "+++"));
    let has_key = lines.clone().next().is_some_and(|line| line.contains([':', '=']));
    let closer = fence.filter(|_| has_key).and_then(|fence| lines.find(|line| line.trim_end() == fence));
    text.split_at(closer.map_or(0, |line| line.as_ptr().addr() - text.as_ptr().addr() + line.len()))
}

struct Reader<'a> {
    file: &'a File<'a>,
    wants_languages: bool,
    collector: Collector,
    links: Vec<Link>,
    hits: Vec<Hit>,
    /// Where each open block starts. A directive beside one covers all that is in it.
    blocks: Vec<usize>,
    /// The last paragraph or heading.
    lead_in: &'a str,
    /// The text so far of the open heading.
    heading: Option<String>,
    /// The open image's address, for as long as it has no alt text.
    image: Option<String>,
    /// The language and the text so far of the open code block, if it is to be checked.
    sample: Option<(payload::Language, String)>,
    in_link: bool,
}

impl Reader<'_> {
    fn site(&self, span: Range<usize>) -> Site {
        self.file.site_within(span, &self.blocks[self.blocks.len().saturating_sub(8)..])
    }

    fn take(&mut self, event: Event, span: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, span),
            Event::End(tag) => self.end(tag, span),
            Event::Text(text) | Event::Code(text) | Event::InlineMath(text) => match &mut self.sample {
                Some((_, sample)) => sample.push_str(&text),
                None if self.image.is_some() && text.trim().is_empty() => {}
                // Alt text is no part of a heading's anchor.
                None if self.image.take().is_some() => {}
                None => self.heading.iter_mut().for_each(|heading| heading.push_str(&text)),
            },
            Event::InlineHtml(_) => self.html(span),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, span: Range<usize>) {
        let written = &self.file.text[span.clone()];
        if is_block(tag.to_end()) {
            self.blocks.push(span.start);
        }
        match tag {
            Tag::Paragraph => {
                self.lead_in = written;
                self.collector.anchors.is_incomplete |= written.lines().any(is_inclusion);
                // Hugo gives each term of a definition list an anchor.
                if let Some((term, _)) = written.split_once("\n: ") {
                    self.collector.heading(term.trim());
                }
            }
            Tag::Heading { .. } => {
                (self.lead_in, self.heading) = (written, Some(String::new()));
                self.collector.anchors.is_incomplete |= contains_any(written, &["{{", "{%"]);
            }
            Tag::HtmlBlock => self.html(span),
            Tag::Link { link_type: LinkType::Email | LinkType::Autolink, .. } => {}
            Tag::Link { dest_url, .. } => {
                self.in_link = true;
                self.link(&dest_url, span);
            }
            Tag::Image { dest_url, .. } => {
                self.link(&dest_url, span);
                self.image = Some(dest_url.into_string());
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if info.is_empty() && self.wants_languages => {
                self.hits
                    .push(Hit::new(&NO_LANGUAGE, written, "the block names no language").at(self.site(span)));
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.collector.anchors.is_incomplete |=
                    info.starts_with("{include}") || info.contains("eval-rst");
                self.sample = payload::Language::named(&info).map(|language| (language, String::new()));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, span: Range<usize>) {
        match tag {
            TagEnd::Heading(_) => self.close_heading(),
            TagEnd::Link => self.in_link = false,
            TagEnd::Image => {
                if let Some(address) = self.image.take() {
                    self.no_alt(&address, span, false);
                }
            }
            TagEnd::CodeBlock => self.close_sample(span),
            _ => {}
        }
        if is_block(tag) {
            self.blocks.pop();
        }
    }

    fn close_heading(&mut self) {
        if let Some(text) = self.heading.take() {
            self.collector.heading(&text);
        }
    }

    fn close_sample(&mut self, span: Range<usize>) {
        let Some((language, sample)) = self.sample.take() else { return };
        let Some(flaw) = payload::check(language, &sample, self.lead_in) else { return };
        let text = self.file.text;
        let line = text[span.clone()].lines().nth(flaw.line + 1).map(str::trim).unwrap_or(&text[span]);
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        let hit = Hit::new(&INVALID_PAYLOAD, sample.replace('\r', ""), flaw.message)
            .at(self.site(start..start + line.len()));
        self.hits.push(hit.info_if(!flaw.is_slip));
    }

    fn link(&mut self, target: &str, span: Range<usize>) {
        if is_local(target) {
            self.links.push(Link { target: target.to_owned(), site: self.site(span) });
        }
    }

    /// Only a picture on the project's front pages is a warning. Elsewhere the text around it mostly says
    /// what it shows, and badges and logos say little.
    fn no_alt(&mut self, address: &str, span: Range<usize>, is_html: bool) {
        let is_ornament =
            words(address).any(|word| listed("badge badges shields logo icon banner avatar avatars", word));
        let is_in_text = self.in_link || self.heading.is_some() || self.blocks.len() > 1;
        let is_minor = is_html || is_ornament || is_in_text || self.file.path.full.contains('/');
        let hit = Hit::new(&NO_ALT, address, "the image has no alt text").at(self.site(span));
        self.hits.push(hit.info_if(is_minor));
    }

    fn html(&mut self, span: Range<usize>) {
        let html = &self.file.text[span.clone()];
        self.collector.anchors.is_incomplete |= contains_any(html, &["@include", "<Content", "<include"]);
        if !contains_any(html, &["=", "<h", "</h", "<H", "</H"]) {
            return;
        }
        let is_heading = |name: &[u8]| matches!(name, [b'h', b'1'..=b'6']);
        markup::read(html, &mut |piece| match piece {
            Piece::Start(tag) => {
                let place = span.start + tag.span.start..span.start + tag.span.end;
                ["id", "name"].iter().filter_map(|name| tag.get(name)).for_each(|id| self.collector.id(id));
                match (tag.name.as_str(), tag.get("href"), tag.get("src")) {
                    ("a", Some(target), _) => self.link(target, place),
                    ("img" | "video" | "source", _, Some(target)) => {
                        self.link(target, place.clone());
                        // In HTML an empty `alt` is the way to say that an image is an ornament.
                        if tag.name == "img" && tag.get("alt").is_none() {
                            self.no_alt(target, place, true);
                        }
                    }
                    (name, ..) if is_heading(name.as_bytes()) => self.heading = Some(String::new()),
                    _ => {}
                }
            }
            Piece::Text(text) => {
                self.heading.iter_mut().for_each(|it| it.push_str(&String::from_utf8_lossy(text)))
            }
            Piece::End(name) if is_heading(name) => self.close_heading(),
            _ => {}
        });
    }
}

fn is_block(tag: TagEnd) -> bool {
    use TagEnd::*;
    matches!(
        tag,
        Paragraph
            | Heading(_)
            | BlockQuote(_)
            | CodeBlock
            | HtmlBlock
            | List(_)
            | Item
            | Table
            | FootnoteDefinition
    )
}

/// Whether a site generator puts other text, with headings of its own, in this line's place.
fn is_inclusion(line: &str) -> bool {
    let is_api_reference =
        line.strip_prefix("::: ").is_some_and(|rest| rest.contains('.') && !rest.contains(' '));
    is_api_reference
        || ["{{", "{%", "{!", "--8<--", "!INCLUDE", "[!INCLUDE", "import "]
            .iter()
            .any(|start| line.starts_with(start))
}
