use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::testing::{brief, check, random, report, token};

const NONE: [&str; 0] = [];

#[test]
fn secrets_are_searched_for_wherever_they_lie() {
    let text = format!("\n{}\n", token(1));
    for path in
        ["tests/a.py", "backup/a.bak", "yarn.lock", "users.csv", "Latest.java", "vendor/a.js", "README.md"]
    {
        assert_eq!(brief("secrets_scan", path, &text), ["2 error gitlab_pat"], "{path}");
    }
}

#[test]
fn a_guess_is_only_info_among_samples() {
    let text = format!("password: {}\n", random(1, 20));
    assert_eq!(brief("secrets_scan", "deploy/values.yaml", &text), ["1 error high_entropy_assignment"]);
    assert_eq!(brief("secrets_scan", "tests/values.yaml", &text), ["1 info high_entropy_assignment"]);
}

#[test]
fn what_gives_no_access_is_only_info() {
    let jwt = |expires: u64| {
        let parts =
            [r#"{"alg":"HS256"}"#.to_owned(), format!(r#"{{"sub":"ops","exp":{expires}}}"#), random(1, 32)];
        parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
    };
    assert_eq!(brief("secrets_scan", "a.http", &jwt(9_000_000_000)), ["1 error jwt"]);
    assert_eq!(brief("secrets_scan", "a.http", &jwt(1_600_000_000)), ["1 info jwt"]);
    let digest = format!("SET password='{}'", blake3::hash(b"a"));
    assert_eq!(brief("secrets_scan", "a.sql", &digest), ["1 info high_entropy_assignment"]);
    let output = format!("SecretAccessKey: {}", random(1, 40));
    assert_eq!(brief("secrets_scan", "MANUAL.txt", &output), ["1 info aws_secret_key"]);
    assert_eq!(brief("secrets_scan", "tests/a.yaml", &output), ["1 error aws_secret_key"]);
    let variable = format!("Token: {},", random(1, 20));
    assert_eq!(brief("secrets_scan", "a.go", &variable), ["1 info high_entropy_assignment"]);
}

#[test]
fn a_negated_variable_is_no_secret() {
    assert_eq!(brief("secrets_scan", "a.html", r#"<a (click)="showReNewPwd = !showReNewPwd">"#), NONE);
}

#[test]
fn a_detectors_sample_is_only_info() {
    let beside = |pattern: &str| brief("secrets_scan", "a.rs", &format!("({pattern:?}, {:?})", token(1)));
    assert_eq!(beside("glpat-[a-zA-Z0-9]{20}"), ["1 info gitlab_pat"]);
    assert_eq!(beside("npm_[a-zA-Z0-9]{36}"), ["1 error gitlab_pat"]);
}

#[test]
fn each_secret_of_a_line_is_a_finding_even_after_an_example() {
    let text = format!("glpat-{} {} {}", "x".repeat(20), token(1), token(2));
    assert_eq!(brief("secrets_scan", "a.sh", &text), ["1 error gitlab_pat"; 2]);
}

#[test]
fn a_secret_on_the_border_of_two_windows_is_reported_once_at_its_line() {
    let line = format!("{}\n", "-".repeat(1023));
    let places = [8191, 8222, 8223, 8224, 8255, 8256, 8300];
    let fill = |index: usize| match places.iter().position(|&place| place == index) {
        Some(seed) => format!("{:>1023}\n", token(seed as u8)),
        None => line.clone(),
    };
    let text: String = (0..8400).map(fill).collect();
    let found: Vec<_> = report("secrets_scan", &[("dump.sql", &text)])
        .findings
        .iter()
        .map(|it| (it.line, it.column))
        .collect();
    assert_eq!(found, places.map(|place| (Some(place as u32 + 1), Some(998))));
}

#[test]
fn an_env_file_counts_when_it_sets_a_real_secret() {
    assert_eq!(
        brief("secrets_scan", ".env.production", "A=1\nDB_PASSWORD=winter2020x\n"),
        ["2 error env_tracked"]
    );
    assert_eq!(brief("secrets_scan", ".env", "PORT=80\nDB_PASSWORD=changeme\nTOKEN=\n"), NONE);
    assert_eq!(brief("secrets_scan", ".env.example", "DB_PASSWORD=winter2020x\n"), NONE);
}

#[test]
fn a_secret_store_s_plaintext_counts_however_weak_it_is() {
    let path = "clusters/prod/secrets/Secret.db.default.password";
    let output = check("secrets_scan", &[(path, "hunter2")]);
    assert!(output.contains("error[kubernetes_secret]") && !output.contains("hunter2"), "{output}");
    for path in [&format!("{path}.enc"), "src/secrets/Secret.test.ts"] {
        assert_eq!(brief("secrets_scan", path, "hunter2"), NONE, "{path}");
    }
}

#[test]
fn a_password_in_a_url_is_reported_and_never_quoted() {
    let password = random(2, 14);
    for url in
        ["postgres://sa:PW@db.acme.io/app", "rediss://:PW@cache.acme.io", "https://ci:PW@git.acme.io/a.git"]
    {
        let text = url.replace("PW", &password);
        let output = check("connection_strings", &[("app.conf", &text)]);
        assert!(output.contains("error[creds_in_url]") && !output.contains(&password), "{output}");
    }
    assert_eq!(brief("connection_strings", "a.py", "'postgres://postgres:postgres@localhost/app'"), NONE);
}

#[test]
fn a_clear_text_url_counts_once_for_a_host_and_never_as_a_name() {
    let text = "get('http://api.acme.io/a')\nget('http://api.acme.io/b')\nget('ftp://files.acme.io')\n";
    assert_eq!(brief("connection_strings", "a.py", text), ["1 info http_remote", "3 warning ftp"]);
    for text in [
        "// http://www.apache.org/licenses/LICENSE-2.0",
        "<a xmlns=\"http://acme.io/ns\">",
        "http://localhost:8080 http://api.shop.svc http://10.0.0.1 http://example.com",
    ] {
        assert_eq!(brief("connection_strings", "a.go", text), NONE, "{text}");
    }
}

#[test]
fn an_address_is_judged_by_its_class_and_its_use() {
    for (text, expected) in [
        ("host = '52.14.77.201'", &["1 warning ipv4_public"][..]),
        ("allow 52.14.0.0/16;", &["1 warning cidr_public"]),
        ("# it was 52.14.77.201", &["1 info ipv4_public"]),
        ("// Code generated by a tool\nhost = '52.14.77.201'", &["2 info ipv4_public"]),
        ("db = 10.2.0.7", &["1 info ipv4_private"]),
        ("dns = 8.8.8.8", &["1 info ipv4_public-resolver"]),
        ("version = '52.14.77.201'", &[]),
        ("yours: 1.42.0.6", &[]),
        ("lib==4.12.0.88", &[]),
        ("listen 127.0.0.1 0.0.0.0 192.0.2.7 300.1.1.1 1.3.6.1.4.1", &[]),
    ] {
        assert_eq!(brief("network_scan", "app.conf", text), expected, "{text}");
    }
    let config = r#"{"gate_options": {"network_scan": {"report_loopback": true}}}"#;
    assert!(
        check("network_scan", &[(".lockgate.json", config), ("a.conf", "127.0.0.1")])
            .contains("ipv4_loopback")
    );
}

#[test]
fn a_note_needs_its_colon() {
    let text = "// TODO(ops): a\n# fixme: b\ncontext.TODO()\ntodo: []\nLorem ipsum dolor\n";
    assert_eq!(
        brief("dead_placeholders", "a.go", text),
        ["1 info todo", "2 info fixme", "5 info lorem_ipsum"]
    );
    assert_eq!(brief("dead_placeholders", "TODO.md", text), NONE);
}

#[test]
fn a_conflict_counts_unless_a_document_shows_it() {
    let conflict = ["<<<<<<< HEAD", "a", "=======", "b", ">>>>>>> main", ""].join("\r\n");
    let expected = ["1 error merge_conflict_markers"];
    assert_eq!(brief("merge_conflict_markers", "tests/a.py", &conflict), expected);
    assert_eq!(brief("merge_conflict_markers", "a.md", &conflict), expected);
    assert_eq!(brief("merge_conflict_markers", "a.md", &format!("```\n{conflict}```\n")), NONE);
    assert_eq!(brief("merge_conflict_markers", "a.rst", "Heading\n=======\n\nHeading\n>>>>>>>\n"), NONE);
}

#[test]
fn a_directive_covers_only_what_it_stands_beside() {
    let (first, second) = (token(1), token(2));
    for (text, expected) in [
        (
            format!("# lockgate: ignore gitlab_pat reason: revoked\n{first}\n{second}"),
            &["3 error gitlab_pat"][..],
        ),
        (format!("{first} // l0git: ignore secrets_scan reason: revoked\n{second}"), &["2 error gitlab_pat"]),
        (format!("# lockgate: ignore * reason: revoked\n\n{first}"), &["3 error gitlab_pat"]),
        (format!("{first} # lockgate: ignore jwt reason: revoked"), &["1 error gitlab_pat"]),
        (format!("{first} # lockgate: ignore gitlab_pat"), &["1 warning override_gitlab_pat"]),
    ] {
        assert_eq!(brief("secrets_scan", "a.sh", &text), expected, "{text}");
    }
    for (gate, line) in [
        ("connection_strings", "get ftp://files.acme.io"),
        ("network_scan", "host 52.14.77.201"),
        ("dead_placeholders", "# TODO: a"),
        ("merge_conflict_markers", "<<<<<<< HEAD"),
    ] {
        let text = format!("# lockgate: ignore {gate} reason: meant\n{line}\n");
        assert_eq!(brief(gate, "a.sh", &text), NONE, "{gate}");
        assert_eq!(brief(gate, "a.sh", line).len(), 1, "{gate}");
    }
}
