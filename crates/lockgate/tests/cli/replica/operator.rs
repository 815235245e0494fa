use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use super::{Host, Running};
use crate::cluster::bed::eventually;
use crate::support::Ran;

fn probe(operator: &Running, path: &str) -> String {
    let log = operator.log();
    let address = log.split_once("http://").unwrap().1.lines().next().unwrap();
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: a\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn leads(operator: &Running) -> bool {
    probe(operator, "/metrics").contains("\nlockgate_leader 1\n")
}

#[test]
fn two_operators_elect_one_leader_and_the_other_takes_over_from_a_killed_one() {
    let host = Host::new(&["operator", "install", "--print", "--image", "example.com/lockgate:1"]);
    eventually(|| host.kubectl("-n lockgate-system get pods -o name").lines().count() == 2);
    host.json("replica create early --grant shop");
    let (code, waited) = host.json("replica wait early --timeout 1");
    assert_eq!(
        (code, waited["phase"].as_str(), waited["timed_out"].as_bool()),
        (1, Some("Pending"), Some(true))
    );

    let mut operators = vec![host.operator("first"), host.operator("second")];
    assert_eq!(host.json("replica wait early --timeout 300").0, 0);
    eventually(|| operators.iter().filter(|operator| leads(operator)).count() == 1);
    for (operator, path) in operators.iter().flat_map(|it| [(it, "/healthz"), (it, "/readyz")]) {
        eventually(|| probe(operator, path).starts_with("HTTP/1.1 200"));
    }
    operators.sort_by_key(|operator| operator.log().contains("early is Ready"));
    let (leader, mut standby) = (operators.pop().unwrap(), operators.pop().unwrap());
    assert!(!standby.log().contains("early is Ready"));
    assert!(
        probe(&leader, "/metrics")
            .contains(r#"lockgate_reconcile_seconds_count{kind="ClusterReplica",outcome="ok"}"#)
    );

    let uid = host.json("replica create late --grant shop").1["uid"].take();
    drop(leader);
    assert_eq!(host.json("replica wait late --timeout 300").1["phase"], "Ready");
    let uid = uid.as_str().unwrap();
    host.json(&format!("replica delete late --uid {uid}"));
    assert_eq!(host.json(&format!("replica receipt --uid {uid} --wait 300")).0, 0);
    assert!(leads(&standby));

    Ran::of(Command::new("sh").args(["-c", &format!("kill {}", standby.process.id())]));
    assert!(standby.process.wait().unwrap().success());
    assert_eq!(
        host.kubectl("-n lockgate-system get lease lockgate-operator -o jsonpath={.spec.holderIdentity}"),
        ""
    );
}
