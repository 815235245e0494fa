//! Label selectors, as `kubectl -l` writes them.

use std::str::FromStr;

use lockgate_common::Error;
use serde_json::Value;

/// The default selects everything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selector(Vec<Term>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Term {
    key: String,
    /// `None` for any value.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|term| {
            let is_listed =
                |value: &str| term.values.as_ref().is_none_or(|values| values.iter().any(|it| it == value));
            object["metadata"]["labels"][&term.key].as_str().is_some_and(is_listed) != term.is_negated
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut is_in_set = false;
        let ends_term = |c| {
            is_in_set = c == '(' || is_in_set && c != ')';
            c == ',' && !is_in_set
        };
        let terms = text.split(ends_term).map(|term| Term::parse(term.trim())).collect::<Option<_>>();
        terms.map(Self).ok_or_else(|| {
            Error::new(format!("`{text}` is not a label selector"))
                .hint("write key=value, key!=value, key, !key, `key in (a,b)` or `key notin (a,b)`, with commas between")
        })
    }
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let (key, values, is_negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) =
                head.trim_end().rsplit_once(' ').filter(|(_, it)| matches!(*it, "in" | "notin"))?;
            (key, Some(set.strip_suffix(')')?), operator == "notin")
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(value), true)
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, Some(value), false)
        } else {
            (text.strip_prefix('!').unwrap_or(text), None, text.starts_with('!'))
        };
        let key = key.trim().to_owned();
        let values =
            values.map(|values| values.split(',').map(|value| value.trim().to_owned()).collect::<Vec<_>>());
        let is_word = |word: &String| word.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
        (!key.is_empty() && is_word(&key) && values.iter().flatten().all(is_word)).then_some(Self {
            key,
            values,
            is_negated,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_selects_as_kubectl_does() {
        let object = serde_json::json!({"metadata": {"labels": {"app": "web", "a.io/tier": ""}}});
        let matches = |text: &str| text.parse::<Selector>().map(|selector| selector.matches(&object)).ok();
        for text in [
            "app=web",
            "app == web",
            "app!=db",
            "x!=y",
            "a.io/tier",
            "a.io/tier=",
            "!x",
            "app in (db, web),!x",
            "x notin (y)",
        ] {
            assert_eq!(matches(text), Some(true), "{text}");
        }
        for text in ["app=db", "app=web,x", "!app", "app notin (web)", "x in (y)"] {
            assert_eq!(matches(text), Some(false), "{text}");
        }
        for text in ["", "=web", "app=web,", "app web", "app in (web", "app=a=b"] {
            assert_eq!(matches(text), None, "{text}");
        }
    }
}
