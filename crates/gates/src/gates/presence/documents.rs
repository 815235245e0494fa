//! The documents that readers and forges look for.

use lockgate_findings::Rule;
use lockgate_findings::Severity::{Info, Warning};

use super::{HOMES, create, has_named, names_in, require};
use crate::Gate;
use crate::gates::about_one;
use crate::path::extension;

const NO_README: Rule = Rule {
    id: "readme_present",
    severity: Warning,
    title: "No README",
    advice: "Write a README.md that says what the project is, and how to install, run and test it.",
};

pub(super) static README: Gate = Gate {
    about: about_one(
        &[&NO_README],
        "README",
        &["project-hygiene"],
        "The root, `.github` or `docs` has a README.",
    ),
    whole_repo: Some(|repo, report| {
        require(has_named(repo, &HOMES, &["readme"]), &NO_README, "the project has no README", report);
    }),
    ..Gate::BLANK
};

const NO_LICENSE: Rule = Rule {
    id: "license_present",
    severity: Warning,
    title: "No licence",
    advice: "Ask the owner which licence applies, and put its text in LICENSE. Without one, nobody else may use the code.",
};

pub(super) static LICENSE: Gate = Gate {
    about: about_one(
        &[&NO_LICENSE],
        "Licence",
        &["project-hygiene"],
        "The root has a licence file, or a folder of them.",
    ),
    whole_repo: Some(|repo, report| {
        let stems = ["license", "licence", "licenses", "copying", "copyright", "unlicense"];
        let is_named_last =
            |name: &String| name.split('.').next().is_some_and(|stem| stem.ends_with("-license"));
        let present = has_named(repo, &[""], &stems) || names_in(repo, "").iter().any(is_named_last);
        require(present, &NO_LICENSE, "the project has no licence file", report);
    }),
    ..Gate::BLANK
};

const NO_CONTRIBUTING: Rule = Rule {
    id: "contributing_present",
    severity: Info,
    title: "No contribution guide",
    advice: "Write a CONTRIBUTING.md that says how to set up, test and propose a change.",
};

pub(super) static CONTRIBUTING: Gate = Gate {
    about: about_one(
        &[&NO_CONTRIBUTING],
        "Contribution guide",
        &["project-hygiene"],
        "The project has a CONTRIBUTING file.",
    ),
    whole_repo: Some(|repo, report| {
        let present = has_named(repo, &HOMES, &["contributing"]);
        require(present, &NO_CONTRIBUTING, "the project has no CONTRIBUTING file", report);
    }),
    ..Gate::BLANK
};

const NO_SECURITY: Rule = Rule {
    id: "security_present",
    severity: Info,
    title: "No security policy",
    advice: "Write a SECURITY.md that says where to report a vulnerability in private. Ask the owner for the address.",
};

pub(super) static SECURITY: Gate = Gate {
    about: about_one(
        &[&NO_SECURITY],
        "Security policy",
        &["project-hygiene", "security"],
        "The project has a SECURITY file.",
    ),
    whole_repo: Some(|repo, report| {
        let is_policy = |name: String| name.starts_with("security.") && !name.ends_with(".go");
        let present =
            repo.has("SECURITY") || HOMES.iter().flat_map(|home| names_in(repo, home)).any(is_policy);
        require(present, &NO_SECURITY, "the project has no SECURITY file", report);
    }),
    ..Gate::BLANK
};

const NO_CHANGELOG: Rule = Rule {
    id: "changelog_present",
    severity: Info,
    title: "No changelog",
    advice: "Start a CHANGELOG.md, and note in it each change that users will notice.",
};

pub(super) static CHANGELOG: Gate = Gate {
    about: about_one(
        &[&NO_CHANGELOG],
        "Changelog",
        &["project-hygiene", "release-hygiene"],
        "The project has a changelog.",
    ),
    whole_repo: Some(|repo, report| {
        let present = has_named(
            repo,
            &HOMES,
            &["changelog", "changelogs", "changes", "history", "news", "release_notes"],
        );
        require(present, &NO_CHANGELOG, "the project has no changelog", report);
    }),
    fix: Some(|repo, _| create(repo, "CHANGELOG.md", "# Changelog\n\n## Unreleased\n")),
    ..Gate::BLANK
};

const NO_CONDUCT: Rule = Rule {
    id: "code_of_conduct_present",
    severity: Info,
    title: "No code of conduct",
    advice: "Ask the owner which code of conduct applies and who enforces it, and put that in CODE_OF_CONDUCT.md.",
};

pub(super) static CODE_OF_CONDUCT: Gate = Gate {
    about: about_one(
        &[&NO_CONDUCT],
        "Code of conduct",
        &["project-hygiene", "governance"],
        "The project has a code of conduct.",
    ),
    whole_repo: Some(|repo, report| {
        require(
            has_named(repo, &HOMES, &["code_of_conduct"]),
            &NO_CONDUCT,
            "the project has no code of conduct",
            report,
        );
    }),
    ..Gate::BLANK
};

const NO_OWNERS: Rule = Rule {
    id: "codeowners_present",
    severity: Info,
    title: "No code owners",
    advice: "Add .github/CODEOWNERS, naming who reviews each part of the code.",
};

const SOURCE_EXTENSIONS: [&str; 22] = [
    "c", "cc", "cpp", "cs", "dart", "ex", "go", "h", "hs", "java", "js", "jsx", "kt", "lua", "php", "py",
    "rb", "rs", "scala", "swift", "ts", "tsx",
];

pub(super) static CODEOWNERS: Gate = Gate {
    about: about_one(
        &[&NO_OWNERS],
        "Code owners",
        &["governance"],
        "A project with source code has a CODEOWNERS file.",
    ),
    whole_repo: Some(|repo, report| {
        let has_source =
            || repo.files().iter().any(|file| SOURCE_EXTENSIONS.contains(&extension(&file.path)));
        let fine = has_named(repo, &HOMES, &["codeowners", "owners"]) || !has_source();
        require(fine, &NO_OWNERS, "the project has source code and no CODEOWNERS file", report);
    }),
    ..Gate::BLANK
};
