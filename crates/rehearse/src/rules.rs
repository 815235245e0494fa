//! The `rehearsal` gate.

use lockgate_findings::{About, Rule, Severity};

macro_rules! gate {
    ($($name:ident = $id:literal, $title:literal, $advice:literal;)+) => {
        $(pub(crate) static $name: Rule = Rule { id: $id, severity: Severity::Error, title: $title, advice: $advice };)+

        pub static GATE: About = About {
            id: "rehearsal",
            title: "Rehearsal",
            description: "Deploys the build on a copy of the live environment, and reports what is refused, \
                          what cannot roll out and which live objects break.",
            severity: Severity::Error,
            tags: &["kubernetes", "rehearsal"],
            rules: &[$(&$name),+],
        };
    };
}

gate! {
    REFUSED = "refused", "The API server refuses it",
        "Mend the field that the message names.";
    CONFLICT = "field_conflict", "Another manager owns the field",
        "Leave the field out of the manifest, or give it the live value. The owner can take it with `deploy --force`.";
    IMMUTABLE = "immutable_field", "The field cannot be changed",
        "Undo the change, or give the object a new name. The owner can replace it with `deploy --force-recreate`.";
    POD_SECURITY = "pod_security", "Pod Security refuses the Pods",
        "Give the Pod the `securityContext` that the message asks for, and drop what it forbids. Loosen the namespace's level only if its owner agrees.";
    QUOTA = "quota", "The quota has no room for it",
        "Lower the requests, limits or replicas, state those that the quota counts, or raise the quota. A rollout needs room for one more Pod, unless `maxUnavailable` comes to 1 or more.";
    LIMIT_RANGE = "limit_range", "A LimitRange refuses it",
        "Set requests and limits within the namespace's LimitRange. A request above its default limit needs a limit of its own.";
    POLICY = "admission_policy", "An admission policy denies it",
        "Meet the policy that the message names.";
    ACCOUNT = "missing_service_account", "The ServiceAccount does not exist",
        "Add the ServiceAccount to the build, in the Pod's namespace, or correct `serviceAccountName`.";
    CLASS = "missing_class", "The class does not exist",
        "Name a class that the cluster has, or add this one to the build.";
    MISSING = "missing_object", "An object that it needs does not exist",
        "Correct the name, or add the object to the build, in the same namespace.";
    KEY = "missing_key", "The ConfigMap or Secret lacks the key",
        "Keep the key until nothing uses it, correct the reference, or mark it `optional: true`.";
    NO_PODS = "service_without_pods", "The Service has no Pods",
        "Make the Service's selector and the labels of the Pod template agree.";
    PORT = "missing_port", "A port that is in use is not there",
        "Keep the port's name and number, or change everything that uses it in the same deploy.";
    REJECTS_LIVE = "rejects_live_object", "A live object breaks the new rules",
        "Mend the live object first, or loosen the schema or policy: give a new field a default, and keep an old one.";
    CRASH_LOOP = "crash_loop", "A container keeps ending",
        "Read the container's last lines in the rehearsal's `logs`, and mend its command, image or configuration.";
    NOT_READY = "not_ready", "It does not become ready",
        "Mend the probe, image or constraint that the message names. The rehearsal's `logs` has what the containers printed.";
    COMMAND = "command_failed", "The test command failed",
        "Read the command's output. With `--keep`, the copy stays up for a closer look.";
}
