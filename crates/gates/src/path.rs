//! What a path says about a file.

use std::ops::BitOr;

/// A set of the kinds of path that a gate may pass over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    /// Tests and their inputs.
    pub const FIXTURE: Self = Self(1);
    pub const DATA_FILE: Self = Self(1 << 1);
    pub const BACKUP: Self = Self(1 << 2);
    /// Lock files, source maps, bundles and generated code.
    pub const GENERATED_FILE: Self = Self(1 << 3);
    /// Logs, and data files in folders of samples.
    pub const DATA_DIR: Self = Self(1 << 4);
    pub const DEPENDENCY: Self = Self(1 << 5);
    pub const GENERATED_DIR: Self = Self(1 << 6);
    /// Documentation, examples and demos. No gate skips these, but some judge them more mildly.
    pub const EXAMPLE: Self = Self(1 << 7);

    /// What others wrote, or a tool did.
    pub const FOREIGN: Self = Self::DEPENDENCY.with(Self::GENERATED_DIR);
    /// All that is not the project's own hand-written work.
    pub const NOT_AUTHORED: Self = Self(!Self::EXAMPLE.0);

    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::NONE }
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.with(other)
    }
}

/// A path from the project root, with `/` between its names.
pub(crate) struct FilePath<'a> {
    pub full: &'a str,
    /// `full` in ASCII lower case.
    lower: String,
    pub kinds: Kinds,
}

impl<'a> FilePath<'a> {
    pub fn new(full: &'a str) -> Self {
        let mut path = Self { full, lower: full.to_ascii_lowercase(), kinds: Kinds::NONE };
        path.kinds = path.classify();
        path
    }

    /// In lower case.
    pub fn name(&self) -> &str {
        split(&self.lower).1
    }

    /// In lower case, with no dot. Empty if there is none.
    pub fn extension(&self) -> &str {
        extension(self.name())
    }

    /// The folders that lead to it, outermost first, in lower case.
    pub fn folders(&self) -> impl DoubleEndedIterator<Item = &str> {
        split(&self.lower).0.split_terminator('/')
    }

    pub fn is(&self, kinds: Kinds) -> bool {
        self.kinds.overlaps(kinds)
    }

    pub fn is_prose(&self) -> bool {
        matches!(
            self.extension(),
            "md" | "mdx" | "markdown" | "rst" | "adoc" | "asciidoc" | "org" | "rmd" | "qmd"
        )
    }

    /// Prose, a man page, or a description of an API.
    pub fn is_manual(&self) -> bool {
        self.is_prose()
            || matches!(self.extension(), "1" | "5" | "8")
                && self.name().bytes().filter(|&byte| byte == b'.').count() == 1
            || matches!(words(self.name()).next(), Some("readme" | "manual" | "openapi" | "swagger"))
                && matches!(self.extension(), "" | "txt" | "html" | "json" | "yaml" | "yml")
    }

    fn classify(&self) -> Kinds {
        let (name, extension) = (self.name(), self.extension());
        let of_folders =
            self.folders().zip(self.full.split('/')).map(|(lower, exact)| of_folder(lower, exact));
        let of_folders = of_folders.fold(Kinds::NONE, Kinds::with);
        let is_data = matches!(extension, "json" | "txt" | "xml" | "dat");
        let of_folders = if is_data { of_folders } else { of_folders.without(Kinds::DATA_DIR) };
        of_folders
            | Kinds::FIXTURE.when(is_test_name(name, split(self.full).1))
            | Kinds::GENERATED_FILE.when(is_generated_name(name))
            | Kinds::EXAMPLE.when(self.is_manual() || words(name).any(is_example_word))
            | match extension {
                "csv" | "tsv" | "jsonl" | "ndjson" | "parquet" | "arrow" | "feather" => Kinds::DATA_FILE,
                "bak" | "backup" | "old" | "orig" => Kinds::BACKUP,
                "log" | "list" | "lst" => Kinds::DATA_DIR,
                "snap" | "golden" => Kinds::FIXTURE,
                "dist" => Kinds::EXAMPLE,
                _ => Kinds::NONE,
            }
    }
}

/// A path's folder, which is empty at the root, and its name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    split_at_last(b'/', path).unwrap_or(("", path))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

pub(crate) fn extension(name: &str) -> &str {
    split_at_last(b'.', name).map_or("", |(_, extension)| extension)
}

/// Several gates do this to every path, and over so few bytes a plain loop beats `rsplit_once`.
fn split_at_last(separator: u8, text: &str) -> Option<(&str, &str)> {
    text.bytes().rposition(|byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '-', '_'])
}

