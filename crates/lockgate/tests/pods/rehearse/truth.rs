//! What each change of the suite really does, when it is deployed on a node.

use std::net::{IpAddr, TcpStream};
use std::time::{Duration, Instant};

use lockgate_cluster::json::Fields;
use serde_json::Value;

use super::bed;
use crate::cluster::bed::Bed;
use crate::suite::{self, Case};
use crate::support::Ran;

const DOCS: &str = include_str!("../../../../../docs/rehearsing.md");
/// A node takes 110 Pods, and other tests use it too.
const AT_ONCE: usize = 19;
const WORKS: &str = "works";
/// The events that say why a Pod is missing or unwell, and what each comes to.
const SYMPTOMS: [(&str, &str); 7] = [
    ("FailedCreate", "Pods are refused"),
    ("FailedScheduling", "Pods do not start"),
    ("FailedMount", "Pods do not start"),
    ("Failed", "Pods do not start"),
    ("ErrImageNeverPull", "Pods do not start"),
    ("BackOff", "Pods crash"),
    ("Unhealthy", "Pods are not ready"),
];

#[test]
fn the_suite_is_true_to_real_deploys_and_the_docs_show_it() {
    let bed = bed("truth");
    let table: String = suite::cases().chunks(AT_ONCE).map(|cases| rows(&bed, cases)).collect();
    assert!(DOCS.contains(&table), "docs/rehearsing.md should have these rows:\n{table}");
}

/// Rehearses the changes, deploys them, and watches what they do.
fn rows(bed: &Bed, cases: &[Case]) -> String {
    suite::make_live(bed, cases);
    suite::change(bed, cases);
    let dry_runs: Vec<_> = cases.iter().map(|case| dry_run(bed, &case.file())).collect();
    let rehearsal = bed.json("rehearse");
    let misjudged = suite::misjudged(bed, &rehearsal, cases);
    assert!(misjudged.is_empty(), "{}", misjudged.join("\n"));

    let deployed = bed.json("deploy --no-wait");
    let outcomes = |case: &Case, kinds: &[&str]| -> Vec<String> {
        let is_its = |it: &&Value| {
            it["namespace"] == *case.name || it.text("/name").split('.').any(|part| part == case.name)
        };
        let objects = deployed.list("/objects").iter().filter(is_its);
        objects
            .filter(|it| kinds.is_empty() || kinds.contains(&it.text("/kind")))
            .map(|it| it.text("/outcome").into())
            .collect()
    };
    let is_refused = |case: &Case| outcomes(case, &[]).contains(&"failed".into());
    // Sooner or later every Pod is replaced.
    for case in cases
        .iter()
        .filter(|case| outcomes(case, &["Deployment", "StatefulSet"]).iter().all(|it| it == "unchanged"))
    {
        bed.kubectl(&format!(
            "--namespace {} delete pods --field-selector=status.phase=Running --wait=false",
            case.name
        ));
    }
    let started = Instant::now();
    let truths = loop {
        let listed = bed
            .kubectl("get deployments,statefulsets,pods,services,endpointslices,ingresses,events -A -o json");
        let listed: Value = serde_json::from_str(&listed).unwrap();
        let truth = |case| {
            if is_refused(case) { Some("is refused") } else { observe(bed, case, listed.list("/items")) }
        };
        let truths: Vec<_> = cases.iter().map(truth).collect();
        let is_open = |(case, truth): &(&Case, &Option<&str>)| {
            truth.is_none_or(|it| (it == WORKS) != case.rule.is_none())
        };
        let open: Vec<_> =
            cases.iter().zip(&truths).filter(is_open).map(|(case, truth)| (&case.name, truth)).collect();
        if open.is_empty() {
            break truths;
        }
        assert!(started.elapsed() < Duration::from_secs(600), "not as the suite says: {open:?}");
        std::thread::sleep(Duration::from_secs(2));
    };
    for case in cases {
        bed.kubectl(&format!("delete namespace {} --wait=false", case.name));
    }

    let rows = cases
        .iter()
        .zip(truths)
        .zip(dry_runs)
        .map(|((case, truth), passes)| row(case, truth.unwrap(), passes));
    rows.collect()
}

fn dry_run(bed: &Bed, file: &str) -> bool {
    let arguments = ["apply", "--server-side", "--field-manager=lockgate", "--dry-run=server", "-f", file];
    Ran::of(bed.program("kubectl").env("KUBECONFIG", &bed.kubeconfig).args(arguments)).code == 0
}

/// `None` while it is on its way.
fn observe(bed: &Bed, case: &Case, everything: &[Value]) -> Option<&'static str> {
    let all = |kind| everything.iter().filter(move |it| it.kind() == kind && it.namespace() == case.name);
    let ready =
        all("Pod").filter(|pod| pod.condition("Ready", "True").is_some() && !pod.is_being_deleted()).count();
    let workloads = || all("Deployment").chain(all("StatefulSet"));
    let is_rolled_out = |it: &Value| {
        it["status"]["observedGeneration"] == it["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"]
                .iter()
                .all(|count| it["status"][count] == it["spec"]["replicas"])
    };
    if !workloads().all(is_rolled_out)
        || ready as i64 != workloads().map(|it| it.number("/spec/replicas")).sum::<i64>()
    {
        // In its first moment, a namespace has no ServiceAccount and a quota no count.
        let events =
            || all("Event").filter(|event| !lockgate_cluster::health::is_passing(event.text("/message")));
        return SYMPTOMS
            .iter()
            .find(|(reason, _)| events().any(|it| it["reason"] == *reason))
            .map(|(_, it)| *it);
    }
    let answers = |slice: &Value| {
        let address: IpAddr = slice.text("/endpoints/0/addresses/0").parse().ok()?;
        let port = slice.pointer("/ports/0/port")?.as_u64()? as u16;
        TcpStream::connect_timeout(&(address, port).into(), Duration::from_secs(5)).ok()
    };
    let offers = |port: &Value| all("Service").any(|it| it["spec"]["ports"][0]["port"] == *port);
    let is_routed =
        all("Ingress").all(|it| offers(&it["spec"]["defaultBackend"]["service"]["port"]["number"]));
    if !is_routed || !all("EndpointSlice").any(|slice| answers(slice).is_some()) {
        return Some("requests get no answer");
    }
    if !bed.read(&case.file()).contains("CustomResourceDefinition") {
        return Some(WORKS);
    }
    let mut coupons: Value =
        serde_json::from_str(&bed.kubectl(&format!("get coupons.{}.example.com -A -o json", case.name)))
            .unwrap();
    let mut twin = coupons["items"][0].take();
    twin["metadata"] = serde_json::json!({"name": "twin"});
    bed.write("../twin.json", twin.to_string());
    Some(if dry_run(bed, "../twin.json") { WORKS } else { "live objects are invalid" })
}

fn row(case: &Case, truth: &str, dry_run_passes: bool) -> String {
    let dry_run = match (dry_run_passes, case.rule.is_none()) {
        (true, true) => "passes",
        (true, false) => "**misses it**",
        (false, true) => "**false alarm**",
        (false, false) => "catches it",
    };
    let rehearsal = match &case.rule {
        Some(_) if case.needs_pods => "says that it needs Pods".to_owned(),
        Some(rule) => format!("`{rule}`"),
        None => "passes".to_owned(),
    };
    let link =
        |report: &String| format!(" ([report](https://github.com/{}))", report.replace('#', "/issues/"));
    format!(
        "| {}{} | {truth} | {dry_run} | {rehearsal} |\n",
        case.change,
        case.report.iter().map(link).collect::<String>()
    )
}
