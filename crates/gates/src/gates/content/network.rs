use std::net::Ipv4Addr;
use std::ops::Range;

use foldhash::HashSet;
use lockgate_findings::Severity::{Info, Warning};
use lockgate_findings::{About, Hit, Rule, Severity};

use super::{in_comment, is_record, line_after, line_before};
use crate::Gate;
use crate::config::Options;
use crate::gate::{File, FileCheck, Report};
use crate::path::{FilePath, Kinds};

const ADVICE: &str = "Use a host name, or read the address from configuration. \
                      In examples, use 192.0.2.0/24, which is reserved for them.";

/// The rules for a single address and for a range of one class.
type Class = [Rule; 2];

macro_rules! class {
    ($id:literal, $severity:expr, $adjective:literal) => {
        [
            rule(concat!("ipv4_", $id), $severity, concat!("Hard-coded ", $adjective, " address")),
            rule(concat!("cidr_", $id), $severity, concat!("Hard-coded ", $adjective, " range")),
        ]
    };
}

const fn rule(id: &'static str, severity: Severity, title: &'static str) -> Rule {
    Rule { id, severity, title, advice: ADVICE }
}

const PUBLIC: Class = class!("public", Warning, "public");
const PRIVATE: Class = class!("private", Info, "private");
const LINK_LOCAL: Class = class!("link-local", Info, "link-local");
const PLACEHOLDER: Class = class!("doc-placeholder", Info, "stand-in");
const RESOLVER: Class = class!("public-resolver", Info, "public resolver");
const BROADCAST: Class = class!("broadcast", Info, "broadcast");
const MULTICAST: Class = class!("multicast", Info, "multicast");
const RESERVED: Class = class!("reserved", Info, "reserved");
const LOOPBACK: Class = class!("loopback", Info, "loopback");
const UNSPECIFIED: Class = class!("unspecified", Info, "unspecified");
const ASN: Rule = Rule {
    advice: "Read the number from configuration.",
    ..rule("asn", Info, "Hard-coded autonomous system number")
};

#[rustfmt::skip]
pub(super) static GATE: Gate = Gate {
    about: About {
        id: "network_scan",
        title: "Network addresses",
        description: "No IPv4 address, range or autonomous system number is hard-coded. A public one is a warning \
                      where code or configuration uses it, and `info` in comments, docs and lists.",
        severity: Info,
        tags: &["security", "network"],
        rules: &[
            &PUBLIC[0], &PUBLIC[1], &PRIVATE[0], &PRIVATE[1], &LINK_LOCAL[0], &LINK_LOCAL[1], &PLACEHOLDER[0],
            &PLACEHOLDER[1], &RESOLVER[0], &RESOLVER[1], &BROADCAST[0], &BROADCAST[1], &MULTICAST[0], &MULTICAST[1],
            &RESERVED[0], &RESERVED[1], &LOOPBACK[0], &LOOPBACK[1], &UNSPECIFIED[0], &UNSPECIFIED[1], &ASN,
        ],
    },
    options: &["report_loopback", "report_unspecified"],
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(reads, check)),
    ..Gate::BLANK
};

/// A file with more public addresses than this is a list of them, kept on purpose.
const FEW: usize = 3;
/// And one with more than this, of any class, is data.
const MANY: usize = 50;

struct Address {
    span: Range<usize>,
    address: Ipv4Addr,
    is_range: bool,
}

fn reads(path: &FilePath) -> bool {
    !is_record(path) && path.extension() != "svg"
}

fn check(file: &File, options: &Options, report: &mut Report) {
    let text = file.text;
    let found: Vec<(Address, &Rule)> = addresses(text)
        .filter_map(|found| {
            let class = classify(found.address, options).filter(|_| !is_a_version(text, &found))?;
            let rule = &class[usize::from(found.is_range)];
            Some((found, rule))
        })
        .collect();
    let distinct = |is: fn(&Rule) -> bool| {
        found.iter().filter(|it| is(it.1)).map(|it| it.0.address).collect::<HashSet<_>>().len()
    };
    if distinct(|_| true) > MANY {
        return;
    }
    let is_list = distinct(|rule| rule.severity == Warning) > FEW || !found.is_empty() && file.is_generated();
    let mut reported = HashSet::default();
    for (Address { span, .. }, rule) in found {
        let (written, site) = (&text[span.clone()], file.site(span.clone()));
        let is_only_mentioned = is_list
            || file.path.is(Kinds::EXAMPLE)
            || in_comment(text, span.start)
            || is_an_example(text, &span);
        if !site.directives.is_empty() || reported.insert((written, is_only_mentioned)) {
            let message = format!("{written} is a {}", rule.title.to_lowercase());
            report.push(Hit::new(rule, written, message).at(site).info_if(is_only_mentioned));
        }
    }
    if !file.path.is_prose() {
        for span in system_numbers(text) {
            let written = &text[span.clone()];
            report.push(Hit::new(&ASN, written, format!("{written} is hard-coded")).at(file.site(span)));
        }
    }
}

