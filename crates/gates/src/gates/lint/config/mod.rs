//! JSON, YAML and TOML files that do not parse.

mod template;
#[cfg(test)]
mod tests;

use lockgate_findings::{About, Hit, Rule, Severity};

use super::syntax::{Fault, Json, check_json, is_json_stream};
use super::{contains_any, is_within, listed, words};
use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::path::{FilePath, Kinds};

pub static CONFIG_PARSE_ERROR: Gate = Gate {
    about: About {
        id: "config_parse_error",
        title: "Configuration files parse",
        description: "Reports JSON, YAML and TOML files that do not parse, and keys that a YAML mapping has twice. \
            Custom YAML tags pass, and so do templates. Comments and trailing commas are a fault only in files \
            whose readers refuse them, such as package.json.",
        severity: Severity::Warning,
        tags: &["quality", "build"],
        rules: &[&JSON_INVALID, &YAML_INVALID, &DUPLICATE_KEY, &TOML_INVALID],
    },
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(|path| language(path).is_some(), check)),
    ..Gate::BLANK
};

const CORRECT_IT: &str =
    "Correct the syntax at the place shown. An unclosed quote or bracket may lie before it.";

static JSON_INVALID: Rule = Rule {
    id: "json_invalid",
    severity: Severity::Warning,
    title: "JSON does not parse",
    advice: CORRECT_IT,
};
static YAML_INVALID: Rule = Rule {
    id: "yaml_invalid",
    severity: Severity::Warning,
    title: "YAML does not parse",
    advice: CORRECT_IT,
};
static TOML_INVALID: Rule = Rule {
    id: "toml_invalid",
    severity: Severity::Warning,
    title: "TOML does not parse",
    advice: CORRECT_IT,
};
static DUPLICATE_KEY: Rule = Rule {
    id: "duplicate_key",
    severity: Severity::Warning,
    title: "YAML key is set twice",
    advice: "Keep one of the two, or merge their values. Some readers refuse the file; the others drop the first value.",
};

/// Files whose readers take nothing but plain JSON.
const STRICT_JSON: &str = "package.json package-lock.json npm-shrinkwrap.json composer.json bower.json lerna.json \
    vercel.json elm.json vcpkg.json cmakepresets.json .mcp.json";
/// Words in the paths of files whose readers are known to take comments and trailing commas.
const COMMENTED_JSON: &str = "tsconfig jsconfig vscode devcontainer zed cursor eslintrc oxlintrc babelrc swcrc deno \
    biome turbo nx rush angular typedoc tslint cspell pyrightconfig appsettings launchsettings wrangler markdownlint \
    lockgate l0git extractor language snippets theme themes settings keybindings";

#[derive(Clone, Copy)]
enum Language {
    Json,
    Yaml,
    Toml,
}

fn language(path: &FilePath) -> Option<Language> {
    match (path.extension(), path.name()) {
        ("json" | "jsonc" | "json5" | "webmanifest", _) => Some(Language::Json),
        ("yaml" | "yml" | "cff", _) => Some(Language::Yaml),
        ("toml", _) | (_, "pipfile") => Some(Language::Toml),
        _ => None,
    }
}

fn check(file: &File, _: &Options, report: &mut Report) {
    let found = match language(file.path) {
        Some(Language::Yaml) => yaml_faults(file, &YAML_INVALID, &DUPLICATE_KEY),
        Some(Language::Json) => json_faults(file),
        Some(Language::Toml) if is_within(1, file, report) => toml_faults(file),
        _ => return,
    };
    match found {
        Err(reason) => report.skip(reason),
        Ok(hits) if hits.is_empty() || is_stand_in(file.text) => {}
        Ok(hits) => {
            let may_be_meant =
                words(file.path.full).any(|word| listed("invalid malformed snippet snippets", word));
            hits.into_iter().for_each(|hit| report.push(hit.info_if(may_be_meant)));
        }
    }
}

/// Git LFS pointers, links checked out as text and pages that Jekyll renders have only the file's name.
fn is_stand_in(text: &str) -> bool {
    text.starts_with("version https://git-lfs")
        || text.starts_with("../") && text.lines().count() == 1
        || text.starts_with("---") && contains_any(super::head(text), &["\nlayout:", "\npermalink:"])
}

