use super::*;

fn parse(text: &str) -> Result<Config> {
    Config::parse(text.to_owned(), &[])
}

#[test]
fn every_misspelling_gets_a_suggestion() {
    for (text, right) in [
        (r#"{"ignores": []}"#, "ignore"),
        (r#"{"ignore": ["secret_scan"]}"#, "secrets_scan"),
        (r#"{"severity": {"readme_presnt": "info"}}"#, "readme_present"),
        (r#"{"severity": {"readme_present": "warn"}}"#, "warning"),
        (r#"{"gate_options": {"network-scan": {}}}"#, "network_scan"),
        (r#"{"gate_options": {"large_file_tracked": {"treshold_mb": 1}}}"#, "threshold_mb"),
        (r#"{"gate_options": {"secrets_scan": {"disabled_rules": ["jwts"]}}}"#, "jwt"),
        (r#"{"gate_options": {"dead_placeholders": {"disabled_patterns": ["todos"]}}}"#, "todo"),
        (
            r#"{"gate_options": {"gitignore_coverage": {"disabled_patterns": ["node_module"]}}}"#,
            "node_modules",
        ),
    ] {
        assert_eq!(parse(text).err().unwrap().hint.unwrap(), format!("did you mean `{right}`?"), "{text}");
    }
}

#[test]
fn a_wrong_type_or_syntax_is_named() {
    assert!(parse(r#"{"ignore": "readme_present"}"#).err().unwrap().message.contains("`ignore`"));
    assert!(parse("{\n\"ignore\": [\n}").err().unwrap().cause.unwrap().contains("line 3"));
}

#[test]
fn comments_nulls_and_an_empty_file_are_fine() {
    let config = parse("// ours\r\n{\"ignore\": [\"readme_present\",], \"severity\": null}").unwrap();
    assert!(config.ignores("readme_present"));
    assert!(!parse("").unwrap().ignores("readme_present"));
}

#[test]
fn one_star_stays_in_a_folder_and_two_cross_it() {
    for (pattern, path, excluded) in [
        ("gen/**", "gen/x/a.py", true),
        ("gen/*", "gen/a.py", true),
        ("gen/*", "gen/x/a.py", false),
        ("./gen/", "gen/x/a.py", true),
        ("gen", "gen/x/a.py", true),
        ("gen", "general/a.py", false),
        ("**/*.snap", "a/b.snap", true),
        ("*.snap", "a/b.snap", false),
    ] {
        let config = parse(&format!(
            r#"{{"exclude_paths": ["{pattern}"], "gate_options": {{"network_scan": {{}}}}}}"#
        ));
        let config = config.unwrap();
        for gate in ["secrets_scan", "network_scan"] {
            assert_eq!(config.excludes(gate, path), excluded, "{pattern} {path}");
        }
    }
}
