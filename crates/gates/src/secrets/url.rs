//! URLs in free text, and the passwords in them.

use std::net::Ipv4Addr;
use std::ops::Range;

use lockgate_findings::Rule;

use super::likeness::{is_placeholder, is_random};
use super::{Certainty, Secret, rule, run_end, run_start};

pub(crate) const CREDENTIALS: Rule = rule("creds_in_url", "Password in a URL");

pub(crate) struct Url<'a> {
    /// From the scheme to the end of the host.
    pub span: Range<usize>,
    /// Of `jdbc:mysql://` and `git+ssh://`, the last name.
    pub scheme: &'a str,
    pub host: &'a str,
    user_info: Option<Range<usize>>,
}

impl<'a> Url<'a> {
    /// The URL whose `://` is at `separator`.
    pub fn at(text: &'a str, separator: usize) -> Option<Self> {
        let start = run_start(text, separator, 24, |byte| byte.is_ascii_alphanumeric());
        let authority = separator + "://".len();
        let end =
            run_end(text, authority, 512, |byte| byte.is_ascii_graphic() && !b"/\"'`\\".contains(&byte));
        let at_sign = text[authority..end].rfind('@').map(|at| authority + at);
        let host = at_sign.map_or(authority, |at| at + 1);
        let host = host..run_end(text, host, end - host, |byte| {
            byte.is_ascii_alphanumeric() || b".-_".contains(&byte)
        });
        (start < separator).then(|| Self {
            span: start..host.end,
            scheme: &text[start..separator],
            host: text[host].trim_end_matches('.'),
            user_info: at_sign.map(|at| authority..at),
        })
    }

    /// This machine, a private network, or a name that stands for a real one.
    pub fn is_local_or_example(&self) -> bool {
        const ENDS: [&str; 11] = [
            "local",
            "localhost",
            "internal",
            "svc",
            "test",
            "invalid",
            "lan",
            "localdomain",
            "tld",
            "arpa",
            "default",
        ];
        let host = self.host.to_ascii_lowercase();
        if let Ok(address) = host.parse::<Ipv4Addr>() {
            return address.is_loopback()
                || address.is_private()
                || address.is_link_local()
                || address.is_unspecified()
                || address.is_documentation();
        }
        host.rsplit_once('.').is_none_or(|(_, last)| ENDS.contains(&last))
            || ["example", "your", "mydomain", "myserver", "myhost"].iter().any(|word| host.contains(word))
            || host.split('.').any(|label| matches!(label, "foo" | "domain" | "hostname"))
    }
}

pub(super) fn password_at(text: &str, separator: usize) -> Option<Secret> {
    let url = Url::at(text, separator)?;
    let user_info = url.user_info.clone()?;
    let (user, password) = text[user_info.clone()].split_once(':')?;
    // In `http://host:80?from=a@b`, what looks like a password is a port and a query.
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    if password.is_empty()
        || after_digits.len() < password.len() && after_digits.starts_with(['?', '#', ',', ';', ')'])
    {
        return None;
    }
    let is_pattern = !is_random(password) && password.contains(['[', ']', '(', '{', '<', '|']);
    let certainty =
        if is_placeholder(password) || is_pattern || password == user || password == "x-oauth-basic" {
            Certainty::Private
        } else if url.is_local_or_example() && !is_random(password) {
            Certainty::Minor
        } else {
            Certainty::Likely
        };
    Some(Secret::new(&CREDENTIALS, user_info.end - password.len()..user_info.end, certainty))
}
