//! Pages that shut some people out.

#[cfg(test)]
mod tests;

use std::ops::Range;

use foldhash::HashSet;
use lockgate_findings::{About, Hit, Rule, Severity};

use super::markup::{self, Piece, Tag};
use super::{contains_any, is_incidental, is_third_party, listed, words};
use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::path::Kinds;

pub static HTML_LINT: Gate = Gate {
    about: About {
        id: "html_lint",
        title: "HTML accessibility",
        description: "Reports pages that block zooming or play sound unasked, and links, buttons and fields that \
            have no name for a screen reader. Names that a template or framework supplies count. Generated pages \
            pass, and findings in examples are info.",
        severity: Severity::Warning,
        tags: &["accessibility", "frontend"],
        rules: &[&NO_ZOOM, &AUTOPLAY, &NAMELESS, &PLACEHOLDER, &RESET, &NO_REL],
    },
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(|path| matches!(path.extension(), "html" | "htm" | "xhtml"), check)),
    ..Gate::BLANK
};

static NO_ZOOM: Rule = Rule {
    id: "viewport_no_zoom",
    severity: Severity::Warning,
    title: "Page blocks zooming",
    advice: "Remove `user-scalable` and `maximum-scale` from the viewport, so that text can be enlarged.",
};
static AUTOPLAY: Rule = Rule {
    id: "autoplay_with_sound",
    severity: Severity::Warning,
    title: "Sound plays unasked",
    advice: "Add `muted`, or remove `autoplay`. Browsers block most playback that starts with sound.",
};
static NAMELESS: Rule = Rule {
    id: "mystery_meat_nav",
    severity: Severity::Warning,
    title: "Link or button has no name",
    advice: "Add an `aria-label` that says what it does, or give its image an `alt`.",
};
static PLACEHOLDER: Rule = Rule {
    id: "placeholder_as_label",
    severity: Severity::Warning,
    title: "Field has only a placeholder",
    advice: "Tie a `<label for>` to the field's `id`, or add an `aria-label`. A placeholder goes once typing starts.",
};
static RESET: Rule = Rule {
    id: "reset_button",
    severity: Severity::Warning,
    title: "Form has a reset button",
    advice: "Remove the button. One slip of the hand on it wipes all that was typed.",
};
static NO_REL: Rule = Rule {
    id: "target_blank_no_rel",
    severity: Severity::Info,
    title: "Link opens a new tab without `rel`",
    advice: "Add `rel=\"noopener\"` for browsers from before 2021, or `noreferrer` to withhold the referrer too.",
};

fn check(file: &File, _: &Options, report: &mut Report) {
    if is_third_party(file) {
        return;
    }
    let mut page = Page {
        file,
        hits: Vec::new(),
        control: None,
        in_label: false,
        labelled: HashSet::default(),
        fields: Vec::new(),
        is_generated: false,
    };
    markup::read(file.text, &mut |piece| match piece {
        Piece::Start(tag) => page.start(tag),
        Piece::End(b"a" | b"button") => page.close_control(),
        Piece::End(b"label" | b"mat-form-field") => page.in_label = false,
        Piece::Text(text) if String::from_utf8_lossy(text).trim().is_empty() => {}
        Piece::Text(_) | Piece::Code => page.control = None,
        Piece::End(_) => {}
    });
    page.close_control();
    if page.is_generated {
        return;
    }
    let unlabelled =
        page.fields.into_iter().filter(|(id, _)| !page.labelled.contains(id)).map(|(_, hit)| hit);
    let is_incidental = is_incidental(file.path);
    page.hits.into_iter().chain(unlabelled).for_each(|hit| report.push(hit.info_if(is_incidental)));
}

struct Page<'a> {
    file: &'a File<'a>,
    hits: Vec<Hit>,
    /// The open link or button, for as long as nothing has named it.
    control: Option<Control>,
    in_label: bool,
    /// The ids that labels are for.
    labelled: HashSet<String>,
    /// Each field's id, and its hit should no label turn up.
    fields: Vec<(String, Hit)>,
    is_generated: bool,
}

struct Control {
    span: Range<usize>,
    is_link: bool,
    /// Without one it is empty, and probably filled in by a script.
    has_icon: bool,
}

