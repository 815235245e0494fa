//! `.env` files.

use std::ops::Range;

pub(crate) struct Setting<'a> {
    pub key: Range<usize>,
    /// Without its quotes.
    pub value: &'a str,
    /// After it, or on the nearest line above that is not blank.
    pub has_comment: bool,
}

pub(crate) fn settings(text: &str) -> Vec<Setting<'_>> {
    let (mut settings, mut rest, mut comment_above) = (Vec::new(), text.trim_start(), false);
    while !rest.is_empty() {
        let statement = rest.strip_prefix("export ").unwrap_or(rest).trim_start_matches(' ');
        let key = statement
            .find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))
            .unwrap_or(statement.len());
        let assigned = statement[key..].trim_start_matches([' ', '\t']).strip_prefix('=').filter(|_| key > 0);
        if let Some((value, after)) = assigned.map(split_value) {
            let start = text.len() - statement.len();
            let has_comment = comment_above || after.trim_start_matches([' ', '\t']).starts_with('#');
            settings.push(Setting { key: start..start + key, value, has_comment });
            (rest, comment_above) = (after, false);
        } else {
            comment_above = rest.starts_with('#');
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next.trim_start());
    }
    settings
}

/// A value, which may span lines if it is quoted, and what follows it.
fn split_value(text: &str) -> (&str, &str) {
    let bare = text.trim_start_matches([' ', '\t']);
    if let Some(quoted) =
        ['"', '\''].into_iter().find_map(|quote| bare.strip_prefix(quote)?.split_once(quote))
    {
        return quoted;
    }
    let line = text.lines().next().unwrap_or_default();
    let end = line.find(" #").or_else(|| line.find("\t#")).unwrap_or(line.len());
    (line[..end].trim(), &text[end..])
}
