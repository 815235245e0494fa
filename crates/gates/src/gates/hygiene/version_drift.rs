use std::ops::Range;

use jsonc_parser::common::Ranged;
use lockgate_findings::{Hit, Rule, Severity, Source};

use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "version_drift",
    severity: Severity::Warning,
    title: "Version differs between manifests",
    advice: "Find out which version is the released one, and set the other file to it.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Version drift",
        &["release-hygiene"],
        "The root's manifests and version files give one version. A private `package.json` is only `info`.",
    ),
    whole_repo: Some(check),
    ..Gate::BLANK
};

type Locate = fn(&str) -> Option<Range<usize>>;

/// The first that gives a version is the one that the others must match.
const MANIFESTS: [(&str, Locate); 7] = [
    ("Cargo.toml", |text| in_toml(text, &["package.version", "workspace.package.version"])),
    ("VERSION", in_plain_text),
    ("mix.exs", in_mix),
    ("package.json", in_package_json),
    ("pom.xml", in_pom),
    ("pyproject.toml", |text| in_toml(text, &["project.version", "tool.poetry.version"])),
    ("version.txt", in_plain_text),
];

fn check(repo: &Repo, report: &mut Report) {
    let present: Vec<_> = MANIFESTS.into_iter().filter(|(path, _)| repo.has(path)).collect();
    if present.len() < 2 {
        return;
    }
    let mut versions = present.into_iter().filter_map(|(path, locate)| {
        let text = repo.text(path)?;
        let span = locate(&text)?;
        let version = text[span.clone()].trim_matches(['"', '\'']).to_owned();
        is_real(&version).then(|| (path, Source::new(path, &text).site(span), version))
    });
    let Some((first_path, _, first)) = versions.next() else { return };
    for (path, site, version) in versions.filter(|(_, _, version)| normal(version) != normal(&first)) {
        let is_tooling =
            [path, first_path].contains(&"package.json") && repo.package_json()["private"] == true;
        let message = format!("the version is {version} here, and {first} in {first_path}");
        report.push(Hit::new(&RULE, "", message).in_file(path).at(site).info_if(is_tooling));
    }
}

/// `0.0.0` and `${revision}` are filled in at release.
fn is_real(version: &str) -> bool {
    let bare = version.trim_start_matches('v');
    bare.starts_with(|c: char| c.is_ascii_digit()) && !bare.starts_with("0.0.0") && version.len() <= 64
}

/// Ecosystems spell one version differently: `v1.0.0-rc.1` is `1.0.0rc1`, and `1.2` is `1.2.0`.
fn normal(version: &str) -> (String, String) {
    let lower =
        version.to_ascii_lowercase().replace("alpha", "a").replace("beta", "b").replace("snapshot", "");
    let bare = lower.trim_start_matches('v').split('+').next().unwrap_or_default();
    let (numbers, suffix) =
        bare.split_at(bare.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(bare.len()));
    (numbers.trim_end_matches('.').trim_end_matches(".0").to_owned(), suffix.replace(['-', '.', '_'], ""))
}

fn in_toml(text: &str, keys: &[&str]) -> Option<Range<usize>> {
    let document = toml::de::DeTable::parse(text).ok()?;
    keys.iter().find_map(|key| {
        let mut names = key.split('.');
        let table = document.get_ref().get(names.next()?)?;
        let value = names.try_fold(table, |table, name| table.get_ref().get(name))?;
        value.get_ref().is_str().then(|| value.span())
    })
}

fn in_plain_text(text: &str) -> Option<Range<usize>> {
    let line = text.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'))?;
    let version = line.split_whitespace().next()?;
    let start = version.as_ptr() as usize - text.as_ptr() as usize;
    Some(start..start + version.len())
}

fn in_mix(text: &str) -> Option<Range<usize>> {
    let start = ["@version \"", "version: \""].iter().find_map(|lead| Some(text.find(lead)? + lead.len()))?;
    Some(start..start + text[start..].find('"')?)
}

/// The root of a monorepo is not itself released.
fn in_package_json(text: &str) -> Option<Range<usize>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    let package = parsed.value.as_ref()?.as_object().filter(|package| package.get("workspaces").is_none())?;
    package.get_string("version").map(|version| version.start()..version.end())
}

fn in_pom(text: &str) -> Option<Range<usize>> {
    let document = roxmltree::Document::parse(text).ok()?;
    let version = document
        .root_element()
        .children()
        .find(|child| child.has_tag_name("version"))?
        .first_child()?
        .range();
    in_plain_text(&text[version.clone()]).map(|inner| version.start + inner.start..version.start + inner.end)
}