fn addresses(text: &str) -> impl Iterator<Item = Address> {
    let bytes = text.as_bytes();
    let digits = |from: usize| bytes[from..].iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
    memchr::memchr_iter(b'.', bytes).filter_map(move |dot| {
        let start = dot - bytes[..dot].iter().rev().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        if start == dot
            || matches!(bytes[..start], [.., last] if last.is_ascii_alphanumeric() || b"._-".contains(&last))
        {
            return None;
        }
        let mut end = dot;
        for _ in 0..3 {
            end += 1 + digits(Some(end + 1).filter(|_| bytes.get(end) == Some(&b'.'))?);
        }
        let address = text[start..end].parse::<Ipv4Addr>().ok()?;
        let is_range = match bytes[end..] {
            [next, ..] if next.is_ascii_alphanumeric() || next == b'_' => return None,
            [b'.' | b'-' | b'+', next, ..] if next.is_ascii_alphanumeric() => return None,
            [b'/', ..] => text[end + 1..end + 1 + digits(end + 1)].parse::<u8>().is_ok_and(|bits| bits <= 32),
            _ => false,
        };
        Some(Address {
            span: start..if is_range { end + 1 + digits(end + 1) } else { end },
            address,
            is_range,
        })
    })
}

fn classify(address: Ipv4Addr, options: &Options) -> Option<&'static Class> {
    Some(match address.octets() {
        [0, 0, 0, 0] => return options.report_unspecified.then_some(&UNSPECIFIED),
        [127, ..] => return options.report_loopback.then_some(&LOOPBACK),
        [255, 255, 255, 255] => &BROADCAST,
        // Netmasks, and the ranges for carriers' NAT and for documentation.
        [255, ..] | [100, 64..=127, ..] => return None,
        _ if address.is_documentation() => return None,
        _ if address.is_private() => &PRIVATE,
        _ if address.is_link_local() => &LINK_LOCAL,
        _ if address.is_multicast() => &MULTICAST,
        [0 | 240.., ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [192, 88, 99, _] => &RESERVED,
        [8, 8, 8, 8] | [8, 8, 4, 4] | [1, 1, 1, 1] | [1, 0, 0, 1] | [9, 9, 9, 9] | [149, 112, 112, 112] => {
            &RESOLVER
        }
        [208, 67, 220 | 222, _] | [223, 5, 5, 5] | [114, 114, 114, 114] | [168, 63, 129, 16] => &RESOLVER,
        [a, b, c, _]
            if a == b && b == c || u16::from(a) + 1 == u16::from(b) && u16::from(b) + 1 == u16::from(c) =>
        {
            &PLACEHOLDER
        }
        [12, 34, 56, 78] | [123, 45, 67, _] | [11, 22, 33, 44] | [4, 3, 2, 1] => &PLACEHOLDER,
        _ => &PUBLIC,
    })
}

/// Four numbers are also how versions, sections, object ids and drawings are written.
fn is_a_version(text: &str, found: &Address) -> bool {
    let before = line_before(text, found.span.start).to_ascii_lowercase();
    let after = line_after(text, found.span.end);
    let has_port = after.strip_prefix(':').is_some_and(|port| port.starts_with(|c: char| c.is_ascii_digit()));
    if found.is_range
        || has_port
        || before.ends_with("://")
        || found.address.is_private()
        || found.address.is_loopback()
    {
        return false;
    }
    let mut words = before.split(|c: char| !c.is_ascii_alphabetic());
    let speaks_of_hosts = words.any(|word| {
        [
            "ip",
            "ips",
            "dns",
            "host",
            "hosts",
            "server",
            "addr",
            "address",
            "ping",
            "ssh",
            "gateway",
            "nameserver",
            "resolver",
        ]
        .contains(&word)
    });
    let [first, second, third, last] = found.address.octets();
    ["version", "revision", "section", " d=", "oid", "rfc"].iter().any(|word| before.contains(word))
        || before.trim_end_matches([' ', '"', '\'']).ends_with(['>', '~', '^', '<']) && first < 30
        || before.ends_with("==")
        || before.ends_with('/')
        || !speaks_of_hosts
            && first != second
            && first > 0
            && (first < 20 && (second < 30 || third == 0) || third == 0 && last == 0)
}

fn is_an_example(text: &str, span: &Range<usize>) -> bool {
    let line = [line_before(text, span.start), line_after(text, span.end)].concat().to_ascii_lowercase();
    ["example", "e.g", "placeholder", "such as"].iter().any(|word| line.contains(word))
}

fn system_numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    memchr::memmem::find_iter(bytes, "AS").filter_map(move |start| {
        let end = start + 2 + bytes[start + 2..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_border = |byte: Option<&u8>| {
            byte.is_none_or(|byte| byte.is_ascii_whitespace() || b"\"',()[]=:".contains(byte))
        };
        let is_word = is_border(bytes[..start].last()) && is_border(bytes.get(end));
        (is_word && (6..=8).contains(&(end - start))).then_some(start..end)
    })
}
