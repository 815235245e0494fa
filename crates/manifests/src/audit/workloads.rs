//! kube-linter's default checks of workloads, less those that Pod Security already makes.

use lockgate_findings::Severity;
use lockgate_yaml::Node;

use crate::build::Build;
use crate::fields::{Fields, is_placeholder};
use crate::flaw::{Flaws, rules};
use crate::object::{Object, Pod, named};
use crate::selector::Selector;

rules! {
    DOCKER_SOCK = "docker_sock", Error, "The container runtime's socket is mounted",
        "Remove the volume. Whoever can write to this socket is root on the node.";
    HOST_MOUNTS = "sensitive_host_mounts", Error, "A system folder of the host is mounted",
        "Remove the volume, or mount only the file that is needed, read-only.";
    ESCALATION = "privilege_escalation_container", Warning, "Container may gain privileges",
        "Set `allowPrivilegeEscalation: false`, and do not add `SYS_ADMIN`.";
    ROOT = "run_as_non_root", Warning, "Container may run as root",
        "Set `runAsNonRoot: true` or a `runAsUser` other than 0 in the `securityContext`, and no `runAsGroup: 0`.";
    WRITABLE_ROOT = "no_read_only_root_fs", Warning, "Root file system is writable",
        "Set `securityContext.readOnlyRootFilesystem: true`, and mount an `emptyDir` where the program writes.";
    NET_RAW = "drop_net_raw_capability", Warning, "Container keeps NET_RAW",
        "List `ALL` or `NET_RAW` under `capabilities.drop`, and do not add it back.";
    LATEST = "latest_tag", Warning, "Image is not pinned",
        "Name a version tag or a digest, so that one commit always deploys the same code.";
    ENV_SECRET = "env_var_secret", Warning, "Secret written into an environment variable",
        "Move the value to a Secret and read it with `valueFrom.secretKeyRef`. Rotate it if it was committed.";
    DUPLICATE_ENV = "duplicate_env_var", Warning, "Environment variable is set twice",
        "Remove one of the two. The last wins, and server-side apply refuses the object.";
    CPU = "unset_cpu_requirements", Warning, "No CPU request",
        "Set `resources.requests.cpu`, so that the scheduler finds a node with room.";
    MEMORY = "unset_memory_requirements", Warning, "No memory limit",
        "Set `resources.limits.memory`, so that a leak cannot starve the node.";
    SSH = "ssh_port", Warning, "Container exposes the SSH port",
        "Remove the port and the SSH server. `kubectl exec` gives a shell.";
    SYSCTLS = "unsafe_sysctls", Info, "Pod tunes the kernel",
        "Remove the sysctl unless the program needs it.";
    OLD_ACCOUNT_FIELD = "deprecated_service_account_field", Warning, "`serviceAccount` is deprecated",
        "Use `serviceAccountName`, and remove `serviceAccount`.";
    ANTI_AFFINITY = "no_anti_affinity", Info, "Replicas may share one node",
        "Add `topologySpreadConstraints`, or a `podAntiAffinity` that selects the Pod's own labels.";
    JOB_TTL = "job_ttl_seconds_after_finished", Info, "Finished Jobs are not cleaned up as intended",
        "Set `ttlSecondsAfterFinished` on a Job. In a CronJob, use the history limits instead.";
}

const SYSTEM_FOLDERS: [&str; 8] = ["", "/boot", "/dev", "/etc", "/lib", "/proc", "/sys", "/usr"];
const RUNTIME_SOCKETS: [&str; 3] = ["docker.sock", "containerd.sock", "crio.sock"];
const TUNED_SYSCTLS: [&str; 5] = ["kernel.msg", "kernel.sem", "kernel.shm", "fs.mqueue.", "net."];

pub(super) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for (object, pod) in build.workloads() {
        pod_settings(object, pod, flaws);
        placement(object, pod, flaws);
        job_lifetime(object, flaws);
        for container in pod.containers() {
            if !pod.is_windows() {
                hardening(object, pod, container, flaws);
            }
            environment(object, container, flaws);
            image_and_ports(object, container, flaws);
        }
        // An ephemeral container may not have resources.
        for container in pod.spec.list("initContainers").iter().chain(pod.spec.list("containers")) {
            resources(object, pod, container, flaws);
        }
    }
}

