use lockgate_common::text::shorten;
use lockgate_findings::{About, Hit, Rule, Severity};

use super::{in_comment, line_before};
use crate::config::Options;
use crate::gate::{File, FileCheck, Report};
use crate::path::{FilePath, Kinds};
use crate::secrets::{self, Certainty, Secret, is_placeholder, is_secret_name, kubernetes, url};
use crate::{Gate, dotenv};

const ENV_FILE: Rule = Rule {
    id: "env_tracked",
    severity: Severity::Error,
    title: "Environment file with secrets in git",
    advice: "Rotate the values, take the file out of git and ignore it. Keep a .env.example with stand-ins instead.",
};

pub(crate) const RULES: &[&Rule] = &secrets::rules_and(&ENV_FILE);

pub(super) static GATE: Gate = Gate {
    about: About {
        id: "secrets_scan",
        title: "Secrets",
        description: "No file holds a provider's credential, a private key, a random value under a secret's name or \
                      the value of a Kubernetes Secret. Tests, backups, lock files and large files are searched too. \
                      What may well be made up is `info` in tests, docs, examples and dependencies.",
        severity: Severity::Error,
        tags: &["security", "git-hygiene"],
        rules: RULES,
    },
    each_file: Some(FileCheck::new(|_| true, check).streaming()),
    ..Gate::BLANK
};

fn check(file: &File, _: &Options, report: &mut Report) {
    let found = file.secrets().iter().filter(|secret| secret.rule.id != url::CREDENTIALS.id);
    report.hits.extend(found.filter_map(|secret| hit(file, secret)));
    report.may_lapse |=
        file.secrets().iter().any(|it| it.rule.id == "jwt" && it.certainty == Certainty::Likely);
    if is_env_file(file.path) {
        check_env_file(file, report);
    }
    if is_stored_plaintext(file.path) && !file.text.is_empty() {
        let message = "it is a secret store's plaintext, and is tracked or not ignored; only its `.enc` twin belongs in git";
        report.push(Hit::new(&kubernetes::RULE, file.text, message).info_if(holds_samples(file.path)));
    }
}

/// `secrets/Secret.<name>.<namespace>.<key>`, whose whole content is the value.
fn is_stored_plaintext(path: &FilePath) -> bool {
    let name = path.full.rsplit('/').next().unwrap_or_default();
    name.strip_prefix("Secret.").is_some_and(|rest| rest.split('.').count() >= 3)
        && ![".enc", ".sha", ".sops.yaml"].iter().any(|end| name.ends_with(end))
        && matches!(path.folders().next_back(), Some("secrets" | ".secrets"))
}

/// The hit for a secret, if it is worth one. Its message never quotes the value.
pub(crate) fn hit(file: &File, secret: &Secret) -> Option<Hit> {
    let is_minor = match secret.certainty {
        Certainty::Private => return None,
        Certainty::Minor => true,
        Certainty::Likely => holds_samples(file.path) || is_bare_in_code(file, secret),
        // With no shape of its own, it looks just like the sample output that manuals print.
        Certainty::Certain if secret.name.is_some() => file.path.is_manual(),
        Certainty::Certain => follows_its_pattern(file.text, secret),
    };
    let message = match secret.name.clone() {
        Some(name) => format!("{} in `{}`", secret.rule.title, shorten(&crate::redact(&file.text[name]), 64)),
        None => format!("{} in the file's text", secret.rule.title),
    };
    Some(
        Hit::new(secret.rule, secret.identity(file.text), message)
            .at(file.site(secret.span.clone()))
            .info_if(is_minor),
    )
}

/// In a program a literal has quotes. A value with none on its line is mostly the name of a variable.
fn is_bare_in_code(file: &File, secret: &Secret) -> bool {
    const CODE: [&str; 18] = [
        "go", "rs", "py", "js", "jsx", "ts", "tsx", "java", "kt", "scala", "cs", "c", "cpp", "h", "rb",
        "php", "swift", "dart",
    ];
    secret.name.is_some()
        && CODE.contains(&file.path.extension())
        && !line_before(file.text, secret.span.start).contains(['"', '\'', '`'])
        && !in_comment(file.text, secret.span.start)
}

/// A token just after a regular expression for its own prefix, as `glpat-[…]`, is a detector's sample.
fn follows_its_pattern(text: &str, secret: &Secret) -> bool {
    const NEAR: usize = 200;
    let before = &text[text.floor_char_boundary(secret.span.start.saturating_sub(NEAR))..secret.span.start];
    let token = &text[secret.span.clone()];
    let mut prefixes = token.match_indices(['-', '_']).take(2).map(|(end, _)| &token[..=end]);
    prefixes.any(|prefix| before.contains(&format!("{prefix}[")))
}

fn holds_samples(path: &FilePath) -> bool {
    path.is(Kinds::FIXTURE | Kinds::EXAMPLE | Kinds::DEPENDENCY)
        || path.folders().any(|folder| matches!(folder, "mock" | "mocks"))
        // Deeper down, a folder of this name holds the code that talks to other services.
        || path.folders().next() == Some("integration")
}

fn is_env_file(path: &FilePath) -> bool {
    let is_template =
        |word: &str| matches!(word, "template" | "tpl" | "defaults" | "test" | "testing" | "ci");
    (path.name() == ".env" || path.name().starts_with(".env."))
        && !path.is(Kinds::EXAMPLE)
        && !path.name().split('.').any(is_template)
}

/// Here even a weak password is a real one, which elsewhere could not be told from a word.
fn check_env_file(file: &File, report: &mut Report) {
    for setting in dotenv::settings(file.text) {
        let key = &file.text[setting.key];
        if is_secret_name(key) && !is_placeholder(setting.value) {
            let is_for_development = holds_samples(file.path) || file.path.name().contains(".dev");
            let message = format!("it is not ignored, and sets `{key}`");
            let start = setting.value.as_ptr() as usize - file.text.as_ptr() as usize;
            let hit =
                Hit::new(&ENV_FILE, setting.value, message).at(file.site(start..start + setting.value.len()));
            return report.push(hit.info_if(is_for_development));
        }
    }
}
