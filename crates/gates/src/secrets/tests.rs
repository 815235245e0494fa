use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use super::formats::FORMATS;
use super::{Certainty, find, redact, redact_all};
use crate::testing::{random, token};

/// The rules of what would be reported.
fn rules(text: &str) -> Vec<&'static str> {
    find(text).iter().filter(|it| it.certainty > Certainty::Private).map(|it| it.rule.id).collect()
}

fn pem(label: &str, line_end: &str) -> String {
    let lines =
        [format!("-----BEGIN {label}-----"), random(1, 64), random(2, 64), format!("-----END {label}-----")];
    lines.join(line_end)
}

#[test]
fn random_credentials_of_every_format_are_found_whole() {
    assert!(FORMATS.len() >= 80);
    let mut runner = TestRunner::deterministic();
    let mut missed = Vec::new();
    for format in FORMATS {
        let ascii = format.pattern.replace(r"[\w", "[A-Za-z0-9_").replace(r"\w", "[A-Za-z0-9_]");
        let bodies = proptest::string::string_regex(&ascii).unwrap();
        for literal in format.literals.iter().cycle().take(20) {
            let body = bodies.new_tree(&mut runner).unwrap().current();
            let text = format!("x = \"{}{body}\"", if format.is_prefixed { literal } else { "" });
            if rules(&text) != [format.rule.id] || redact(&text).contains(&body[body.len() - 8..]) {
                missed.push(text);
            }
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_random_value_counts_under_a_secret_name_in_any_syntax() {
    let value = random(3, 24);
    for template in [
        "password: VALUE",
        "DB_PASSWORD=VALUE",
        "export API_KEY='VALUE'",
        "{\"clientSecret\": \"VALUE\"}",
        "const TOKEN: &str = \"VALUE\";",
        "authToken := \"VALUE\"",
        "'secret_key' => 'VALUE',",
        "<password>VALUE</password>",
        "define('DB_PASSWORD', 'VALUE');",
        "ENV NPM_TOKEN VALUE",
        "- name: DB_PASSWORD\r\n  value: VALUE",
        "Authorization: \"Bearer VALUE\"",
    ] {
        let text = template.replace("VALUE", &value);
        assert_eq!(rules(&text), ["high_entropy_assignment"], "{template}");
        assert_eq!(redact(&text), template.replace("VALUE", "[redacted]"));
    }
    assert_eq!(rules(&format!("aws_secret_access_key = {}", random(4, 40))), ["aws_secret_key"]);
}

#[test]
fn references_stand_ins_and_ids_are_no_secrets() {
    let value = random(5, 32);
    for text in [
        "password = os.environ[\"DB_PASSWORD\"]".to_owned(),
        "password: ${DB_PASSWORD_FOR_PROD}".to_owned(),
        "token: \"{{ .Values.auth.token }}\"".to_owned(),
        "api_key = \"your-api-key-goes-here\"".to_owned(),
        "secret = settings.DATABASE_SIGNING_SECRET".to_owned(),
        "r_paren_token: R_PAREN@734..736".to_owned(),
        "sftp://user[:password]@host/share".to_owned(),
        "APIKey: cfg.PDNSAPIKey,".to_owned(),
        "secretName: wildcard-tls-certificate".to_owned(),
        format!("public_key: {value}"),
        format!("cache_key = \"{value}\""),
        format!("token_id: {value}"),
        format!("password_hash: {value}"),
        format!("password: ENC[AES256_GCM,data:{value}]"),
        format!("ghp_{}", "x".repeat(36)),
        format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        format!("{value}/AKIA{}/{value}", random(6, 16).to_uppercase()),
        "postgres://app:${PASSWORD}@db.acme.io/app".to_owned(),
        "http://proxy:8080?from=a@b.org".to_owned(),
        "if line == \"-----BEGIN RSA PRIVATE KEY-----\" {".to_owned(),
        pem("CERTIFICATE", "\n"),
        pem("PUBLIC KEY", "\n"),
    ] {
        assert_eq!(rules(&text), [""; 0], "{text}");
    }
}

#[test]
fn shown_text_loses_even_a_weak_password() {
    assert_eq!(redact_all("user=a password=hunter2\nready"), "user=a password=[redacted]\nready");
    assert_eq!(redact_all("ENABLE_AUTH=\"true\""), "ENABLE_AUTH=\"true\"");
}

#[test]
fn shown_text_loses_a_password_that_is_given_by_position() {
    for text in [
        "mysqldump -h db -phunter2 shop",
        "mysql -phunter2",
        "redis-server --requirepass hunter2 --port 1",
        "redis-cli -h é -h db\nredis-cli -a hunter2 ping",
        "app --db-password hunter2 --verbose",
        "curl -s -u ops:hunter2 localhost",
        "app:hunter2@tcp(db:3306)/shop",
    ] {
        assert_eq!(redact_all(text), text.replace("hunter2", "[redacted]"));
    }
    for text in
        ["mysql -p shop", "mysql --port 1", "ssh -p22 db", "app --token --verbose", "app --token-file a"]
    {
        assert_eq!(redact_all(text), text);
    }
}

#[test]
fn a_private_key_is_found_however_it_is_wrapped() {
    for text in [
        pem("RSA PRIVATE KEY", "\n"),
        pem("OPENSSH PRIVATE KEY", "\r\n"),
        pem("PGP PRIVATE KEY BLOCK", "\n\n"),
        pem("PRIVATE KEY", "\\n"),
        pem("EC PRIVATE KEY", "\" +\n    \""),
        format!("client-key-data: {}", STANDARD.encode(pem("EC PRIVATE KEY", "\n"))),
    ] {
        assert_eq!(rules(&text), ["private_key_header"], "{text}");
        assert!(!redact(&text).contains(&random(2, 64)));
    }
}

#[test]
fn the_values_of_a_kubernetes_secret_are_decoded() {
    let encoded = STANDARD.encode(token(7));
    let manifest = |kind| format!("apiVersion: v1\ndata:\n  config: {encoded}\nkind: {kind}\n");
    let as_json =
        format!(r#"{{"kind": "List", "items": [{{"kind": "Secret", "data": {{"a": "{encoded}"}}}}]}}"#);
    for text in [manifest("Secret"), format!("kind: Pod\n---\n{}", manifest("Secret")), as_json] {
        assert_eq!(rules(&text).len(), 1, "{text}");
        assert!(!redact(&text).contains(&encoded));
    }
    assert_eq!(rules(&manifest("SecretStore")), [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_neighbouring_text_hides_a_credential_or_upsets_the_search(
        pieces in prop::collection::vec(prop::sample::select(&[
            "password", "=", ": ", "\"", "'", "é", "\u{1f511}", "\n", "\r\n", "://", "@", "ghp_", "eyJ", "AKIA", "\\",
            "kind: Secret\n", "data:\n  ", "-----BEGIN PRIVATE KEY-----", "{{", "}}", "value", "<", ">", "a1B2c3D4e5F6",
        ][..]), 0..24),
        place in 0..24usize,
        seed in any::<u8>(),
    ) {
        let (before, after) = pieces.split_at(place.min(pieces.len()));
        let text = format!("{} {} {}", before.concat(), token(seed), after.concat());
        prop_assert!(!redact(&text).contains(&token(seed)));
    }
}