fn pod_settings<'a>(object: &Object<'a>, pod: Pod<'a>, flaws: &mut Flaws<'a>) {
    for volume in pod.spec.list("volumes").iter().filter(|volume| volume.has("hostPath.path")) {
        let (name, path) = (volume.word("name"), volume.word("hostPath.path"));
        let rule = if RUNTIME_SOCKETS.iter().any(|socket| path.ends_with(socket)) {
            &DOCKER_SOCK
        } else if SYSTEM_FOLDERS.contains(&path.trim_end_matches('/')) {
            &HOST_MOUNTS
        } else {
            continue;
        };
        flaws.add(rule, object, volume, "hostPath.path", format!("volume `{name}` is the host's `{path}`"));
    }
    for sysctl in pod.spec.list("securityContext.sysctls") {
        let name = sysctl.word("name");
        if TUNED_SYSCTLS.iter().any(|prefix| name.starts_with(prefix)) {
            flaws.add(&SYSCTLS, object, sysctl, "name", format!("the Pod sets sysctl `{name}`"));
        }
    }
    let account = pod.spec.word("serviceAccount");
    if !account.is_empty() && account != pod.spec.word("serviceAccountName") {
        let message = "the Pod sets the deprecated `serviceAccount`, not `serviceAccountName`";
        flaws.add(&OLD_ACCOUNT_FIELD, object, pod.spec, "serviceAccount", message);
    }
}

fn placement<'a>(object: &Object<'a>, pod: Pod<'a>, flaws: &mut Flaws<'a>) {
    let Some(replicas) = object.node.number("spec.replicas").filter(|replicas| *replicas > 1) else { return };
    let selects_itself = |term: &'a Node<'a>| {
        term.field("labelSelector").is_some_and(|selector| Selector::of(selector).matches(pod.labels()))
    };
    let required = pod.spec.list("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    let preferred = pod.spec.list("affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution");
    let preferred = preferred.iter().filter_map(|weighted| weighted.field("podAffinityTerm"));
    if !required.iter().chain(preferred).chain(pod.spec.list("topologySpreadConstraints")).any(selects_itself)
    {
        let message = format!("its {replicas} replicas have no anti-affinity to keep them apart");
        flaws.add(&ANTI_AFFINITY, object, pod.spec, "affinity.podAntiAffinity", message);
    }
}

fn job_lifetime<'a>(object: &Object<'a>, flaws: &mut Flaws<'a>) {
    let (own, managed) = ("spec.ttlSecondsAfterFinished", "spec.jobTemplate.spec.ttlSecondsAfterFinished");
    if object.kind == "Job" && !object.node.has(own) {
        flaws.add(&JOB_TTL, object, object.node, own, "without ttlSecondsAfterFinished it stays for ever");
    } else if object.node.has(managed) {
        flaws.add(
            &JOB_TTL,
            object,
            object.node,
            managed,
            "ttlSecondsAfterFinished cuts its history limits short",
        );
    }
}

fn hardening<'a>(object: &Object<'a>, pod: Pod<'a>, container: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    let who = named(container);
    let decider = |path: &str| if !container.has(path) && pod.spec.has(path) { pod.spec } else { container };
    let (user, group, non_root) =
        ("securityContext.runAsUser", "securityContext.runAsGroup", "securityContext.runAsNonRoot");
    match decider(user).number(user) {
        Some(0) => _ = flaws.add(&ROOT, object, decider(user), user, format!("{who} runs as root")),
        None if !decider(user).has(user) && !decider(non_root).is_on(non_root) => {
            let message = format!("{who} runs as root unless its image names another user");
            flaws.add(&ROOT, object, decider(non_root), non_root, message);
        }
        _ => {}
    }
    if decider(group).number(group) == Some(0) {
        flaws.add(&ROOT, object, decider(group), group, format!("{who} runs in root's group"));
    }
    let read_only = "securityContext.readOnlyRootFilesystem";
    if !container.is_on(read_only) {
        flaws.add(
            &WRITABLE_ROOT,
            object,
            container,
            read_only,
            format!("{who} does not set readOnlyRootFilesystem: true"),
        );
    }
    let escalation = "securityContext.allowPrivilegeEscalation";
    if container.is_on(escalation) {
        flaws.add(
            &ESCALATION,
            object,
            container,
            escalation,
            format!("{who} sets allowPrivilegeEscalation: true"),
        );
    }
    let Some(capabilities) = container.field("securityContext.capabilities") else { return };
    for added in capabilities.list("add") {
        match added.word("") {
            "NET_RAW" => flaws.add(&NET_RAW, object, added, "", format!("{who} adds NET_RAW")),
            "SYS_ADMIN" => {
                flaws.add(&ESCALATION, object, added, "", format!("{who} can escalate with SYS_ADMIN"))
            }
            _ => continue,
        };
    }
    if !capabilities.lists_any("drop", &["ALL", "all", "NET_RAW"]) {
        flaws
            .add(&NET_RAW, object, capabilities, "drop", format!("{who} does not drop NET_RAW"))
            .graded(Severity::Info);
    }
}

