use foldhash::HashSet;
use lockgate_findings::Severity::{Info, Warning};
use lockgate_findings::{About, Hit, Rule, Severity};

use super::{in_comment, is_record, line_after, line_before, secrets};
use crate::Gate;
use crate::config::Options;
use crate::gate::{File, FileCheck, Report};
use crate::path::Kinds;
use crate::secrets::url::{CREDENTIALS, Url};

const fn plain_text(id: &'static str, severity: Severity, title: &'static str) -> Rule {
    Rule {
        id,
        severity,
        title,
        advice: "Use the protocol's encrypted form, or carry it through SSH or a VPN.",
    }
}

const fn address(id: &'static str, title: &'static str) -> Rule {
    Rule {
        id,
        severity: Info,
        title,
        advice: "Read the address from configuration, so that each environment has its own.",
    }
}

const FTP: Rule = plain_text("ftp", Warning, "Unencrypted FTP");
const TELNET: Rule = plain_text("telnet", Warning, "Unencrypted Telnet");
const SMB: Rule = plain_text("smb", Warning, "SMB share");
const NFS: Rule = plain_text("nfs", Warning, "Unencrypted NFS");
const RSYNC: Rule = plain_text("rsync", Warning, "Unencrypted rsync");
const LDAP: Rule = plain_text("ldap_unencrypted", Info, "Unencrypted LDAP");
const HTTP: Rule = plain_text("http_remote", Info, "Unencrypted HTTP");
const JDBC: Rule = address("jdbc", "Hard-coded JDBC address");
const DATABASE: Rule = address("db_uri", "Hard-coded database address");

pub(super) static GATE: Gate = Gate {
    about: About {
        id: "connection_strings",
        title: "Connection strings",
        description: "No URL holds a password, and none reaches a remote host in clear text. Passwords are searched \
                      for in every file, and the other rules only in the project's own code, once for each host.",
        severity: Info,
        tags: &["security", "network"],
        rules: &[&CREDENTIALS, &FTP, &TELNET, &SMB, &NFS, &RSYNC, &LDAP, &JDBC, &DATABASE, &HTTP],
    },
    each_file: Some(FileCheck::new(|_| true, check).streaming()),
    ..Gate::BLANK
};

/// Their URLs name a licence or a vocabulary, and are not fetched.
const STANDARDS: [&str; 24] = [
    "w3.org",
    "apache.org",
    "gnu.org",
    "opensource.org",
    "creativecommons.org",
    "mozilla.org",
    "eclipse.org",
    "fsf.org",
    "unlicense.org",
    "json-schema.org",
    "schema.org",
    "purl.org",
    "xmlsoap.org",
    "openxmlformats.org",
    "oasis-open.org",
    "ietf.org",
    "iana.org",
    "unicode.org",
    "sun.com",
    "jcp.org",
    "ogp.me",
    "sitemaps.org",
    "springframework.org",
    "semver.org",
];

fn check(file: &File, options: &Options, report: &mut Report) {
    let mut separators = memchr::memmem::find_iter(file.text.as_bytes(), "://").peekable();
    if separators.peek().is_none() {
        return;
    }
    let passwords = file.secrets().iter().filter(|secret| secret.rule.id == CREDENTIALS.id);
    report.hits.extend(passwords.filter_map(|secret| secrets::hit(file, secret)));
    if file.path.is(options.skips(Kinds::NOT_AUTHORED))
        || is_record(file.path)
        || file.path.extension() == "svg"
    {
        return;
    }
    let mut reported = HashSet::default();
    for url in separators.filter_map(|at| Url::at(file.text, at)) {
        let Some(rule) = judge(file.text, &url) else { continue };
        let site = file.site(url.span.clone());
        // A directive covers its own line, so it must not use up the host's one finding.
        if site.directives.is_empty() && !reported.insert((rule.id, url.host)) {
            continue;
        }
        let is_only_mentioned = file.path.is(Kinds::EXAMPLE)
            || in_comment(file.text, url.span.start)
            || url.is_local_or_example()
            || file.is_generated();
        let message = format!("`{}://{}`: {}", url.scheme, url.host, rule.title.to_lowercase());
        report.push(Hit::new(rule, url.host, message).at(site).info_if(is_only_mentioned));
    }
}

fn judge(text: &str, url: &Url) -> Option<&'static Rule> {
    if url.scheme == "https" || url.host.is_empty() {
        return None;
    }
    let rule = match url.scheme.to_ascii_lowercase().as_str() {
        _ if text[..url.span.start].ends_with("jdbc:") => &JDBC,
        "ftp" => return Some(&FTP),
        "telnet" => return Some(&TELNET),
        "smb" => return Some(&SMB),
        "nfs" => return Some(&NFS),
        "rsync" => return Some(&RSYNC),
        "ldap" => return Some(&LDAP),
        "postgres" | "postgresql" | "mysql" | "mariadb" | "mongodb" | "redis" | "rediss" | "amqp"
        | "amqps" | "mssql" | "sqlserver" | "clickhouse" => &DATABASE,
        "srv" if text[..url.span.start].ends_with("mongodb+") => &DATABASE,
        "http" if !is_identifier(text, url) => &HTTP,
        _ => return None,
    };
    (!url.is_local_or_example()).then_some(rule)
}

fn is_identifier(text: &str, url: &Url) -> bool {
    let is_under = |domain: &&str| {
        url.host.strip_suffix(*domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let (before, after) = (line_before(text, url.span.start), line_after(text, url.span.end));
    let path = after.split([' ', '"', '\'']).next().unwrap_or_default();
    STANDARDS.iter().any(is_under)
        || ["schemas.", "ns.", "xmlns."].iter().any(|start| url.host.starts_with(start))
        || ["xmlns", "schemaLocation", "DOCTYPE", "namespace", "$schema"]
            .iter()
            .any(|word| before.contains(word))
        || [".xsd", ".dtd", "/license", "/LICENSE"].iter().any(|part| path.contains(part))
}
