//! The Pod Security Standards, as the API server's admission plugin decides them in each release.

use lockgate_findings::{Rule, Severity};
use lockgate_yaml::Node;

use crate::Version;
use crate::build::Build;
use crate::fields::Fields;
use crate::flaw::{Flaws, rules};
use crate::object::{Object, Pod, named};

rules! {
    APP_ARMOR = "pss_baseline_app_armor", Error, "AppArmor is turned off",
        "Use the `RuntimeDefault` or a `Localhost` profile, or set none.";
    CAPABILITIES = "pss_baseline_capabilities", Error, "Capability beyond the default set",
        "Remove the capability from `securityContext.capabilities.add`.";
    HOST_NAMESPACES = "pss_baseline_host_namespaces", Error, "Pod shares a namespace of the host",
        "Remove `hostNetwork`, `hostPID` and `hostIPC`. Reach the Pod through a Service.";
    HOST_PATH = "pss_baseline_host_path_volumes", Error, "Volume from the host's file system",
        "Use an `emptyDir`, a ConfigMap or a PersistentVolumeClaim in place of `hostPath`.";
    HOST_PORTS = "pss_baseline_host_ports", Error, "Port bound on the host",
        "Remove `hostPort` and `hostNetwork`, and reach the Pod through a Service.";
    HOST_PROBES = "pss_baseline_host_probes", Error, "Probe or hook aimed at another host",
        "Remove `host`, so that the kubelet calls the Pod itself.";
    PRIVILEGED = "pss_baseline_privileged", Error, "Privileged container",
        "Remove `privileged: true`. It gives the container all of the host's devices and capabilities.";
    PROC_MOUNT = "pss_baseline_proc_mount", Error, "/proc is unmasked",
        "Remove `procMount`, or set it to `Default`.";
    SE_LINUX = "pss_baseline_se_linux", Error, "Custom SELinux user, role or type",
        "Remove `user` and `role` from `seLinuxOptions`, and use a container type such as `container_t`.";
    SECCOMP = "pss_baseline_seccomp", Error, "Seccomp is turned off",
        "Set `seccompProfile.type` to `RuntimeDefault` or `Localhost`.";
    SYSCTLS = "pss_baseline_sysctls", Error, "Unsafe sysctl",
        "Remove the sysctl. Only those that are isolated from other Pods on the node are allowed.";
    HOST_PROCESS = "pss_baseline_host_process", Error, "Windows HostProcess container",
        "Remove `windowsOptions.hostProcess: true`.";
    ESCALATION = "pss_restricted_allow_privilege_escalation", Info, "Privilege escalation is not turned off",
        "Set `securityContext.allowPrivilegeEscalation: false` on the container.";
    DROP_ALL = "pss_restricted_capabilities", Info, "Capabilities are not dropped",
        "Set `securityContext.capabilities.drop: [ALL]` on the container, and add at most `NET_BIND_SERVICE`.";
    MASKED_PROC = "pss_restricted_proc_mount", Info, "/proc is unmasked in a user namespace",
        "Remove `procMount`, or set it to `Default`.";
    VOLUME_TYPES = "pss_restricted_volumes", Info, "Volume type outside the restricted set",
        "Mount the storage through a PersistentVolumeClaim or a CSI volume.";
    NON_ROOT = "pss_restricted_run_as_non_root", Info, "runAsNonRoot is not true",
        "Set `securityContext.runAsNonRoot: true` on the Pod, and let no container set it to false.";
    ROOT_USER = "pss_restricted_run_as_user", Info, "Runs as user 0",
        "Set `securityContext.runAsUser` to an id other than 0.";
    SECCOMP_SET = "pss_restricted_seccomp", Info, "No seccomp profile",
        "Set `securityContext.seccompProfile.type: RuntimeDefault` on the Pod.";
}

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor release that first allowed it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

const SE_LINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

const SECCOMP_TYPE: &str = "securityContext.seccompProfile.type";
const RUN_AS_NON_ROOT: &str = "securityContext.runAsNonRoot";

pub(super) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for (object, pod) in build.workloads() {
        let (enforced, pinned) = policy(build, object.namespace);
        let version = pinned.map_or(build.version(), |pinned| pinned.min(build.version()));
        let mut admission = Admission { object, pod, minor: version.0, enforced, flaws };
        admission.host_access();
        admission.confinement();
        admission.restricted();
    }
}

/// The level that the namespace enforces, and the release that it pins the level to.
fn policy<'a>(build: &Build<'a>, namespace: &'a str) -> (&'a str, Option<Version>) {
    let name = if namespace.is_empty() { "default" } else { namespace };
    let label = |key: &str| {
        build.find("Namespace", name, "").find_map(|it| it.node.field("metadata.labels")?.get(key)?.text())
    };
    let pinned = label("pod-security.kubernetes.io/enforce-version").and_then(|text| text.parse().ok());
    (label("pod-security.kubernetes.io/enforce").unwrap_or_default(), pinned)
}

