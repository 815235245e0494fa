use crate::testing::{brief, check, report};

fn paths(gate_id: &str, files: &[&str]) -> Vec<String> {
    let files: Vec<_> = files.iter().map(|path| (*path, "{}")).collect();
    let findings = report(gate_id, &files).findings;
    findings.iter().map(|it| format!("{} {}", it.severity.as_str(), it.file_path)).collect()
}

#[test]
fn a_folder_is_vendored_by_what_it_holds_and_not_by_its_name() {
    for (files, expected) in [
        (
            &["web/node_modules/a/index.js", "web/node_modules/b/node_modules/c.js"][..],
            &["warning web/node_modules"][..],
        ),
        (&["Cargo.toml", "target/debug/app"], &["warning target"]),
        (&["Cargo.toml", "src/target/mod.rs", "internal/vendor/a.go"], &[]),
        (&["go.mod", "vendor/modules.txt"], &[]),
        (&["package.json", "build/webpack.config.js", "build/index.js"], &[]),
        (&["package.json", "dist/bundle.js"], &["warning dist"]),
        (&["package.json", "action.yml", "dist/index.js"], &["info dist"]),
        (&["go.mod", "ui/package.json", "ui/dist/app/gitkeep"], &[]),
        (&["env/prod.yaml", "tools/env/pyvenv.cfg"], &["warning tools/env"]),
    ] {
        assert_eq!(paths("vendored_dir_tracked", files), expected, "{files:?}");
    }
}

#[test]
fn personal_editor_files_are_warnings_and_shared_ones_are_not() {
    let files =
        [".vscode/settings.json", ".idea/workspace.xml", ".idea/codeStyles/a.xml", "a/THUMBS.DB", "a.rs~"];
    let expected = ["warning .idea/workspace.xml", "warning a.rs~", "warning a/THUMBS.DB"];
    assert_eq!(paths("ide_artifact_tracked", &files), expected);
}

#[test]
fn coverage_is_judged_by_gits_own_matching() {
    let missing = |rules: &str| {
        check("gitignore_coverage", &[("Cargo.toml", ""), (".gitignore", rules)]).contains("`target`")
    };
    for covering in ["target", "/target/", "target/*", "**/target", "\u{feff}target\r\n", "[t]arget/ "] {
        assert!(!missing(covering), "{covering:?}");
    }
    for not_covering in ["", "# target", "src/target", "target\n!target", "targets", "app\ndebug/"] {
        assert!(missing(not_covering), "{not_covering:?}");
    }
}

#[test]
fn a_large_file_counts_unless_lfs_holds_it() {
    let config = (".lockgate.json", r#"{"gate_options": {"large_file_tracked": {"threshold_mb": 0.001}}}"#);
    let large = "x".repeat(2000);
    let files = [
        config,
        ("a.bin", &large),
        ("art/b.psd", &large),
        ("art/.gitattributes", "*.psd filter=lfs -text\r\n"),
    ];
    let found = report("large_file_tracked", &files).findings;
    assert_eq!(found.iter().map(|it| it.file_path.as_str()).collect::<Vec<_>>(), ["a.bin"]);
}

#[test]
fn a_name_is_awkward_for_spaces_and_invisible_characters_only() {
    assert_eq!(
        paths("filename_quality", &["a b.txt", "café.txt", "x\u{202e}y"]),
        ["info a b.txt", "info x\u{202e}y"]
    );
}

#[test]
fn versions_are_compared_as_each_ecosystem_writes_them() {
    let cargo = ("Cargo.toml", "[package]\nversion = \"1.2.0-rc.1\"\n[dependencies]\na.version = \"9\"\n");
    let pom = "<project><parent><version>3.1</version></parent><version>1.2.0-rc.1</version></project>";
    for same in [
        ("pyproject.toml", "[project]\nversion = '1.2.0rc1'"),
        ("VERSION", "\u{feff}v1.2.0-rc.1\r\n"),
        ("pom.xml", pom),
    ] {
        assert_eq!(check("version_drift", &[cargo, same]), "", "{same:?}");
    }
    assert_eq!(
        check("version_drift", &[cargo, ("package.json", "{\n\"version\": \"1.3.0\"}")]),
        "package.json:2:12: warning[version_drift]: the version is 1.3.0 here, and 1.2.0-rc.1 in Cargo.toml\n"
    );
}

#[test]
fn a_setting_needs_a_comment_above_or_beside_it() {
    let text = "# The port\r\nPORT=80\r\n\r\nHOST=a # the host\r\n\r\nexport COLOUR='#fff'\r\n";
    assert_eq!(brief("env_example_uncommented", ".env.example", text), ["6 info env_example_uncommented"]);
}
