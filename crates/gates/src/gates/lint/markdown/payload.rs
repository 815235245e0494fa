//! Whether a code sample would work if it were copied. Samples that are abridged or annotated pass.

use crate::gates::lint::syntax::{Fault, Json, check_json, is_json_stream, line_at};
use crate::gates::lint::{contains_any, listed, words};

#[derive(Clone, Copy)]
pub enum Language {
    Json,
    JsonLines,
    Yaml,
}

impl Language {
    /// From what follows the opening fence, such as `yaml title="a.yml"`.
    pub fn named(info: &str) -> Option<Self> {
        match info.split([' ', ',', '{', ':']).next()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "ndjson" | "jsonl" | "ldjson" => Some(Self::JsonLines),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }
}

pub struct Flaw {
    /// Counted from 0.
    pub line: usize,
    pub message: String,
    /// It is a whole document with a typing error, not a sketch or something else under the wrong label.
    pub is_slip: bool,
}

/// `lead_in` is the text above the sample.
pub fn check(language: Language, sample: &str, lead_in: &str) -> Option<Flaw> {
    let (name, (fault, is_slip)) = match language {
        Language::Json => ("JSON", json(sample)?),
        Language::JsonLines => ("JSON", json_lines(sample)?),
        Language::Yaml => ("YAML", yaml(sample)?),
    };
    if fault.is_limit || is_abridged(sample) {
        return None;
    }
    let is_counterexample =
        words(lead_in).any(|word| listed("invalid wrong bad incorrect broken malformed fail fails", word));
    let before = &sample[..sample.floor_char_boundary(fault.offset.min(sample.trim_end().len()))];
    Some(Flaw {
        line: before.matches('\n').count(),
        message: format!("the sample is not {name}: {}", fault.message),
        is_slip: is_slip && !is_counterexample,
    })
}

/// Whether something is left out, to be filled in by the reader, a template or a site generator.
fn is_abridged(sample: &str) -> bool {
    let has_placeholder =
        sample.split('<').skip(1).any(|rest| rest.starts_with(char::is_alphabetic) && rest.contains('>'));
    has_placeholder
        || contains_any(
            &sample.replace("${{", ""),
            &["..", "…", ". . .", "{{", "{%", "{!", "<%", "--8<--", "<<<", "[!code"],
        )
}

fn json(sample: &str) -> Option<(Fault, bool)> {
    let fault = check_json(sample, Json::Strict).err()?;
    let code = sample.trim().trim_end_matches(',');
    let is_excerpt =
        || [format!("{{{code}}}"), format!("[{code}]")].iter().any(|it| check_json(it, Json::Strict).is_ok());
    let has_comments = sample.lines().any(|line| {
        let line = format!(" {line}");
        contains_any(&line, &[" //", "\t//", ",//", " /*", " # "])
    });
    if has_comments || is_json_stream(sample) || is_excerpt() {
        return None;
    }
    let is_whole = code.starts_with(['{', '[']) && code.ends_with(['}', ']']);
    let at_fault = sample.get(fault.offset..).unwrap_or_default().trim_start();
    // At a bare word it is a sketch of types, or JavaScript.
    let is_slip = is_whole && at_fault.starts_with([',', '"', '}', ']']);
    Some((fault, is_slip))
}

fn json_lines(sample: &str) -> Option<(Fault, bool)> {
    sample.lines().find_map(|line| {
        let fault = check_json(line, Json::Strict).err()?;
        Some((
            Fault { offset: line.as_ptr().addr() - sample.as_ptr().addr(), ..fault },
            line.starts_with('{'),
        ))
    })
}

fn yaml(sample: &str) -> Option<(Fault, bool)> {
    let fault = Fault::from(lockgate_yaml::validate(sample).err()?);
    // An excerpt may use an anchor that is set in the part left out.
    if sample.get(fault.offset..).is_some_and(|rest| rest.starts_with('*'))
        && fault.message.contains("anchor")
    {
        return None;
    }
    let is_entry = |line: &str| {
        let (key, _) = line.trim_start_matches([' ', '\t', '-']).split_once(':').unwrap_or((" ", ""));
        !key.contains([' ', '+', '$', '|'])
    };
    let mut code = sample.lines().filter(|line| !matches!(line.trim().as_bytes(), [] | [b'#', ..] | b"---"));
    // One that begins indented is cut from the middle of a file, and one with a prompt is a session.
    let is_whole = code.next().is_some_and(|first| is_entry(first) && !first.starts_with(' '));
    let is_slip = is_whole
        && is_entry(line_at(sample, fault.offset))
        && !code.any(|line| line.starts_with(['+', '$', '/']));
    Some((fault, is_slip))
}
