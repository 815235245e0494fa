#![no_main]

// Taken by its path, so that fuzzing does not build a Kubernetes client.
#[path = "../../crates/cluster/src/selector.rs"]
mod selector;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(selector) = text.parse::<selector::Selector>() {
        assert!(!selector.is_empty(), "only the default selects everything");
        selector.matches(&serde_json::json!({"metadata": {"labels": {"a": "b"}}}));
    }
});