fn is_example_word(word: &str) -> bool {
    matches!(
        word,
        "example" | "examples" | "sample" | "samples" | "demo" | "demos" | "tutorial" | "tutorials"
    )
}

fn is_test_word(word: &str) -> bool {
    matches!(word, "test" | "tests" | "testdata" | "fixture" | "fixtures" | "e2e" | "unittest" | "unittests")
}

fn of_folder(lower: &str, exact: &str) -> Kinds {
    match lower {
        "spec" | "cypress" | "__mocks__" | "__snapshots__" | "cassettes" => Kinds::FIXTURE,
        "testimonial" | "testimonials" | "testnet" | "testnets" => Kinds::NONE,
        _ if lower.starts_with("test") => Kinds::FIXTURE,
        "bak" | "backup" | "backups" | "archive" | "archived" => Kinds::BACKUP,
        "data" | "datasets" | "corpus" | "mocks" | "snapshots" => Kinds::DATA_DIR,
        "doc" | "docs" | "documentation" => Kinds::EXAMPLE,
        "node_modules" | "vendor" | "vendored" | "_vendor" | "third_party" | "third-party" | "thirdparty"
        | "3rdparty" | "bower_components" | "site-packages" | "venv" | ".venv" | ".yarn" => Kinds::DEPENDENCY,
        "pods" if exact == "Pods" => Kinds::DEPENDENCY,
        ".next" | ".nuxt" | "_site" | ".docusaurus" | ".svelte-kit" | ".tox" | "__pycache__"
        | ".terraform" | "generated" | "__generated__" | "htmlcov" | "dist" => Kinds::GENERATED_DIR,
        _ if lower.starts_with('.') && lower.ends_with("cache") => Kinds::GENERATED_DIR,
        _ if words(lower).any(is_test_word) || exact.ends_with("Test") || exact.ends_with("Tests") => {
            Kinds::FIXTURE
        }
        _ if words(lower).any(is_example_word) => Kinds::EXAMPLE | Kinds::DATA_DIR,
        _ => Kinds::NONE,
    }
}

/// Whole words only: `Latest.java` is not a test, and neither is the workflow `test.yml`.
fn is_test_name(lower: &str, exact: &str) -> bool {
    let Some((stem, extension)) = exact.rsplit_once('.') else { return false };
    let lower_stem = &lower[..stem.len()];
    !matches!(extension, "yml" | "yaml" | "md" | "toml")
        && (lower_stem.starts_with("test_")
            || matches!(lower_stem, "conftest" | "tests" | "test")
            || ["_test", "_tests", "-test", ".test", "_spec", ".spec", "_unittest"]
                .iter()
                .any(|end| lower_stem.ends_with(end))
            || stem.ends_with("Test")
            || stem.ends_with("Tests"))
}

pub(crate) fn is_lock_file(lower_name: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl", ".lockfile"]
        .iter()
        .any(|end| lower_name.ends_with(end))
        || matches!(lower_name, "go.sum" | "go.work.sum" | "npm-shrinkwrap.json")
}

fn is_generated_name(name: &str) -> bool {
    is_lock_file(name)
        || [".map", ".pb.go", "_pb2.py", ".bundle.js"].iter().any(|end| name.ends_with(end))
        || words(name).skip(1).any(|word| word == "generated")
        || name.split('.').skip(1).any(|part| part == "min")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_go_by_whole_words() {
        for (path, kinds) in [
            ("src/Latest.java", Kinds::NONE),
            ("src/contest/attest.go", Kinds::NONE),
            (".github/workflows/test.yml", Kinds::NONE),
            ("web/testimonials/a.js", Kinds::NONE),
            ("internal/testresources/key.pem", Kinds::FIXTURE),
            ("data/load.py", Kinds::NONE),
            ("k8s/pods/a.yaml", Kinds::NONE),
            ("src/AppTest.java", Kinds::FIXTURE),
            ("a/__tests__/b.js", Kinds::FIXTURE),
            ("Integration-Tests/a.sh", Kinds::FIXTURE),
            ("data/rows.JSON", Kinds::DATA_DIR),
            ("vendor/a.min.js", Kinds::DEPENDENCY | Kinds::GENERATED_FILE),
            ("api/openapi.yaml", Kinds::EXAMPLE),
            ("app.log.1", Kinds::NONE),
            (".env.example", Kinds::EXAMPLE),
        ] {
            assert_eq!(FilePath::new(path).kinds, kinds, "{path}");
        }
    }
}
