//! No live Secret's value gets into a copy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockgate_cluster::json::Fields;
use lockgate_cluster::object;
use serde_json::Value;

/// A shorter value stands in an annotation by chance.
const TELLING_LENGTH: usize = 6;

/// A key that already has the value which `built` gives it keeps that, or the deploy would see a change
/// where there is none.
pub(super) fn disguise(secret: &mut Value, built: &Value) {
    let encoded = secret.entries("/data").map(|(_, value)| value.text(""));
    let plain = |text| String::from_utf8_lossy(&object::decode(text).unwrap_or_default()).trim().to_owned();
    let values: Vec<_> = encoded.flat_map(|text| [text.to_owned(), plain(text)]).collect();
    if let Some(Value::Object(annotations)) = secret.pointer_mut("/metadata/annotations") {
        // kubectl and others keep a whole manifest there, which may hold earlier values too.
        let quotes = |text: &str| {
            text.starts_with('{') || values.iter().any(|it| it.len() >= TELLING_LENGTH && text.contains(it))
        };
        annotations
            .retain(|key, text| key.starts_with("kubernetes.io/service-account.") || !quotes(text.text("")));
    }
    let Some(Value::Object(data)) = secret.get_mut("data") else { return };
    for (key, value) in data.iter_mut().filter(|(key, value)| built["data"][key.as_str()] != **value) {
        // The API server checks that a registry's credentials are JSON.
        let dummies = if key.starts_with(".docker") { ["{}", "{ }"] } else { ["dummy", "other dummy"] };
        let mut dummies = dummies.into_iter().map(|dummy| Value::from(STANDARD.encode(dummy)));
        *value = dummies.find(|dummy| built["data"][key.as_str()] != *dummy).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_survives_only_if_the_build_has_it(live in "[A-Z]{8,20}", built in "dummy|same|[a-z]{8}") {
            let built = json!({"data": {"pin": STANDARD.encode(if built == "same" { &live } else { &built })}});
            let encoded = STANDARD.encode(&live);
            let annotations = json!({object::LAST_APPLIED: json!({"pin": live}).to_string(), "note": format!("is {live}"), "team": "shop"});
            let mut secret = json!({"metadata": {"annotations": annotations}, "data": {"pin": encoded}});
            disguise(&mut secret, &built);
            let is_same = built["data"]["pin"] == encoded;
            prop_assert_eq!(secret["data"] == built["data"], is_same);
            prop_assert_eq!(secret.to_string().contains(&encoded), is_same);
            prop_assert_eq!(&secret["metadata"]["annotations"], &json!({"team": "shop"}));
        }
    }
}