/// The hits, or why the file was not examined.
type Found = Result<Vec<Hit>, String>;

fn syntax_hit(file: &File, rule: &'static Rule, fault: Fault) -> Found {
    if fault.is_limit {
        return Err(fault.message);
    }
    // An error at the very end is shown on the last line that has text.
    let offset = fault.offset.min(file.text.trim_end().len());
    Ok(vec![Hit::new(rule, "", fault.message).at(file.site(offset..offset + 1))])
}

pub(super) fn yaml_faults(file: &File, invalid: &'static Rule, duplicate: &'static Rule) -> Found {
    let is_workflow = file.path.full.starts_with(".github/workflows/");
    let mut outcome = lockgate_yaml::validate(file.text);
    if !is_workflow && outcome.as_ref().map_or(true, |duplicates| !duplicates.is_empty()) {
        match template::blank_expressions(file) {
            None => return Ok(Vec::new()),
            Some(blanked) if blanked != file.text => outcome = lockgate_yaml::validate(&blanked),
            Some(_) => {}
        }
    }
    let duplicates = match outcome.map_err(Fault::from) {
        Ok(duplicates) => duplicates,
        Err(fault) if !is_workflow && template::has_placeholder_near(file.text, &fault) => {
            return Ok(Vec::new());
        }
        Err(fault) => return syntax_hit(file, invalid, fault),
    };
    // Of keys that are expressions, or that conda selects by a comment, only one remains when the file is used.
    let has_selectors = file.path.name() == "meta.yaml" || file.path.name().starts_with("conda_build");
    let repeats = duplicates
        .into_iter()
        .filter(|it| !has_selectors && !contains_any(&file.text[it.span.clone()], &["{{", "<%"]));
    let hits = repeats.map(|it| {
        let message =
            format!("`{}` is already set on line {}", it.key, file.site(it.previous..it.previous).line);
        // An example often shows one key in several ways.
        Hit::new(duplicate, it.key, message).at(file.site(it.span)).info_if(file.path.is(Kinds::EXAMPLE))
    });
    Ok(hits.collect())
}

fn json_faults(file: &File) -> Found {
    let (path, text) = (file.path, file.text);
    let loosest = match path.extension() {
        _ if listed(STRICT_JSON, path.name()) => Json::Strict,
        "json5" => Json::Five,
        _ if listed("renovate.json .renovaterc.json .babelrc.json babel.config.json", path.name()) => {
            Json::Five
        }
        _ => Json::Commented,
    };
    let Err(strict) = check_json(text, Json::Strict) else { return Ok(Vec::new()) };
    match check_json(text, loosest) {
        // Only its reader knows whether that is allowed, but with no comment in the file it looks like a slip.
        Ok(()) if strict.message.starts_with("trailing comma") && !may_have_comments(file) => {
            Ok(syntax_hit(file, &JSON_INVALID, strict)?.into_iter().map(|hit| hit.info_if(true)).collect())
        }
        Ok(()) => Ok(Vec::new()),
        Err(fault) if fault.is_limit => Err(fault.message),
        Err(_) if loosest != Json::Strict && is_json_stream(text) => Ok(Vec::new()),
        Err(fault) if template::explains(text, &fault) => Ok(Vec::new()),
        Err(fault) => syntax_hit(file, &JSON_INVALID, fault),
    }
}

fn may_have_comments(file: &File) -> bool {
    file.path.extension() != "json"
        || words(file.path.full).any(|word| listed(COMMENTED_JSON, word))
        || file.text.lines().any(|line| line.trim_start().starts_with('/'))
}

fn toml_faults(file: &File) -> Found {
    let Err(error) = toml::de::DeTable::parse(file.text) else { return Ok(Vec::new()) };
    let (offset, message) = (error.span().map_or(0, |span| span.start), error.message().to_owned());
    if message.contains("recurs") {
        return Err("nested too deeply".to_owned());
    }
    let fault = Fault { offset, is_limit: false, message };
    if template::explains(file.text, &fault) {
        Ok(Vec::new())
    } else {
        syntax_hit(file, &TOML_INVALID, fault)
    }
}