struct Admission<'r, 'a> {
    object: &'r Object<'a>,
    pod: Pod<'a>,
    minor: u32,
    enforced: &'a str,
    flaws: &'r mut Flaws<'a>,
}

impl<'a> Admission<'_, 'a> {
    fn deny(&mut self, rule: &'static Rule, node: &'a Node<'a>, below: &'a str, mut message: String) {
        let severity = match (rule.severity, self.enforced) {
            (Severity::Info, "restricted") | (Severity::Error, "baseline" | "restricted") => {
                message += &format!("; its namespace enforces `{}` and will refuse the Pod", self.enforced);
                Severity::Error
            }
            // The owner has set this namespace aside for such Pods.
            (Severity::Error, "privileged") => Severity::Warning,
            (severity, _) => severity,
        };
        self.flaws.add(rule, self.object, node, below, message).graded(severity);
    }

    fn allows(&self, allowed: &[(&str, u32)], value: &str) -> bool {
        allowed.iter().any(|&(name, since)| name == value && self.minor >= since)
    }

    /// Root in a user namespace is not root on the node.
    fn is_remapped(&self) -> bool {
        self.minor >= 35 && self.pod.spec.switch("hostUsers") == Some(false)
    }

    fn host_access(&mut self) {
        let spec = self.pod.spec;
        for field in ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| spec.is_on(field)) {
            self.deny(&HOST_NAMESPACES, spec, field, format!("the Pod sets {field}: true"));
        }
        for volume in spec.list("volumes").iter().filter(|volume| volume.has("hostPath")) {
            self.deny(
                &HOST_PATH,
                volume,
                "hostPath",
                format!("volume `{}` is a hostPath", volume.word("name")),
            );
        }
        for container in self.pod.containers() {
            let who = named(container);
            if container.is_on("securityContext.privileged") {
                self.deny(
                    &PRIVILEGED,
                    container,
                    "securityContext.privileged",
                    format!("{who} is privileged"),
                );
            }
            for port in container.list("ports") {
                if let Some(number) = port.number("hostPort").filter(|number| *number != 0) {
                    self.deny(&HOST_PORTS, port, "hostPort", format!("{who} binds hostPort {number}"));
                } else if let Some(number) =
                    port.number("containerPort").filter(|_| spec.is_on("hostNetwork"))
                {
                    // The API server fills in `hostPort` before admission sees the Pod.
                    let message =
                        format!("{who} binds hostPort {number}, as every port does under hostNetwork");
                    self.deny(&HOST_PORTS, port, "containerPort", message);
                }
            }
            for name in HANDLERS {
                let Some(handler) = container.field(name).filter(|_| self.minor >= 34) else { continue };
                for host in ["httpGet.host", "tcpSocket.host"] {
                    if !handler.word(host).is_empty() {
                        self.deny(&HOST_PROBES, handler, host, format!("{who} sets {name}.{host}"));
                    }
                }
            }
        }
    }

    fn confinement(&mut self) {
        for (owner, who) in self.pod.secured() {
            let app_armor = "securityContext.appArmorProfile.type";
            if is_unconfined(owner, app_armor) {
                self.deny(&APP_ARMOR, owner, app_armor, format!("{who} runs without an AppArmor profile"));
            }
            if self.minor >= 19 && is_unconfined(owner, SECCOMP_TYPE) {
                self.deny(&SECCOMP, owner, SECCOMP_TYPE, format!("{who} turns seccomp off"));
            }
            let host_process = "securityContext.windowsOptions.hostProcess";
            if owner.is_on(host_process) {
                self.deny(&HOST_PROCESS, owner, host_process, format!("{who} sets hostProcess: true"));
            }
            let Some(options) = owner.field("securityContext.seLinuxOptions") else { continue };
            for field in ["user", "role", "type"] {
                let value = options.word(field);
                if !(value.is_empty() || field == "type" && self.allows(&SE_LINUX_TYPES, value)) {
                    self.deny(
                        &SE_LINUX,
                        options,
                        field,
                        format!("{who} sets seLinuxOptions.{field} `{value}`"),
                    );
                }
            }
        }
        for container in self.pod.containers() {
            let who = named(container);
            for added in container.list("securityContext.capabilities.add") {
                if !DEFAULT_CAPABILITIES.contains(&added.word("")) {
                    self.deny(&CAPABILITIES, added, "", format!("{who} adds capability {}", added.word("")));
                }
            }
            let proc_mount = "securityContext.procMount";
            if container.has(proc_mount) && container.word(proc_mount) != "Default" {
                let rule = if self.is_remapped() { &MASKED_PROC } else { &PROC_MOUNT };
                self.deny(rule, container, proc_mount, format!("{who} unmasks /proc with procMount"));
            }
        }
        for sysctl in self.pod.spec.list("securityContext.sysctls") {
            if !self.allows(&SAFE_SYSCTLS, sysctl.word("name")) {
                self.deny(&SYSCTLS, sysctl, "name", format!("the Pod sets sysctl `{}`", sysctl.word("name")));
            }
        }
        self.annotations();
    }

    /// Profiles were annotations before they were fields.
    fn annotations(&mut self) {
        for annotation in self.pod.template.field("metadata.annotations").map_or(&[][..], Node::entries) {
            let (key, profile) = (annotation.name(), annotation.value.word(""));
            if profile == "runtime/default" || profile.starts_with("localhost/") {
                continue;
            }
            let is_seccomp = key == "seccomp.security.alpha.kubernetes.io/pod"
                || key
                    .strip_prefix("container.seccomp.security.alpha.kubernetes.io/")
                    .is_some_and(|name| self.pod.containers().any(|it| it.word("name") == name));
            if key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !profile.is_empty() {
                self.deny(
                    &APP_ARMOR,
                    &annotation.value,
                    "",
                    format!("annotation `{key}` turns AppArmor off"),
                );
            } else if is_seccomp && self.minor < 19 && profile != "docker/default" {
                self.deny(&SECCOMP, &annotation.value, "", format!("annotation `{key}` turns seccomp off"));
            }
        }
    }

    fn restricted(&mut self) {
        for volume in self.pod.spec.list("volumes") {
            // A volume without a source becomes an emptyDir.
            let source = volume.entries().iter().find(|it| it.name() != "name" && !it.value.is_null());
            if let Some(source) = source.filter(|_| !RESTRICTED_VOLUMES.iter().any(|kind| volume.has(kind))) {
                let message = format!("volume `{}` is of type {}", volume.word("name"), source.name());
                self.deny(&VOLUME_TYPES, &source.value, "", message);
            }
        }
        if !self.is_remapped() {
            self.users();
        }
        if self.minor < 25 || !self.pod.is_windows() {
            self.linux_hardening();
        }
    }

    fn users(&mut self) {
        let spec = self.pod.spec;
        for (owner, who) in self.pod.secured() {
            let inherits_nothing = !std::ptr::eq(owner, spec) && !spec.has(RUN_AS_NON_ROOT);
            match owner.switch(RUN_AS_NON_ROOT) {
                Some(false) => {
                    self.deny(&NON_ROOT, owner, RUN_AS_NON_ROOT, format!("{who} sets runAsNonRoot: false"))
                }
                None if inherits_nothing => {
                    self.deny(
                        &NON_ROOT,
                        owner,
                        RUN_AS_NON_ROOT,
                        format!("{who} does not set runAsNonRoot: true"),
                    );
                }
                _ => {}
            }
            if self.minor >= 23 && owner.number("securityContext.runAsUser") == Some(0) {
                self.deny(&ROOT_USER, owner, "securityContext.runAsUser", format!("{who} sets runAsUser: 0"));
            }
        }
    }

    fn linux_hardening(&mut self) {
        for (owner, who) in self.pod.secured() {
            if self.minor >= 19 && is_unconfined(owner, SECCOMP_TYPE) {
                self.deny(
                    &SECCOMP_SET,
                    owner,
                    SECCOMP_TYPE,
                    format!("{who} has no confining seccompProfile"),
                );
            }
        }
        for container in self.pod.containers() {
            let who = named(container);
            let escalation = "securityContext.allowPrivilegeEscalation";
            if self.minor >= 8 && container.switch(escalation) != Some(false) {
                let message = format!("{who} does not set allowPrivilegeEscalation: false");
                self.deny(&ESCALATION, container, escalation, message);
            }
            if self.minor >= 19 && !container.has(SECCOMP_TYPE) && !self.pod.spec.has(SECCOMP_TYPE) {
                self.deny(&SECCOMP_SET, container, SECCOMP_TYPE, format!("{who} has no seccompProfile"));
            }
            if self.minor < 22 {
                continue;
            }
            let drop = "securityContext.capabilities.drop";
            if !container.lists_any(drop, &["ALL"]) {
                self.deny(&DROP_ALL, container, drop, format!("{who} does not drop ALL capabilities"));
            }
            for added in container.list("securityContext.capabilities.add") {
                if added.word("") != "NET_BIND_SERVICE" {
                    self.deny(&DROP_ALL, added, "", format!("{who} adds capability {}", added.word("")));
                }
            }
        }
    }
}

fn is_unconfined(owner: &Node, profile_type: &str) -> bool {
    owner.has(profile_type) && !matches!(owner.word(profile_type), "RuntimeDefault" | "Localhost")
}
