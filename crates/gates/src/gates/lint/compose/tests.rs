use crate::testing::{brief, check};

fn finds(text: &str) -> Vec<String> {
    brief("compose_lint", "compose.yaml", text)
}

/// What is found in one service, whose settings start on line 4.
fn in_service(settings: &str) -> Vec<String> {
    finds(&format!("services:\n  a:\n    mem_limit: 1g\n    {}\n", settings.replace('\n', "\n    ")))
}

#[test]
fn any_name_or_the_layout_makes_a_compose_file() {
    let text = "services:\n  a:\n    privileged: true\n";
    for path in [
        "compose.prod.yaml",
        "docker-compose.override.yml",
        "a/Docker-Compose-eu.YML",
        "db.compose.yml",
        "stack.yml",
    ] {
        assert_eq!(brief("compose_lint", path, text), ["3 warning privileged_true"], "{path}");
    }
    assert_eq!(brief("compose_lint", "compose.dev.yml", text), ["3 info privileged_true"]);
    assert_eq!(brief("compose_lint", "pipeline.yml", &format!("steps: []\n{text}")), [""; 0]);
    assert_eq!(finds("a:\n  build: .\n  privileged: true\n"), ["3 warning privileged_true"]);
}

#[test]
fn settings_in_every_spelling() {
    for value in ["true", "'true'", "yes", "${P:-true}"] {
        assert_eq!(in_service(&format!("privileged: {value}")), ["4 warning privileged_true"], "{value}");
    }
    assert_eq!(in_service("network_mode: \"host\""), ["4 warning network_mode_host"]);
    assert_eq!(
        in_service("privileged: false\nnetwork_mode: ${MODE}\nenvironment: {privileged: true}"),
        [""; 0]
    );
}

#[test]
fn merged_settings_count_unless_overridden() {
    let base = "x-b: &b\n  privileged: true\n  mem_limit: 1g\nservices:\n  a:\n    <<: *b\n    image: x:1\n";
    assert_eq!(finds(base), ["2 warning privileged_true"]);
    assert_eq!(finds(&format!("{base}    privileged: false\n")), [""; 0]);
}

#[test]
fn the_socket_in_every_spelling() {
    for mount in [
        "/var/run/docker.sock:/var/run/docker.sock:ro",
        "/run/docker.sock:/s",
        "${SOCKET:-/var/run/docker.sock}:/s",
        "$SOCKET:/var/run/docker.sock",
        "/var/run/:/host",
        "{type: bind, source: /run/docker.sock, target: /s}",
    ] {
        assert_eq!(in_service(&format!("volumes:\n- {mount}")), ["5 warning docker_socket_mount"], "{mount}");
    }
    assert_eq!(in_service("volumes: [./docker.sock.md:/a, 'proxy:/var/run/docker.sock']"), [""; 0]);
}

#[test]
fn only_container_managers_need_the_socket() {
    let with_image = |image: &str| format!("image: {image}\nvolumes: [/run/docker.sock:/s]");
    assert_eq!(in_service(&with_image("nginx:1")), ["5 warning docker_socket_mount"]);
    assert_eq!(
        in_service(&with_image("hub.example:5000/traefik:3")),
        ["5 info docker_socket_mount_orchestrator"]
    );
    let directive = "# l0git: ignore docker_socket_mount reason: it routes\n";
    assert_eq!(in_service(&with_image(&format!("traefik\n{}", directive.trim()))), [""; 0]);
    let config = r#"{"gate_options": {"compose_lint": {"additional_orchestrator_images": ["corp/boss"]}}}"#;
    let file = "services: {a: {image: 'corp/boss:2', volumes: ['/run/docker.sock:/s']}}";
    let found = check("compose_lint", &[(".l0git.json", config), ("compose.yml", file)]);
    assert!(found.contains("info[docker_socket_mount_orchestrator]"), "{found}");
}

#[test]
fn a_directive_covers_one_service() {
    let text = "services:\n  # lockgate: ignore * reason: needs it\n  a:\n    privileged: true\n  b:\n    privileged: true\n";
    assert_eq!(finds(text), ["6 warning privileged_true"]);
}

#[test]
fn a_memory_limit_may_come_from_another_file() {
    let main = "services:\n  a: {image: x, extends: {file: lib/base.yml, service: base}}\n  b: {image: x}\n  \
        c: {image: x, extends: a}\n  d: {image: x, extends: d}\n";
    let files = [
        ("compose.yaml", main),
        ("lib/base.yml", "services:\n  base: {deploy: {resources: {limits: {memory: 1g}}}}\n"),
        ("compose.override.yaml", "services:\n  b: {mem_limit: 1g}\n  d: {ports: ['80']}\n"),
    ];
    let expected = "compose.yaml:5:3: info[missing_memory_limit]: service `d` has no memory limit\n";
    assert_eq!(check("compose_lint", &files), expected);
}

#[test]
fn broken_files_but_not_templates() {
    assert_eq!(finds("services:\n  a: [\n"), ["2 warning yaml_invalid"]);
    assert_eq!(finds("services:\n  a: {}\n  a: {}\n"), ["3 warning yaml_invalid"]);
    assert_eq!(finds("just text\n"), ["1 warning yaml_invalid"]);
    assert_eq!(finds("services:\n{% for s in all %}\n  a: {}\n{% endfor %}\n"), [""; 0]);
    assert_eq!(finds("- name: an Ansible task\n"), [""; 0]);
    assert_eq!(in_service("ports: !reset []"), [""; 0]);
}

#[test]
fn suggests_one_only_when_asked() {
    let config = (".lockgate.json", r#"{"gate_options": {"compose_lint": {"suggest_when_missing": true}}}"#);
    assert!(check("compose_lint", &[config]).contains("info[no_compose_file]"));
    assert_eq!(check("compose_lint", &[config, ("compose.yml", "name: a\n")]), "");
}
