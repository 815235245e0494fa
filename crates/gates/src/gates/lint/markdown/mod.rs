//! Links, images and code samples in Markdown.

mod anchors;
mod links;
mod page;
mod payload;
mod sites;
#[cfg(test)]
mod tests;

use lockgate_findings::{About, Rule, Severity};

use crate::gate::{FileCheck, Gate};
use crate::path::Kinds;

pub static MARKDOWN_LINT: Gate = Gate {
    about: About {
        id: "markdown_lint",
        title: "Markdown",
        description: "Reports links and images that lead to no file or heading, images without alt text, and JSON \
            or YAML samples that do not parse. Links are resolved as GitHub resolves them; in the pages of a site \
            generator, only what is broken either way is a warning. Abridged samples pass.",
        severity: Severity::Warning,
        tags: &["documentation", "accessibility"],
        rules: &[&LINK_BROKEN, &ANCHOR_BROKEN, &NO_ALT, &INVALID_PAYLOAD, &NO_LANGUAGE],
    },
    options: &["enabled_rules"],
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(
        FileCheck::new(|path| matches!(path.extension(), "md" | "markdown"), page::check).remembering(),
    ),
    whole_repo: Some(links::check),
    ..Gate::BLANK
};

static LINK_BROKEN: Rule = Rule {
    id: "link_local_broken",
    severity: Severity::Warning,
    title: "Link leads to no file",
    advice: "Point the link at where the file is now, or remove it. Letter case counts.",
};
static ANCHOR_BROKEN: Rule = Rule {
    id: "link_anchor_broken",
    severity: Severity::Warning,
    title: "Link leads to no heading",
    advice: "Use the heading's anchor: its text in lower case, without punctuation, and with a hyphen for each space.",
};
static NO_ALT: Rule = Rule {
    id: "image_no_alt",
    severity: Severity::Warning,
    title: "Image has no alt text",
    advice: "Say what the image shows, between the square brackets or in its `alt` attribute.",
};
static INVALID_PAYLOAD: Rule = Rule {
    id: "codeblock_invalid_payload",
    severity: Severity::Warning,
    title: "Code sample does not parse",
    advice: "Correct the sample so that it works when copied, or label the block with the language that it is in.",
};
static NO_LANGUAGE: Rule = Rule {
    id: "codeblock_no_language",
    severity: Severity::Info,
    title: "Code block names no language",
    advice: "Put the language after the opening fence, or `text`. Reported only if it is in `enabled_rules`.",
};