fn environment<'a>(object: &Object<'a>, container: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    let who = named(container);
    let mut seen = foldhash::HashSet::default();
    for variable in container.list("env") {
        let name = variable.word("name");
        if !seen.insert(name) {
            flaws.add(&DUPLICATE_ENV, object, variable, "name", format!("{who} sets `{name}` twice"));
        }
        if variable.field("value").is_some_and(|value| holds_secret(name, value)) {
            flaws.add(
                &ENV_SECRET,
                object,
                variable,
                "value",
                format!("{who} has a literal value in `{name}`"),
            );
        }
    }
}

/// `DB_PASSWORD: hunter2` does. `SECRET_NAME: db` and `TOKEN_FILE: /run/token` only say where one is.
fn holds_secret(name: &str, value: &Node) -> bool {
    const SECRET: [&str; 7] = ["SECRET", "PASSWORD", "PASSWD", "TOKEN", "APIKEY", "API_KEY", "PRIVATE_KEY"];
    const ABOUT_ONE: [&str; 19] = [
        "NAME",
        "NAMES",
        "NAMESPACE",
        "FILE",
        "PATH",
        "DIR",
        "URL",
        "URI",
        "ENDPOINT",
        "REF",
        "ID",
        "ARN",
        "TYPE",
        "TTL",
        "LENGTH",
        "HEADER",
        "AUDIENCE",
        "BACKEND",
        "PROVIDER",
    ];
    let (name, text) = (name.to_ascii_uppercase().replace(['-', '.'], "_"), value.word(""));
    let is_setting = text.is_empty() || text.starts_with('/') || text.to_lowercase().parse::<bool>().is_ok();
    // A token is also a unit, as in `MAX_TOKENS`.
    SECRET.iter().any(|&word| if word == "TOKEN" { name.ends_with(word) } else { name.contains(word) })
        && !name.rsplit('_').next().is_some_and(|last| ABOUT_ONE.contains(&last))
        && !is_setting
        && !is_placeholder(value)
}

fn image_and_ports<'a>(object: &Object<'a>, container: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    let who = named(container);
    if let Some(image) =
        container.field("image").filter(|it| !is_placeholder(it) && !it.word("").contains('@'))
    {
        let reference = image.word("");
        let problem = match reference.rsplit('/').next().and_then(|last| last.split_once(':')) {
            Some((_, "latest")) => Some("uses the tag `latest`"),
            Some(_) => None,
            None => Some("has no tag, which means `latest`"),
        };
        if let Some(problem) = problem {
            flaws.add(&LATEST, object, image, "", format!("image `{reference}` of {who} {problem}"));
        }
    }
    for port in container.list("ports") {
        if port.number("containerPort") == Some(22) && matches!(port.word("protocol"), "" | "TCP") {
            flaws.add(&SSH, object, port, "containerPort", format!("{who} exposes port 22"));
        }
    }
}

fn resources<'a>(object: &Object<'a>, pod: Pod<'a>, container: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    let is_set = |path: &str| [container, pod.spec].iter().any(|owner| !matches!(owner.word(path), "" | "0"));
    // A request that is left out takes the limit's value.
    if !is_set("resources.requests.cpu") && !is_set("resources.limits.cpu") {
        flaws.add(
            &CPU,
            object,
            container,
            "resources.requests.cpu",
            format!("{} has no CPU request", named(container)),
        );
    }
    if !is_set("resources.limits.memory") {
        let message = format!("{} has no memory limit", named(container));
        flaws.add(&MEMORY, object, container, "resources.limits.memory", message);
    }
}
