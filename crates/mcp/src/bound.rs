//! Makes any JSON value fit a size, and keeps it valid.

use serde::Serialize;
use serde_json::Value;

/// Less room than this for a member is not worth sharing out: whole members are dropped instead.
const MIN_SHARE: usize = 80;
/// What a comma, a colon or a pair of brackets weighs, at most.
const PUNCTUATION: usize = 4;
const MAX_REPORTED_PATH: usize = 40;

/// A list, object or string of which only the start is left.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Cut {
    pub path: String,
    pub kept: usize,
    pub total: usize,
}

/// The bytes that `value` adds to a reply, which holds it once as JSON and once as JSON inside a string.
pub(crate) fn weight(value: &impl Serialize) -> usize {
    let json = serde_json::to_vec(value).unwrap_or_default();
    2 * json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count()
}

/// Cuts `value` down to a [`weight`] of `room`, taking from its heaviest parts.
pub(crate) fn fit(value: &mut Value, room: usize) -> Vec<Cut> {
    let mut cuts = Vec::new();
    fit_at("", value, room, &mut cuts);
    cuts
}

fn fit_at(path: &str, value: &mut Value, room: usize, cuts: &mut Vec<Cut>) {
    if weight(value) <= room {
        return;
    }
    let inside = room.saturating_sub(PUNCTUATION);
    let (kept, total) = match value {
        Value::String(text) => {
            let total = text.chars().count();
            let quotes = weight(&"");
            let kept =
                how_many_fit(text.chars().map(|c| weight(&c) - quotes), room.saturating_sub(weight(&"…")));
            *text = text.chars().take(kept).chain(['…']).collect();
            (kept, total)
        }
        Value::Array(items) => {
            let total = items.len();
            let whole = how_many_fit(items.iter().map(|item| weight(item) + PUNCTUATION), inside);
            items.truncate(whole.max(usize::from(inside >= MIN_SHARE)));
            if let (0, Some(first)) = (whole, items.first_mut()) {
                fit_at(&format!("{path}/0"), first, inside, cuts);
            }
            (items.len(), total)
        }
        Value::Object(members) => {
            let total = members.len();
            let key_weight = |key: &String| weight(key) + PUNCTUATION;
            let least = members.iter().map(|(key, member)| key_weight(key) + weight(member).min(MIN_SHARE));
            let kept = how_many_fit(least, inside);
            *members = std::mem::take(members).into_iter().take(kept).collect();
            let mut left = inside - members.keys().map(key_weight).sum::<usize>();
            // Lightest first, so that what a light member leaves of its share goes to the heavy ones.
            let mut by_weight: Vec<_> = members.iter_mut().collect();
            by_weight.sort_by_cached_key(|(_, member)| weight(member));
            for (done, (key, member)) in by_weight.into_iter().enumerate() {
                fit_at(&format!("{path}/{key}"), member, left / (kept - done), cuts);
                left = left.saturating_sub(weight(member));
            }
            (kept, total)
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => return,
    };
    if kept < total {
        let path = lockgate_common::text::shorten(path, MAX_REPORTED_PATH).into_owned();
        cuts.push(Cut { path, kept, total });
    }
}

fn how_many_fit(weights: impl Iterator<Item = usize>, room: usize) -> usize {
    let totals = weights.scan(0, |total, weight| {
        *total += weight;
        Some(*total)
    });
    totals.take_while(|total| *total <= room).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text =
            || prop::collection::vec(prop::sample::select(&['a', '"', '\\', '\u{1}', 'é', '😀'][..]), 0..60);
        let string = move || text().prop_map(String::from_iter);
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::from),
            string().prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 120, 10, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..10).prop_map(Value::from),
                prop::collection::vec((string(), inner), 0..10).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_value_fits_and_every_loss_is_reported(original in any_json(), room in MIN_SHARE..4000) {
            let mut value = original.clone();
            let cuts = fit(&mut value, room);
            let json = value.to_string();
            let as_text = Value::from(json.as_str()).to_string();
            prop_assert!(json.len() + as_text.len() - 2 <= room);
            prop_assert_eq!(cuts.is_empty(), value == original);
        }
    }

    #[test]
    fn a_long_list_keeps_whole_items_and_its_small_neighbours() {
        let pods: Vec<Value> = (0..10_000).map(|n| json!({"name": format!("pod-{n}")})).collect();
        let mut value = json!({"pods": pods, "total": 10_000});
        let cuts = fit(&mut value, 1000);
        let kept = value["pods"].as_array().unwrap();
        assert_eq!(kept[..], pods[..kept.len()]);
        assert_eq!(value["total"], 10_000);
        assert_eq!(cuts, [Cut { path: "/pods".into(), kept: kept.len(), total: 10_000 }]);
        assert!(kept.len() > 15);
    }
}
