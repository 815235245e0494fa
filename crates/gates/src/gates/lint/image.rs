//! Container image references, and the variables that Dockerfiles and Compose files build them from.

/// Stands for a value that is given only at build or run time.
pub const UNKNOWN: char = '\u{fffc}';

/// Longer than any image reference or path. It bounds both recursion and growth in [`expand`].
const LONGEST: usize = 1024;

/// `[registry/]path[:tag][@digest]`
pub struct Image<'a> {
    /// With its registry, unless that is Docker Hub, and without `library/`.
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub has_digest: bool,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let (tagged, digest) = reference.split_once('@').unwrap_or((reference, ""));
        // A colon before the last slash sets off the registry's port.
        let (name, tag) = match tagged.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (tagged, None),
        };
        let hub = ["docker.io/", "index.docker.io/", "public.ecr.aws/docker/", "mirror.gcr.io/", "library/"];
        let name = hub.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
        Self { name, tag, has_digest: !digest.is_empty() }
    }

    /// The last part of the name.
    pub fn short_name(&self) -> &'a str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this is `name`, from whichever registry or owner `name` leaves open.
    pub fn is(&self, name: &str) -> bool {
        self.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    }
}

/// `word` without quotes and with `$A`, `${A}` and `${A:-default}` replaced. What has no value is [`UNKNOWN`].
pub fn expand<'v>(word: &str, value_of: &dyn Fn(&str) -> Option<&'v str>) -> String {
    let mut expanded = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('$').filter(|_| word.len() <= LONGEST) {
        expanded.push_str(before);
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let body;
        (body, rest) =
            braced(after).unwrap_or(after.split_at(after.find(|c| !is_name(c)).unwrap_or(after.len())));
        let (name, modifier) = body.split_at(body.find(|c| !is_name(c)).unwrap_or(body.len()));
        let modifier = modifier.trim_start_matches(':');
        match (value_of(name).filter(|value| !value.is_empty()), modifier.chars().next()) {
            (Some(value), None | Some('-' | '?')) => expanded.push_str(value),
            (None, Some('-')) | (Some(_), Some('+')) => expanded.push_str(&expand(&modifier[1..], value_of)),
            _ => expanded.push(UNKNOWN),
        }
    }
    expanded.push_str(rest);
    expanded.retain(|c| c != '"' && c != '\'');
    if expanded.len() > LONGEST { UNKNOWN.into() } else { expanded }
}

/// What is between a leading `{` and its `}`, and what follows.
fn braced(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{')?;
    let mut depth = 1;
    inner.split_once(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })
}
