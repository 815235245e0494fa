use crate::testing::{brief, check, report};

const OTHERS: [(&str, &str); 5] = [
    ("b.md", "# Here\n"),
    ("lib/README.md", "# Lib\n"),
    ("lib/My File.rs", "\n"),
    ("vendor/c.md", "# Theirs\n"),
    (".gitignore", "/out/\n"),
];

/// `SEVERITY RULE` for each finding, when `files` lie beside [`OTHERS`].
fn among(files: &[(&str, &str)]) -> Vec<String> {
    let findings = report("markdown_lint", &[files, &OTHERS].concat()).findings;
    findings.iter().map(|it| format!("{} {}", it.severity.as_str(), it.rule)).collect()
}

#[track_caller]
fn assert_each(texts: &[&str], expected: &[&str]) {
    for text in texts {
        assert_eq!(among(&[("a.md", text)]), expected, "{text}");
    }
}

#[test]
fn links_that_lead_nowhere() {
    let texts = [
        "[x](gone.md)",
        "![plot](gone.png)",
        "[x][r]\n\n[r]: lib/gone.rs",
        "[x](/lib/gone.rs)",
        "[x](B.md)",
        "[x](gone/)",
        "[x](LICENSE)",
        "[x](www.example.com/a)",
        "<p><img src=\"gone.png\" alt=x></p>",
        "| a |\n|-|\n| <a href='gone.md'>x</a> |",
    ];
    assert_each(&texts, &["warning link_local_broken"]);
}

#[test]
fn links_that_work() {
    let texts = [
        "[x](./b.md) [x](lib) [x](lib/) [x](/lib/../b.md?plain=1) [x](.) [x](/)",
        "[x](lib/My%20File.rs#L10-L12) [x](<lib/My File.rs>) [x](b.md#L3)",
        "[x](b) [x](b.html) [x](out/report.pdf) [x](../../issues)",
        "[x](https://a.example/b) [x](mailto:a@b.example) [x](//a.example) <a@b.example> [x]({{site}}/a.md)",
        "`[x](gone.md)`\n\n```\n[x](gone.md)\n```\n<!-- [x](gone.md) <img src=gone.png> -->",
        "---\nsee: \"[x](gone.md)\"\n---\n$a[i](x.y)$",
    ];
    assert_each(&texts, &[]);
}

#[test]
fn anchors_that_lead_nowhere() {
    let texts = [
        "# A\n[x](#b)",
        "# A\n# A\n[x](#a-2)",
        "```\n# A\n```\n[x](#a)",
        "# 🚀 Start\n[x](#start)",
        "[x](b.md#gone)",
        "[x](lib#gone)",
        "[x](vendor/c.md#gone)",
    ];
    assert_each(&texts, &["warning link_anchor_broken"]);
}

#[test]
fn anchors_that_work() {
    let texts = [
        "# Café\n[x](#caf%C3%A9) [x](#Café) [x](#top) [x](#) [x](#user-content-café)",
        "# A\n# A\n[x](#a-1)",
        "Node.js & `npm_i`\r\n---\r\n[x](#nodejs--npm_i)",
        "# ⚠️ [Be](b.md) *careful*\n[x](#%EF%B8%8F-be-careful) [x](#-be-careful)",
        "# A {#one}\n# B {: #two .c }\n[x](#one) [x](#two)",
        "<a name=\"One\"></a>\n\n<div id=two>\n<h2>Part three</h2></div>\n\n[x](#One) [x](#two) [x](#part-three)",
        "[x](b.md#here) [x](lib/#lib) [x](vendor/c.md#theirs)",
        "--8<-- \"b.md\"\n\n[x](#here)",
    ];
    assert_each(&texts, &[]);
}

