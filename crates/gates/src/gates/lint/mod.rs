//! The gates that read a file with the parser of its language.
//!
//! A rule keeps its severity where the file is the project's real work and the fault is certain. Where
//! it holds only to the letter, the hit is `info`; where it does not hold at all, there is none.

mod compose;
mod config;
mod css;
mod dockerfile;
mod html;
mod image;
mod markdown;
mod markup;
mod syntax;

use crate::gate::{File, Gate, Report};
use crate::path::{FilePath, Kinds};

pub(super) const GATES: &[&Gate] = &[
    &config::CONFIG_PARSE_ERROR,
    &dockerfile::DOCKERFILE_LINT,
    &compose::COMPOSE_LINT,
    &markdown::MARKDOWN_LINT,
    &html::HTML_LINT,
    &css::CSS_LINT,
];

/// Whether `word` is among the words of `list`, in any letter case.
fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// The runs of letters and digits in `text`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn contains_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

/// The start of `text`, where a tool signs what it wrote.
fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(1024)]
}

/// Whether the path says that the file serves development or teaching, and is not shipped.
fn is_incidental(path: &FilePath) -> bool {
    const WORDS: &str = "dev devel develop development devcontainer devenv local debug test tests testing e2e ci cd \
        github gitlab circleci buildkite gitpod hack script scripts tool tools tooling contrib bench benchmark \
        benchmarks perf fuzz playground sandbox scratch experimental experiments lab labs workshop exercise \
        exercises lesson lessons quickstart showcase integration mock lint tilt deprecated legacy old";
    path.is(Kinds::EXAMPLE) || words(path.full).any(|word| listed(WORDS, word))
}

/// Skips a file whose syntax tree, at many times the size of its text, would take too much memory.
fn is_within(mebibytes: usize, file: &File, report: &mut Report) -> bool {
    let fits = file.text.len() <= mebibytes << 20;
    if !fits {
        report.skip(format!("larger than {mebibytes} MiB"));
    }
    fits
}

/// The path from the project root that `relative` leads to from `folder`. None if it leaves the project.
fn resolve(folder: &str, relative: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// Whether a page or style sheet was minified, written by a tool or copied in from a library.
fn is_third_party(file: &File) -> bool {
    const LIBRARIES: &str = "bootstrap jquery fontawesome normalize foundation bulma materialize semantic reveal \
        swagger ckeditor tinymce codemirror mathjax katex pdfjs highlightjs javadoc apidocs doxygen jsdoc lcov vendors";
    let text = file.text;
    text.len() > 4096 && memchr::memchr_iter(b'\n', text.as_bytes()).count() < text.len() / 500
        || file.path.full.split(['/', '.', '-', '_']).any(|word| listed(LIBRARIES, word))
        || file.is_generated()
}
