//! What Compose services may do to their host.

mod memory;
#[cfg(test)]
mod tests;

use lockgate_findings::{About, Hit, Rule, Severity};
use lockgate_yaml::{Entry, Node};

use super::config::yaml_faults;
use super::image::{Image, expand};
use super::{is_incidental, is_within, listed, words};
use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::path::{FilePath, Kinds};
use crate::repo::Repo;

pub static COMPOSE_LINT: Gate = Gate {
    about: About {
        id: "compose_lint",
        title: "Compose files",
        description: "Reports services that are privileged, share the host's network, mount the Docker socket or \
            have no memory limit. It reads any YAML file that is named or laid out as a Compose file, and follows \
            merge keys, `extends` and override files. Findings in development and example stacks are info.",
        severity: Severity::Warning,
        tags: &["containers", "security", "build"],
        rules: &[
            &YAML_INVALID,
            &PRIVILEGED,
            &HOST_NETWORK,
            &SOCKET,
            &SOCKET_BY_DESIGN,
            &memory::NO_LIMIT,
            &NO_FILE,
        ],
    },
    options: &["suggest_when_missing", "additional_orchestrator_images"],
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(|path| matches!(path.extension(), "yml" | "yaml"), check).remembering()),
    whole_repo: Some(check_together),
    ..Gate::BLANK
};

static YAML_INVALID: Rule = Rule {
    id: "yaml_invalid",
    severity: Severity::Warning,
    title: "Compose file does not parse",
    advice: "Correct the YAML at the place shown, then confirm with `docker compose config`.",
};
static PRIVILEGED: Rule = Rule {
    id: "privileged_true",
    severity: Severity::Warning,
    title: "Service is privileged",
    advice: "Remove `privileged`, and grant only what the service needs with `cap_add` and `devices`.",
};
static HOST_NETWORK: Rule = Rule {
    id: "network_mode_host",
    severity: Severity::Warning,
    title: "Service shares the host's network",
    advice: "Remove `network_mode: host`, and publish the ports that are needed under `ports`.",
};
static SOCKET: Rule = Rule {
    id: "docker_socket_mount",
    severity: Severity::Warning,
    title: "Service mounts the Docker socket",
    advice: "Remove the mount, or put a proxy that allows only the needed calls in between. `:ro` does not limit a socket.",
};
static SOCKET_BY_DESIGN: Rule = Rule {
    id: "docker_socket_mount_orchestrator",
    severity: Severity::Info,
    title: "Container manager mounts the Docker socket",
    advice: "This image works through the socket. A proxy that allows only the needed calls limits the harm it can do.",
};
static NO_FILE: Rule = Rule {
    id: "no_compose_file",
    severity: Severity::Info,
    title: "No Compose file",
    advice: "Add a compose.yaml if the project runs as several containers. Reported only with `suggest_when_missing`.",
};

/// Images whose job is to watch or manage other containers.
const ORCHESTRATORS: &str = "traefik nginx-proxy docker-gen acme-companion letsencrypt-nginx-proxy-companion \
    caddy-docker-proxy docker-socket-proxy socket-proxy portainer portainer-ce portainer-ee portainer/agent dockge \
    watchtower ouroboros diun autoheal ofelia dozzle logspout cadvisor glances netdata promtail grafana/alloy \
    grafana/agent datadog/agent datadoghq/agent telegraf filebeat metricbeat timberio/vector gitlab-runner act_runner \
    drone-runner-docker woodpecker-agent localstack ryuk docker-volume-backup";
/// Images that cannot do their job without the host's devices or network.
const HOST_AGENTS: &str = "docker dind buildkit k3s cadvisor node-exporter netdata glances home-assistant homebridge \
    esphome frigate tailscale wireguard pihole plex pms-docker coturn";

fn is_named_compose(path: &FilePath) -> bool {
    words(path.name()).any(|word| word == "compose") && !path.folders().any(|it| listed(".github tasks", it))
}

