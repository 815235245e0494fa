use crate::testing::{brief, check};

fn finds(path: &str, text: &str) -> Vec<String> {
    brief("config_parse_error", path, text)
}

#[test]
fn faults_are_reported_where_they_are() {
    for (path, text, expected) in [
        ("a.json", "{\n\"é\": 1\n\"b\": 2}", "2 warning json_invalid"),
        ("a.json", "{\"a\": 1\n\n", "1 warning json_invalid"),
        ("a.json", "{'a': 1}", "1 warning json_invalid"),
        ("a.json", "{\"a\": \"{{b}}\" \"c\": \"{{d}}\"}", "1 warning json_invalid"),
        ("package.json", "{\"name\": \"a\",}", "1 warning json_invalid"),
        ("a/composer.json", "{\n// why\n}", "2 warning json_invalid"),
        ("tsconfig.json", "{\n// why\n\"a\": }", "3 warning json_invalid"),
        ("app.json", "[1,]", "1 info json_invalid"),
        ("Cargo.toml", "[package\n", "1 warning toml_invalid"),
        ("a.toml", "a = 1\r\na = 2\r\n", "2 warning toml_invalid"),
        ("a.YML", "a:\n\tb: 1\n", "2 warning yaml_invalid"),
        ("a.yaml", "a: 1\n---\nb: *c\n", "3 warning yaml_invalid"),
        ("a.yaml", "a:\n  - b: 1\n    'b': 2\n", "3 warning duplicate_key"),
    ] {
        assert_eq!(finds(path, text), [expected], "{path}: {text}");
    }
}

#[test]
fn expressions_do_not_excuse_a_broken_file() {
    let workflow = "on: push\njobs:\n  a: [\n  x: ${{ github.sha }}\n";
    assert!(finds(".github/workflows/w.yml", workflow)[0].ends_with("warning yaml_invalid"));
    assert_eq!(finds("action.yml", "a: ${{ b }}\n c: d\n"), ["2 warning yaml_invalid"]);
    assert_eq!(finds("play.yml", "- a: \"{{ b }}\"\n  c: d: e\n"), ["2 warning yaml_invalid"]);
}

#[test]
fn dialects_pass() {
    for (path, text) in [
        ("tsconfig.base.json", "{\"a\": [1,],}"),
        (".vscode/launch.json", "{\"a\": 1,}"),
        ("a.json", "/* why */ {\"a\": NaN}"),
        ("a.jsonc", "{\"a\": 1,}"),
        ("a.json5", "{a: 'b'}"),
        ("log.json", "{}\n{}\n"),
        ("package.json", "\u{feff}{\"a\": 1e999}\r\n"),
        ("empty.json", ""),
        ("big.json", "version https://git-lfs.github.com/spec/v1\nsize 1\n"),
        ("ci.yml", "a: !reference [x, y]\nb: !Ref c\n"),
        ("a.yml", "a: &a {b: 1}\nc:\n  <<: *a\n  b: 2\n---\na: 1\n"),
        ("azure.yml", "${{ else }}: 1\n${{ else }}: 2\n"),
    ] {
        assert_eq!(finds(path, text), [""; 0], "{path}: {text}");
    }
}

#[test]
fn templates_pass() {
    for (path, text) in [
        ("chart/templates/a.yaml", "a: {{ .b }}-c: d: e\n"),
        ("a.yaml", "{{- if .a }}\nb: 1\n{{- else }}\nb: 2\n{{- end }}\n"),
        ("a.yaml", "image: {{ name }}:{{ tag }}\n"),
        ("database.yml", "pool: <%= a ? b : c %>\n"),
        ("application.yml", "version: @project.version@\n"),
        ("a.yml", "a:\n  b: 1\n${MORE}\nc: 1\n"),
        ("a.yml", "a: [${B}]\n"),
        ("a.json", "{\"a\": ${b}}"),
        ("a.json", "{\"a\": {{ b }}}"),
        ("search.json", "---\nlayout: null\n---\n[]"),
        ("a.toml", "a = {{ b }}\n"),
        ("a.toml", "{% if a %}\nb = 1\n{% endif %}\n"),
    ] {
        assert_eq!(finds(path, text), [""; 0], "{path}: {text}");
    }
}

#[test]
fn what_is_beyond_the_limits_is_skipped() {
    let deep = "[".repeat(50_000) + &"]".repeat(50_000);
    let levels = (0..12).map(|i| format!("- &a{} [{}]\n", i + 1, format!("*a{i},").repeat(9)));
    let bomb = format!("- &a0 x\n{}", levels.collect::<String>());
    let toml = format!("a = {deep}");
    for file in [("a.json", deep.as_str()), ("a.yaml", &deep), ("a.toml", &toml), ("bomb.yaml", &bomb)] {
        let found = check("config_parse_error", &[file]);
        assert!(found.starts_with(&format!("{}: skipped: ", file.0)), "{found}");
    }
}

#[test]
fn our_own_configuration_may_have_comments_and_trailing_commas() {
    for name in [".lockgate.json", ".l0git.json"] {
        for text in ["{\n// Why.\n}", r#"{"ignore": [],}"#] {
            assert_eq!(crate::testing::check("config_parse_error", &[(name, text)]), "", "{name}: {text}");
        }
    }
}