#[test]
fn a_site_generator_resolves_links_its_own_way() {
    let text = "# A & B\n[x](../guide/) [x](/img/a.png) [x](api.html) [x](#a-b)";
    for marker in
        ["mkdocs.yml", "docs/conf.py", "docs/.vitepress/config.ts", "docusaurus.config.js", "book.toml"]
    {
        assert_eq!(among(&[(marker, ""), ("docs/a.md", text)]), [""; 0], "{marker}");
    }
    let site = ("mkdocs.yml", "");
    assert_eq!(
        among(&[site, ("docs/a.md", "[x](gone.md) [x](#gone)")]),
        ["info link_local_broken", "warning link_anchor_broken"]
    );
    assert_eq!(among(&[site, ("docs/de/a.md", "[x](b.md)"), ("docs/en/b.md", "")]), [""; 0]);
    assert_eq!(among(&[site, ("README.md", "[x](gone.md)")]), ["warning link_local_broken"]);
}

#[test]
fn records_of_the_past_and_placeholders_are_info() {
    assert_eq!(among(&[("CHANGELOG.md", "[x](gone.md)")]), ["info link_local_broken"]);
    assert_each(&["[text](url)"], &["info link_local_broken"]);
}

#[test]
fn alt_text() {
    assert_each(
        &["![](https://a.example/plot.png)", "![ ](https://a.example/plot.png)"],
        &["warning image_no_alt"],
    );
    assert_each(
        &["[![](https://a.example/ci.svg)](b.md)", "<img src=https://a.example/a.png>"],
        &["info image_no_alt"],
    );
    assert_each(&["![`a`](https://a.example/a.png) <img alt='' src=https://a.example/a.png>"], &[]);
}

#[test]
fn samples_that_would_fail_when_copied() {
    for (text, line) in [
        ("```json\n{\n  \"a\": 1\n  \"b\": 2\n}\n```", 3),
        ("- item\n\n  ```JSON title=a\n  {\"a\": 1,}\n  ```", 4),
        ("~~~yaml\r\na: 1\r\n b: 2\r\n~~~", 3),
        ("```ndjson\n{}\n{\"a\"}\n```", 3),
    ] {
        assert_eq!(
            brief("markdown_lint", "a.md", text),
            [format!("{line} warning codeblock_invalid_payload")],
            "{text}"
        );
    }
}

#[test]
fn samples_that_are_not_meant_literally() {
    for (language, sample) in [
        ("json", "{\"a\": 1, ...}"),
        ("json", "{\"a\": 1, // why\n}"),
        ("json", "\"a\": {\"b\": 1},"),
        ("json", "{\"a\": <your id>}"),
        ("jsonc", "{a}"),
        ("yaml", "a:\n  ...\n  b: 1"),
        ("yaml", "a: 1\na: 2\nb: *c"),
        ("yaml", "{!docs/a.yaml!}\nb: 1"),
        ("yaml", "--8<-- \"a.yaml\"\nb: 1"),
    ] {
        assert_each(&[&format!("```{language}\n{sample}\n```")], &[]);
    }
}

#[test]
fn blocks_without_a_language_only_when_asked() {
    let config = r#"{"gate_options": {"markdown_lint": {"enabled_rules": ["codeblock_no_language"]}}}"#;
    assert_eq!(among(&[("a.md", "```\na\n```"), (".l0git.json", config)]), ["info codeblock_no_language"]);
    assert_each(&["```\na\n```"], &[]);
}

#[test]
fn a_directive_covers_one_block() {
    let text =
        "<!-- l0git: ignore link_local_broken reason: built later -->\n\nSee\n[x](a.pdf).\n\n[x](b.pdf)\n";
    assert_eq!(
        check("markdown_lint", &[("a.md", text)]),
        "a.md:6:1: warning[link_local_broken]: `b.pdf` does not exist\n"
    );
}

#[test]
fn a_defined_term_is_an_anchor() {
    assert_each(&["[a](#background-color)\n\nbackground color\n: The colour.\n"], &[]);
}

#[test]
fn a_tooltip_and_a_sites_route_are_no_broken_anchors() {
    assert_each(&["[kbps](## \"1000 bits a second\")"], &[]);
    let page = "---\ntitle: A\n---\n[flag](/docs/#retries)";
    assert_eq!(check("markdown_lint", &[("docs/README.md", "# Docs"), ("docs/content/a.md", page)]), "");
}