fn check(file: &File, options: &Options, report: &mut Report) {
    let is_named = is_named_compose(file.path);
    let has_services = || {
        let mut places = memchr::memmem::find_iter(file.text.as_bytes(), "services:");
        places.any(|at| at == 0 || file.text.as_bytes()[at - 1] == b'\n')
    };
    if !(is_named || has_services()) || !is_within(1, file, report) {
        return;
    }
    let mut hits = Vec::new();
    if is_named {
        match yaml_faults(file, &YAML_INVALID, &YAML_INVALID) {
            Ok(faults) => hits = faults,
            Err(reason) => return report.skip(reason),
        }
    }
    let documents = lockgate_yaml::parse(file.text).unwrap_or_default();
    let is_stray =
        |root: &&Node| !root.is_mapping() && !root.is_null() && !root.items().iter().any(Node::is_mapping);
    if let Some(root) = documents.iter().find(is_stray).filter(|_| is_named) {
        hits.push(
            Hit::new(&YAML_INVALID, "root", "the top level is not a mapping").at(file.site(root.span())),
        );
    }
    let services: Vec<&Entry> = documents.iter().flat_map(|root| services(root, is_named)).collect();
    let is_incidental = is_incidental(file.path);
    for service in &services {
        hits.extend(host_access(file, service, options).map(|hit| hit.info_if(is_incidental)));
    }
    hits.into_iter().for_each(|hit| report.push(hit));
    if is_named || !services.is_empty() {
        report.remember(
            &services.iter().map(|service| memory::Service::new(file, service)).collect::<Vec<_>>(),
        );
    }
}

fn services<'n, 't>(root: &'n Node<'t>, is_named: bool) -> &'n [Entry<'t>] {
    let is_service =
        |entry: &Entry| ["image", "build", "extends"].iter().any(|key| entry.value.get(key).is_some());
    let is_section = |entry: &Entry| {
        entry.name().starts_with("x-")
            || listed("version name include services networks volumes secrets configs models", entry.name())
    };
    match root.get("services") {
        Some(services) if is_named || root.entries().iter().all(is_section) => services.entries(),
        // The first version of the format had its services at the top.
        None if is_named && root.entries().iter().all(is_service) => root.entries(),
        _ => &[],
    }
}

/// A scalar as it reads when no variable is set.
fn default_of(node: &Node) -> String {
    expand(node.text().unwrap_or_default(), &|_| None)
}

fn host_access(file: &File, service: &Entry, options: &Options) -> impl Iterator<Item = Hit> {
    let (name, settings) = (service.name(), &service.value);
    let reference = settings.get("image").map(default_of).unwrap_or_default().to_ascii_lowercase();
    let image = Image::parse(&reference);
    let is_one_of = |images: &str| images.split_ascii_whitespace().any(|known| image.is(known));
    let setting = |key: &str, values: &str, rule: &'static Rule, effect: &str| {
        let entry = settings.entry(key).filter(|entry| listed(values, &default_of(&entry.value)))?;
        let site = file.site_within(entry.key.offset()..entry.value.span().end, &[service.key.offset()]);
        Some(
            Hit::new(rule, name, format!("service `{name}` {effect}"))
                .at(site)
                .info_if(is_one_of(HOST_AGENTS)),
        )
    };
    let socket = settings.entry("volumes").and_then(|volumes| {
        let mount = volumes.value.items().iter().find(|mount| is_socket(mount))?;
        let source = mount.get("source").unwrap_or(mount);
        let mut site =
            file.site_within(source.span(), &[service.key.offset(), volumes.key.offset(), mount.offset()]);
        let is_added = |added: &String| image.is(Image::parse(&added.to_ascii_lowercase()).name);
        let by_design =
            is_one_of(ORCHESTRATORS) || options.additional_orchestrator_images.iter().any(is_added);
        // A directive for the general rule covers the milder one too.
        for directive in site.directives.iter_mut().filter(|it| it.names.iter().any(|name| name == SOCKET.id))
        {
            directive.names.push(SOCKET_BY_DESIGN.id.to_owned());
        }
        let message = format!("service `{name}` mounts the Docker socket, which is root on the host");
        Some(Hit::new(if by_design { &SOCKET_BY_DESIGN } else { &SOCKET }, name, message).at(site))
    });
    let privileged =
        setting("privileged", "true yes on y", &PRIVILEGED, "has every capability and device of the host");
    let network = setting("network_mode", "host", &HOST_NETWORK, "can reach and open every port of the host");
    [privileged, network, socket].into_iter().flatten()
}

fn is_socket(mount: &Node) -> bool {
    let written = default_of(mount.get("source").unwrap_or(mount));
    let mut parts = written.split(':');
    let source = parts.next().unwrap_or_default();
    // A variable without a default, mounted where clients look for the socket, is the socket.
    let path =
        if source.ends_with(super::image::UNKNOWN) { parts.next().unwrap_or_default() } else { source };
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    listed("docker.sock docker.sock.raw docker_engine podman.sock", name)
        || listed("/var/run /run", source.trim_end_matches('/'))
}

fn check_together(repo: &Repo, report: &mut Report) {
    let files: Vec<(&str, Vec<memory::Service>)> = repo.facts().collect();
    if files.is_empty() && repo.options.suggest_when_missing {
        report.push(Hit::new(&NO_FILE, "", "the project has no Compose file"));
    }
    memory::check(&files, report);
}
