//! The pieces that reports on replicas are made of.

use anstyle::Style;
use lockgate_findings::shell_word;
use lockgate_replica::api::{Link, Phase, Span, Time};
use lockgate_replica::client::{Replica, Summary};
use serde::Serialize;

use crate::commands::cluster::show::warning;
use crate::context::Context;
use crate::ui::{Render, Text, redact, style};

/// A `lockgate` command that reaches the same cluster and namespace as this one.
pub fn command(context: &Context, words: &str) -> String {
    let identity = &context.identity;
    let kubeconfig = identity.kubeconfig.as_ref().map(|path| path.display().to_string());
    let flags =
        [("-n", &identity.namespace), ("--context", &identity.context), ("--kubeconfig", &kubeconfig)];
    let given =
        flags.iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", shell_word(value.as_ref()?))));
    format!("lockgate {words}{}", String::from_iter(given))
}

/// A request that was made, and that the operator has yet to carry out.
#[derive(Serialize)]
pub struct Requested {
    #[serde(flatten)]
    pub link: Link,
    pub message: String,
    /// The command to type next, and what for.
    #[serde(skip)]
    pub next: (String, &'static str),
}

impl Render for Requested {
    fn text(&self, out: &mut Text) {
        out.line(&self.message).styled(style::DIM, format!("uid: {}", self.link.uid)).end_line();
        out.next(&self.next.0, self.next.1);
    }
}

impl Requested {
    pub fn deletion(context: &Context, noun: &str, link: Link) -> Self {
        Self {
            message: format!(
                "The deletion of {noun} `{}` is requested. Only its receipt shows that it is gone.",
                link.name
            ),
            next: (command(context, &format!("replica receipt --uid {} --wait 60", link.uid)), "see it gone"),
            link,
        }
    }

    /// `awaited` is the name of the replica or the mirror that the request bears on.
    pub fn work(context: &Context, what: &str, link: Link, awaited: &str) -> Self {
        let next = (command(context, &format!("replica wait {awaited}")), "wait until it is ready");
        Self { message: format!("{what} `{}` is requested.", link.name), next, link }
    }
}

/// Takes credentials out of messages that may quote the cluster.
pub fn clean<'a>(messages: impl IntoIterator<Item = &'a mut String>) {
    messages.into_iter().for_each(|message| *message = redact(message));
}

pub fn phase(phase: Phase) -> (Style, String) {
    let style = match phase {
        Phase::Ready | Phase::Active => style::GOOD,
        Phase::Blocked | Phase::Rejected | Phase::Failed => style::ERROR,
        Phase::Revoked | Phase::Retained | Phase::Retired | Phase::Deleting => style::DIM,
        _ => style::WARNING,
    };
    (style, phase.to_string())
}

/// Such as `1h59m left`.
pub fn left(end: Option<Time>) -> String {
    let seconds = end.map_or(0, |end| end.left().as_secs() as u32);
    match seconds {
        0 => String::new(),
        1..120 => format!("{} left", Span(seconds)),
        _ => format!("{} left", Span(seconds - seconds % 60)),
    }
}

/// Labelled lines under a heading. One with nothing to say is left out.
pub fn details(out: &mut Text, rows: impl IntoIterator<Item = (&'static str, String)>) {
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    out.table(&Vec::from_iter(
        rows.map(|(label, text)| [(style::DIM, format!("  {label}")), (style::PLAIN, text)]),
    ));
}

/// The first lines on a replica or a mirror.
pub fn summary<D>(
    out: &mut Text,
    noun: &str,
    it: &Summary<D>,
    more: impl IntoIterator<Item = (&'static str, String)>,
) {
    let (colour, phase) = phase(it.phase);
    out.plain(format!("{noun} `{}` is ", it.name)).styled(colour, phase);
    match (it.phase, it.message.as_str()) {
        (Phase::Pending, "") => out.line(": no operator has taken it up yet"),
        (Phase::Blocked | Phase::Rejected, message) => out.line(format!(" ({}): {message}", it.reason)),
        (Phase::Deleting, _) => out.end_line(),
        (_, message) => out.line(format!(": {message}")),
    };
    let mut rows = vec![("uid", it.uid.clone())];
    rows.extend(it.expires_at.map(|end| ("expires", format!("{end}, {}", left(Some(end))))));
    rows.extend(it.namespaces.iter().map(|(source, copy)| ("copy", format!("{source} → {copy}"))));
    details(out, rows.into_iter().chain(more));
}

pub fn replica(replica: &Replica, out: &mut Text) {
    summary(out, "Replica", replica, []);
    if replica.network_isolation.as_deref() == Some("unverified") {
        warning(
            out,
            "network isolation is unverified: the grant does not attest that NetworkPolicies are enforced",
        );
    }
    replica.warnings.iter().for_each(|text| warning(out, text));
}
