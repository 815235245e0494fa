use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::clients::{ERAS, Served, initialize};
use crate::support::{Sandbox, column};

#[test]
fn both_eras_are_served_to_the_holder_of_a_private_token() {
    let sandbox = Sandbox::committed(&[]);
    let served = Served::new(&sandbox, &[]);
    assert!(served.address.starts_with("127.0.0.1:"));
    assert_eq!(sandbox.state.join("mcp-token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for era in ERAS {
        let answer = served.call(era, "gates_check", json!({"project": "."}));
        assert_eq!(answer["result"]["structuredContent"]["stdout"]["project"], json!(sandbox.root));
    }
    let right = served.authorization();
    for wrong in [
        "",
        "Bearer",
        "Bearer ",
        &right[..right.len() - 1],
        &format!("{right}0"),
        &right.replace("Bearer", "Basic"),
    ] {
        let response = served.post(&[("Authorization", wrong)], &initialize());
        assert_eq!(response.status, 401, "{wrong}");
        assert!(response.head.contains("www-authenticate: Bearer"));
    }
    assert_eq!(served.post(&[], &initialize()).status, 401);
    assert_eq!(
        column(&sandbox.json(&["mcp", "log", "--refused"])["calls"], "reason"),
        ["HTTP 401: no valid bearer token"]
    );
    assert_eq!(Served::new(&sandbox, &[]).authorization(), right);
}

#[test]
fn a_foreign_host_or_origin_gets_403_with_or_without_the_token() {
    let sandbox = Sandbox::new();
    for flags in [&["--allowed-host", "gate.test"][..], &["--allowed-host", "gate.test", "--no-auth"]] {
        let served = Served::new(&sandbox, flags);
        let authorization = served.authorization();
        let status = |header, authorization| {
            served.post(&[header, ("Authorization", authorization)], &initialize()).status
        };
        let foreign = [
            ("Host", "foreign.test"),
            ("Host", "127.0.0.1.foreign.test"),
            ("Origin", "http://foreign.test"),
            ("Origin", "http://localhost:1"),
            ("Origin", "null"),
        ];
        for header in foreign {
            assert_eq!([status(header, &authorization), status(header, "")], [403, 403], "{header:?}");
        }
        for header in
            [("Host", "localhost"), ("Host", "gate.test"), ("Origin", &format!("http://{}", served.address))]
        {
            assert_eq!(status(header, &authorization), 200, "{header:?}");
        }
    }
}

#[test]
fn a_server_that_would_not_be_safe_does_not_start() {
    let sandbox = Sandbox::new();
    let error = |flags: &[&str]| sandbox.error(&[&["mcp", "serve", "--port", "0"], flags].concat());
    assert_eq!(
        error(&["--host", "0.0.0.0", "--no-auth"])["message"],
        "`--no-auth` is accepted on loopback only"
    );
    assert_eq!(
        error(&["--host", "0.0.0.0", "--toolsets", "check,cluster"])["message"],
        "the `cluster` toolset is served on loopback only"
    );
    sandbox.sh("echo 0123456789abcdefgh > shared && chmod 644 shared && : > empty && chmod 600 empty");
    assert!(error(&["--token-file", "shared"])["cause"].as_str().unwrap().contains("0600"));
    assert!(error(&["--token-file", "empty"])["cause"].as_str().unwrap().contains("16 or more"));
}

#[test]
fn a_port_in_use_is_a_clear_error_and_a_signal_frees_it() {
    let sandbox = Sandbox::new();
    let mut served = Served::new(&sandbox, &[]);
    let error = sandbox.error(&["mcp", "serve", "--port", served.address.rsplit(':').next().unwrap()]);
    assert_eq!(error["message"], format!("cannot listen on {}", served.address));
    sandbox.sh(&format!("kill -TERM {}", served.process.id()));
    assert_eq!(served.process.wait().unwrap().code(), Some(0));
}

#[test]
fn sessions_that_nobody_closes_make_way_for_those_in_use() {
    let sandbox = Sandbox::new();
    let served = Served::new(&sandbox, &["--no-auth"]);
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    let status = |session: &str| served.post(&[("Mcp-Session-Id", session)], &ping).status;
    let (in_use, abandoned) = (served.open_session(), served.open_session());
    for _ in 0..300 {
        served.open_session();
        assert_eq!(status(&in_use), 200);
    }
    assert_eq!(status(&abandoned), 404);
}
