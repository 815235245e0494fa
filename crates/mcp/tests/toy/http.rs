use std::io::Write;
use std::net::TcpStream;

use lockgate_common::Error;
use lockgate_mcp::{HttpOptions, Options};
use serde_json::json;

use crate::support::{HANG, Toy, until_gone};

fn on(host: &str, no_auth: bool) -> HttpOptions {
    HttpOptions { host: host.into(), port: 0, no_auth, token_file: None, allowed_hosts: Vec::new() }
}

/// Why the server did not serve: `listening` if it was ready to, and was stopped before its first request.
fn outcome(options: &Options, http: &HttpOptions) -> String {
    Toy::new("").server(options).serve_http(http, |_| Err(Error::new("listening"))).unwrap_err().message
}

#[test]
fn off_loopback_a_toolset_with_an_identity_is_refused() {
    let refusal = "the `replica` toolset is served on loopback only";
    let with_replicas = Options { allow_write: true, ..Options::default() };
    assert_eq!(outcome(&with_replicas, &on("0.0.0.0", false)), refusal);
    assert_eq!(outcome(&with_replicas, &on("127.0.0.1", false)), "listening");
    let toolsets = |names: &[&str]| Options {
        toolsets: names.iter().map(|name| name.to_string()).collect(),
        ..Options::default()
    };
    assert_eq!(outcome(&toolsets(&["local", "replica"]), &on("0.0.0.0", false)), refusal);
    assert_eq!(outcome(&toolsets(&["local"]), &on("0.0.0.0", false)), "listening");
}

#[tokio::test]
async fn closing_the_stream_cancels_a_modern_call() {
    let toy = Toy::new(HANG);
    let server = toy.server(&Options::default());
    let (send, url) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        server.serve_http(&on("127.0.0.1", true), |endpoint| {
            send.send(endpoint.url.clone()).unwrap();
            Ok(())
        })
    });
    let url = url.recv().unwrap();
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run", "_meta": meta}})
            .to_string();
    let mut stream = TcpStream::connect(address).unwrap();
    write!(
        stream,
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\n\
         Mcp-Method: tools/call\r\nMcp-Name: run\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let pids = toy.hanging().await;
    drop(stream);
    until_gone(&pids).await;
}
