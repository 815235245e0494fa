use lockgate_common::Result;
use lockgate_mcp::{Options, Outcome};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinHandle;

use crate::support::{HANG, Toy, until, until_gone};

/// A connection on which a call to `run`, with id 1 and a progress token, is under way.
struct Calling {
    stream: BufReader<DuplexStream>,
    server: JoinHandle<Result<()>>,
}

impl Calling {
    async fn start(toy: &Toy) -> Self {
        let (stream, server) = toy.streams(&Options::default());
        let mut calling = Self { stream: BufReader::new(stream), server };
        let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}});
        calling.send(json!({"id": 0, "method": "initialize", "params": client})).await;
        calling.receive().await;
        calling.send(json!({"id": 1, "method": "tools/call", "params": {"name": "run", "_meta": {"progressToken": "t"}}})).await;
        calling
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

#[tokio::test]
async fn cancellation_ends_the_whole_process_group() {
    let toy = Toy::new(HANG);
    let mut calling = Calling::start(&toy).await;
    let pids = toy.hanging().await;
    calling.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}})).await;
    until_gone(&pids).await;
    until(|| toy.log().iter().any(|call| call.outcome == Outcome::Cancelled)).await;
}

#[tokio::test]
async fn the_end_of_input_ends_the_group_and_the_server() {
    let toy = Toy::new(&format!("trap '' TERM; {HANG}"));
    let Calling { stream, server } = Calling::start(&toy).await;
    let pids = toy.hanging().await;
    drop(stream);
    server.await.unwrap().unwrap();
    assert_eq!(toy.log()[0].outcome, Outcome::Cancelled);
    until_gone(&pids).await;
}

#[tokio::test]
async fn a_time_out_lets_the_command_clean_up_and_then_ends_the_group() {
    let toy = Toy::new(&format!("trap 'touch cleaned' TERM; {HANG}"));
    let client = toy.connect(&Options { timeout: Some(3), ..Options::default() }).await;
    let result = client.call("run", json!({})).await;
    assert_eq!(result["exitCode"], 124);
    until_gone(&toy.hanging().await).await;
    assert!(toy.project.join("cleaned").exists());
    assert_eq!(toy.log()[0].outcome, Outcome::TimedOut);
}

#[tokio::test]
async fn what_a_finished_command_leaves_behind_is_ended() {
    let toy = Toy::new("sleep 600 & echo $! > pids; echo '{}'");
    assert_eq!(toy.connect(&Options::default()).await.call("run", json!({})).await["exitCode"], 0);
    until_gone(&toy.hanging().await).await;
}

#[tokio::test]
async fn a_command_that_reads_its_input_finds_none() {
    let toy = Toy::new(r#"echo "{\"read\": $(wc -c)}""#);
    let client = toy.connect(&Options::default()).await;
    for _ in 0..2 {
        assert_eq!(client.call("run", json!({})).await["stdout"]["read"], 0);
    }
}

#[tokio::test]
async fn a_long_call_reports_rising_progress() {
    let toy = Toy::new(HANG);
    let mut calling = Calling::start(&toy).await;
    let [first, second] = [calling.receive().await, calling.receive().await];
    assert_eq!(
        (&first["method"], &first["params"]["progressToken"]),
        (&json!("notifications/progress"), &json!("t"))
    );
    assert!(second["params"]["progress"].as_f64() > first["params"]["progress"].as_f64());
}

#[tokio::test]
async fn calls_run_side_by_side_up_to_the_bound() {
    // None can end until two have begun, and each counts those that run beside it.
    let toy = Toy::new(
        r#"touch began.$$ running.$$
        until [ $(ls began.* | wc -l) -ge 2 ]; do sleep 0.02; done
        sleep 0.1; echo "{\"beside\": $(ls running.* | wc -l)}"; rm running.$$"#,
    );
    let client = toy.connect(&Options { max_calls: Some(2), timeout: Some(60), ..Options::default() }).await;
    let call = || client.call("run", json!({}));
    let results: [Value; 5] = tokio::join!(call(), call(), call(), call(), call()).into();
    for result in results {
        assert!(matches!(result["stdout"]["beside"].as_u64(), Some(1..=2)), "{result}");
    }
}

#[tokio::test]
async fn a_service_in_a_group_of_its_own_outlives_the_call_and_the_server() {
    // It answers a request that is made only after the server has ended.
    let toy = Toy::new(
        r#"perl -e 'setpgrp; open F, ">detached"; for (1..6000) {
            exit rename "ask", "answer" if -e "ask"; select undef, undef, undef, 0.01 }' >/dev/null 2>&1 &
        until [ -e detached ]; do sleep 0.02; done; echo '{}'"#,
    );
    let mut calling = Calling::start(&toy).await;
    while calling.receive().await["id"] != 1 {}
    drop(calling.stream);
    calling.server.await.unwrap().unwrap();
    std::fs::write(toy.project.join("ask"), "").unwrap();
    until(|| toy.project.join("answer").exists()).await;
}

#[tokio::test]
async fn a_call_that_may_change_something_is_in_the_log_before_it_ends() {
    let toy = Toy::new("until [ -e go ]; do sleep 0.02; done; echo '{}'");
    let client = toy.connect(&Options { allow_destructive: true, ..Options::default() }).await;
    let logged = || Vec::from_iter(toy.log().iter().map(|call| (call.outcome, call.exit_code)));
    let (_, meanwhile) = tokio::join!(client.call("deploy", json!({})), async {
        until(|| toy.has_run()).await;
        let meanwhile = logged();
        std::fs::write(toy.project.join("go"), "").unwrap();
        meanwhile
    });
    assert_eq!((meanwhile, logged()), (vec![(Outcome::Unfinished, None)], vec![(Outcome::Ran, Some(0))]));
}
