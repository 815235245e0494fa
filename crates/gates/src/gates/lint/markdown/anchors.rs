//! The places in a page that a link's `#fragment` can name.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Only hashes are kept, because the anchors of every page are loaded on every run.
#[derive(Default, Serialize, Deserialize)]
pub struct Anchors {
    exact: Vec<u32>,
    loose: Vec<u32>,
    /// Some of its headings come from elsewhere, when a site is built.
    pub is_incomplete: bool,
    /// Site generators each have their own way with accents and other scripts.
    pub has_foreign_letters: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Match {
    Exact,
    /// The letters are the same, which is enough for some site generator.
    Loose,
    None,
}

impl Anchors {
    pub fn find(&self, fragment: &str) -> Match {
        let fragment = fragment.to_lowercase();
        let name = fragment.strip_prefix("user-content-").unwrap_or(&fragment);
        if self.is_incomplete || is_built_in(name) || self.exact.binary_search(&exact_key(name)).is_ok() {
            Match::Exact
        } else if self.loose.binary_search(&loose_key(name)).is_ok() {
            Match::Loose
        } else {
            Match::None
        }
    }
}

#[derive(Default)]
pub struct Collector {
    pub anchors: Anchors,
    repeats: HashMap<String, usize>,
}

impl Collector {
    /// Adds the anchor that GitHub gives a heading with this text.
    pub fn heading(&mut self, text: &str) {
        let text = text.to_lowercase();
        let kept = text.chars().filter(|&c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
        let slug: String = kept.map(|c| if c == ' ' { '-' } else { c }).collect();
        self.anchors.has_foreign_letters |= !slug.is_ascii();
        match *self.repeats.entry(slug.clone()).and_modify(|count| *count += 1).or_default() {
            0 => self.id(&slug),
            count => self.id(&format!("{slug}-{count}")),
        }
        // Beside an image or a tag, renderers differ on whether a space counts.
        if text.trim() != text {
            self.id(slug.trim_matches('-'));
        }
    }

    pub fn id(&mut self, id: &str) {
        let id = id.to_lowercase();
        let id = id.strip_prefix("user-content-").unwrap_or(&id);
        self.anchors.exact.push(exact_key(id));
        self.anchors.loose.push(loose_key(id));
    }

    /// Adds the ids of `{#id}`, `{: #id .class}` and `{/* #id */}`, wherever they stand.
    pub fn attribute_lists(&mut self, text: &str) {
        for at in memchr::memchr_iter(b'#', text.as_bytes()) {
            if text[..at].trim_end_matches([' ', ':', '/', '*']).ends_with('{') {
                self.id(text[at + 1..].split(['}', '#', ' ', '\\', '\r', '\n']).next().unwrap_or_default());
            }
        }
    }

    pub fn finish(mut self) -> Anchors {
        self.anchors.exact.sort_unstable();
        self.anchors.loose.sort_unstable();
        self.anchors
    }
}

/// Fragments that browsers, forges and scripts handle by themselves.
fn is_built_in(name: &str) -> bool {
    let is_line = name.strip_prefix('l').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        && name.chars().all(|c| c.is_ascii_digit() || "lc-".contains(c));
    is_line
        || matches!(name, "" | "top" | "readme")
        || ["#", "/", "!", ":~:", "fn:", "fn-", "fnref", "markdown-header-", "gh-"]
            .iter()
            .any(|start| name.starts_with(start))
        || name.contains(['=', '{', '$'])
        || name.ends_with("-ov-file")
}

/// Combining marks and emoji selectors, which GitHub keeps in an anchor, are left out on both sides.
fn exact_key(name: &str) -> u32 {
    hash(name, |c| c.is_ascii() || c.is_alphanumeric())
}

fn loose_key(name: &str) -> u32 {
    hash(name, char::is_alphabetic)
}

fn hash(name: &str, keep: fn(char) -> bool) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name.chars().filter(|&c| keep(c)).collect::<String>().as_bytes()) as u32
}
