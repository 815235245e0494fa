//! Styles that make text hard to read.

mod reader;
#[cfg(test)]
mod tests;

use lockgate_findings::{About, Hit, Rule, Severity};

use super::{contains_any, head, is_incidental, is_third_party, listed, words};
use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::path::{FilePath, Kinds};
use reader::{Declaration, Scope, Syntax};

pub static CSS_LINT: Gate = Gate {
    about: About {
        id: "css_lint",
        title: "Style sheets",
        description: "Reports thin and justified body text, and hidden scrollbars, in CSS, SCSS, Sass, Less and \
            Stylus. Print styles, mixins, classes such as `.text-justify`, and compiled or copied style sheets pass.",
        severity: Severity::Warning,
        tags: &["frontend", "quality"],
        rules: &[&THIN_FONT, &JUSTIFIED, &HIDDEN_SCROLLBAR],
    },
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(|path| syntax(path).is_some(), check)),
    ..Gate::BLANK
};

static THIN_FONT: Rule = Rule {
    id: "thin_font_weight",
    severity: Severity::Warning,
    title: "Body text is very thin",
    advice: "Give running text a weight of 300 or more. Thinner strokes fade on ordinary screens.",
};
static JUSTIFIED: Rule = Rule {
    id: "justified_text",
    severity: Severity::Warning,
    title: "Text is justified",
    advice: "Use `text-align: start`. Browsers justify by stretching the spaces, which makes lines hard to follow.",
};
static HIDDEN_SCROLLBAR: Rule = Rule {
    id: "hidden_scrollbar",
    severity: Severity::Info,
    title: "Scrollbar is hidden",
    advice: "Style the scrollbar instead of hiding it, unless something else shows that there is more to see.",
};

fn syntax(path: &FilePath) -> Option<Syntax> {
    match path.extension() {
        "css" => Some(Syntax::Css),
        "scss" | "less" => Some(Syntax::Braces),
        "sass" | "styl" => Some(Syntax::Indented),
        _ => None,
    }
}

fn check(file: &File, _: &Options, report: &mut Report) {
    let text = file.text;
    let is_built = contains_any(head(text), &["/*!", "@license"]) || text.contains("/*# sourceMappingURL=");
    let Some(syntax) = syntax(file.path).filter(|_| !is_built && !is_third_party(file)) else { return };
    let mut hits = Vec::new();
    let mut hyphenates = false;
    let outcome = reader::read(text, syntax, &mut |declaration| {
        hyphenates |= declaration.property.ends_with("hyphens") && declaration.value == "auto";
        hits.extend(judge(file, &declaration));
    });
    if outcome.is_err() {
        return report.skip("nested too deeply");
    }
    let is_incidental = is_incidental(file.path);
    for hit in hits {
        let is_softened = hyphenates && hit.rule.id == JUSTIFIED.id;
        report.push(hit.info_if(is_incidental || is_softened));
    }
}

fn judge(file: &File, declaration: &Declaration) -> Option<Hit> {
    let Declaration { scopes, property, value, .. } = *declaration;
    let is = |name: &str| property.eq_ignore_ascii_case(name);
    let selectors = || scopes.iter().map(|scope| scope.text).filter(|text| !text.starts_with('@'));
    let mentions =
        |word: &str| selectors().any(|selector| head(selector).to_ascii_lowercase().contains(word));
    let is_thin = || value.split_ascii_whitespace().take(3).any(|word| matches!(word, "100" | "200"));
    let (rule, message, is_minor) = if is("text-align") && value.eq_ignore_ascii_case("justify") {
        let is_for_print = words(file.path.name()).any(|word| listed("print pdf epub", word));
        if is_for_print || mentions("justif") {
            return None;
        }
        (&JUSTIFIED, "justified text has uneven gaps between its words", reach(scopes) != Reach::BodyText)
    } else if (is("font-weight") || is("font")) && is_thin() && reach(scopes) != Reach::Other {
        (&THIN_FONT, "a weight under 300 is hard to read as body text", reach(scopes) != Reach::BodyText)
    } else if is("scrollbar-width") && value == "none"
        || (is("display") && value == "none" || is("width") && matches!(value, "0" | "0px"))
            && selectors()
                .next_back()
                .is_some_and(|it| it.split(',').any(|it| it.ends_with("::-webkit-scrollbar")))
    {
        (&HIDDEN_SCROLLBAR, "nothing shows that this can be scrolled", true)
    } else {
        return None;
    };
    if scopes.iter().any(is_not_on_screen) {
        return None;
    }
    let owners: Vec<usize> = scopes.iter().map(|scope| scope.start).collect();
    let matched: String = selectors().flat_map(|selector| head(selector).split_whitespace()).collect();
    Some(
        Hit::new(rule, matched, message)
            .at(file.site_within(declaration.span.clone(), &owners))
            .info_if(is_minor),
    )
}

/// Print styles, and fragments of which it is unknown where they end up.
fn is_not_on_screen(scope: &Scope) -> bool {
    let prelude = head(scope.text).to_ascii_lowercase();
    let has = |word| words(&prelude).any(|it| it == word);
    prelude.starts_with("@media") && has("print") && !has("screen") && !has("not")
        || ["@mixin", "@function", "@page", "@font-face", "%", "="]
            .iter()
            .any(|start| prelude.starts_with(start))
        || prelude.ends_with("()")
}

/// Which text a rule applies to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Other,
    /// Paragraphs inside one component, such as `.banner p`.
    SomeParagraphs,
    BodyText,
}

fn reach(scopes: &[Scope]) -> Reach {
    let selectors = scopes.iter().map(|scope| head(scope.text)).filter(|text| !text.starts_with('@'));
    let nest = |outer: Option<Reach>, list: &str| {
        list.split(',').map(|selector| reach_within(outer, selector)).max()
    };
    selectors.fold(None, nest).unwrap_or(Reach::Other)
}

fn reach_within(outer: Option<Reach>, selector: &str) -> Reach {
    let compounds =
        selector.split(|c: char| c.is_whitespace() || ">+~".contains(c)).filter(|it| !it.is_empty());
    let descend = |outer: Option<Reach>, compound: &str| {
        let element = compound.split(['.', '#', ':', '[']).next().unwrap_or_default();
        let is_text = compound == ":root" || listed("html body main article p *", element);
        Some(match outer {
            _ if contains_any(compound, &["::", ":before", ":after", ":first-l"]) => Reach::Other,
            _ if element == "&" => outer.unwrap_or(Reach::Other),
            _ if !is_text => Reach::Other,
            None | Some(Reach::BodyText) if !compound.starts_with("p.") => Reach::BodyText,
            _ => Reach::SomeParagraphs,
        })
    };
    compounds.fold(outer, descend).unwrap_or(Reach::Other)
}
