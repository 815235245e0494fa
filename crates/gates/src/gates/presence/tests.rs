use crate::testing::{brief, report};

#[test]
fn each_gate_knows_the_usual_names() {
    for (gate, satisfying, not) in [
        ("readme_present", &["README", "docs/Readme.rst", ".github/readme.md"][..], "src/README.md"),
        (
            "license_present",
            &["LICENSE-MIT", "LICENCE.txt", "COPYING", "LICENSES/MIT.txt", "MIT-LICENSE"],
            "license.go",
        ),
        ("contributing_present", &["docs/contributing.md"], "contributors.md"),
        ("security_present", &[".github/SECURITY.md"], "security/auth.py"),
        ("changelog_present", &["CHANGES.rst", "History.md"], "history.js"),
        ("code_of_conduct_present", &["code-of-conduct.md"], "docs"),
        ("pr_template_present", &[".github/PULL_REQUEST_TEMPLATE/a.md"], ".github/a.md"),
        ("issue_template_present", &[".github/ISSUE_TEMPLATE/bug.yml", "issue_template.md"], ".github"),
        (
            "ci_workflow_present",
            &[".github/workflows/a.yaml", "Jenkinsfile", ".gitlab-ci.yml"],
            ".github/workflows/a.md",
        ),
        ("tests_present", &["tests/a.py", "a_test.go", "src/a.spec.ts"], "src/Latest.java"),
        ("gitignore_present", &[".gitignore"], "a/.gitignore"),
    ] {
        for path in satisfying {
            assert_eq!(brief(gate, path, "x\n"), [""; 0], "{gate} {path}");
        }
        assert_eq!(brief(gate, not, "x\n").len(), 1, "{gate} {not}");
    }
}

#[test]
fn missing_tests_matter_more_in_a_built_project() {
    assert_eq!(brief("tests_present", "notes.md", ""), ["0 info tests_present"]);
    assert_eq!(brief("tests_present", "go.mod", ""), ["0 warning tests_present"]);
    assert_eq!(report("tests_present", &[("Cargo.toml", ""), ("src/lib.rs", "#[test]\nfn a() {}")]).total, 0);
    assert_eq!(brief("tests_present", "package.json", r#"{"devDependencies": {"vitest": "1"}}"#), [""; 0]);
}

#[test]
fn owners_are_wanted_only_for_source_code() {
    assert_eq!(brief("codeowners_present", "a.md", ""), [""; 0]);
    assert_eq!(brief("codeowners_present", "a.go", ""), ["0 info codeowners_present"]);
}

#[test]
fn a_node_version_may_be_pinned_in_the_package() {
    assert_eq!(brief("nvmrc_missing", "package.json", "{}"), ["0 info nvmrc_missing"]);
    assert_eq!(brief("nvmrc_missing", "package.json", "\u{feff}{\"engines\": {\"node\": \"22\"}}"), [""; 0]);
}

#[test]
fn branch_protection_needs_a_protection_map() {
    let count = |text| brief("branch_protection_declared", ".github/settings.yml", text).len();
    assert_eq!(count("branches:\n- name: main\n  protection: {enforce_admins: true}\n"), 0);
    assert_eq!(count("branches:\n- name: main\n  protection: null\n"), 1);
}