impl Page<'_> {
    fn hit(&self, rule: &'static Rule, span: &Range<usize>, message: &str) -> Hit {
        let written = self.file.text.get(span.clone()).unwrap_or_default();
        Hit::new(rule, written.split_whitespace().collect::<String>(), message)
            .at(self.file.site(span.clone()))
    }

    fn report(&mut self, rule: &'static Rule, tag: &Tag, message: &str, is_minor: bool) {
        self.hits.push(self.hit(rule, &tag.span, message).info_if(is_minor));
    }

    fn start(&mut self, tag: &Tag) {
        self.control.take_if(|_| gives_name(tag) && !listed("a button", &tag.name));
        match tag.name.as_str() {
            "meta" if tag.is("name", "viewport") && tag.get("content").is_some_and(blocks_zoom) => {
                self.report(
                    &NO_ZOOM,
                    tag,
                    "the viewport keeps readers from zooming to twice the size",
                    false,
                );
            }
            "meta" if tag.is("name", "generator") => self.is_generated |= !is_computed(tag),
            "video" | "audio" if tag.get("autoplay").is_some() && !has_attribute(tag, &["muted"]) => {
                // With no source of its own it shows a call or a camera.
                let is_live = tag.get("src").is_none() && tag.get("id").is_some();
                self.report(&AUTOPLAY, tag, "it starts by itself and is not muted", is_live);
            }
            "a" | "button" => self.open_control(tag),
            "label" | "mat-form-field" => {
                self.in_label = true;
                let targets = tag
                    .attributes()
                    .filter(|(name, value)| words(name).any(|it| it == "for") && !value.is_empty());
                self.labelled.extend(targets.map(|(_, id)| id.to_owned()));
            }
            "input" | "textarea" => self.field(tag),
            _ => self.control.iter_mut().for_each(|control| control.has_icon = true),
        }
        if tag.is("type", "reset") && listed("input button", &tag.name) {
            // One with a handler of its own is mostly a cancel button.
            self.report(&RESET, tag, "this button wipes the form", has_attribute(tag, &["click", "dismiss"]));
        }
    }

    fn open_control(&mut self, tag: &Tag) {
        self.close_control();
        let is_link = tag.name == "a";
        let is_safe = || {
            has_attribute(tag, &["rel"])
                && tag.get("rel").is_none_or(|rel| words(rel).any(|it| listed("noopener noreferrer", it)))
        };
        if is_link && tag.is("target", "_blank") && !is_safe() {
            self.report(&NO_REL, tag, "`target=\"_blank\"` has neither `noopener` nor `noreferrer`", true);
        }
        let is_control = !is_link || has_attribute(tag, &["href", "click", "routerlink"]);
        if is_control && !tag.is_self_closing && !is_hidden(tag) && !gives_name(tag) {
            self.control = Some(Control { span: tag.span.clone(), is_link, has_icon: false });
        }
    }

    fn close_control(&mut self) {
        if let Some(Control { span, is_link, has_icon }) = self.control.take() {
            let message = format!(
                "a screen reader has nothing to say for this {}",
                if is_link { "link" } else { "button" }
            );
            self.hits.push(self.hit(&NAMELESS, &span, &message).info_if(!has_icon));
        }
    }

    fn field(&mut self, tag: &Tag) {
        let takes_text = !tag
            .get("type")
            .is_some_and(|kind| listed("hidden submit reset button image checkbox radio file", kind));
        let is_labelled = self.in_label || has_attribute(tag, &["label", "title"]) || is_spread(tag);
        if takes_text
            && !is_labelled
            && !is_hidden(tag)
            && tag.get("placeholder").is_some_and(|it| !it.is_empty())
        {
            // A search box explains itself, and nothing is typed into a field that is read-only.
            let is_minor = has_attribute(tag, &["readonly", "disabled"])
                || tag
                    .attributes()
                    .any(|(_, value)| contains_any(&value.to_ascii_lowercase(), &["search", "filter"]));
            let id = tag
                .attributes()
                .find(|(name, _)| words(name).last() == Some("id") && !name.starts_with("data-"));
            let hit = self.hit(&PLACEHOLDER, &tag.span, "no label is tied to this field").info_if(is_minor);
            self.fields.push((id.unwrap_or_default().1.to_owned(), hit));
        }
    }
}

/// Whether an attribute's name holds one of `names`, as bindings do: `:title`, `[attr.aria-label]`, `th:text`.
fn has_attribute(tag: &Tag, names: &[&str]) -> bool {
    tag.attributes().any(|(name, _)| contains_any(name, names))
}

fn is_hidden(tag: &Tag) -> bool {
    tag.get("hidden").is_some()
        || tag.is("aria-hidden", "true")
        || tag.get("style").is_some_and(|style| style.replace(' ', "").contains("display:none"))
}

/// Whether a template writes attributes of its own into the tag.
fn is_spread(tag: &Tag) -> bool {
    has_attribute(tag, &["{", "<"]) || tag.get("v-bind").is_some()
}

fn is_computed(tag: &Tag) -> bool {
    tag.attributes().any(|(_, value)| contains_any(value, &["{{", "{%", "<%"]))
}

/// Whether the element names itself, or the link or button around it, or will when it is rendered.
fn gives_name(tag: &Tag) -> bool {
    const SOURCES: &str = "alt title label labelledby text utext html innerhtml innertext textcontent bind i18n l10n \
        translate localize locale tooltip mattooltip t";
    let is_source = |name: &str| words(name.trim_start_matches("v-bind:")).any(|word| listed(SOURCES, word));
    let is_component = tag.name.contains(['-', ':']) && !tag.name.contains("icon") || tag.name == "slot";
    is_component
        || is_spread(tag)
        || tag.attributes().any(|(name, value)| !value.is_empty() && is_source(name))
}

fn blocks_zoom(content: &str) -> bool {
    let content = content.to_ascii_lowercase();
    let tokens: Vec<&str> =
        content.split([',', ';', '=', ' ', '\t', '\n']).filter(|it| !it.is_empty()).collect();
    tokens.windows(2).any(|pair| match (pair[0], pair[1].parse::<f32>()) {
        ("user-scalable", Ok(number)) => number.abs() < 1.0,
        ("user-scalable", Err(_)) => matches!(pair[1], "no" | "false"),
        ("maximum-scale", Ok(scale)) => (0.0..2.0).contains(&scale),
        _ => false,
    })
}
