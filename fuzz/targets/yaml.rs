#![no_main]

use lockgate_yaml::Node;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match lockgate_yaml::parse(text) {
        Ok(documents) => documents.iter().for_each(|document| {
            assert_spans(text, document);
            document.to_json();
        }),
        Err(error) => assert!(text.is_char_boundary(error.offset)),
    }
    for duplicate in lockgate_yaml::validate(text).unwrap_or_default() {
        assert!(text.get(duplicate.span).is_some());
    }
    lockgate_fuzz::check_file("compose.yaml", text);
});

fn assert_spans(text: &str, node: &Node) {
    assert!(text.get(node.span()).is_some());
    let entries = node.entries().iter().flat_map(|entry| [&entry.key, &entry.value]);
    node.items().iter().chain(entries).for_each(|child| assert_spans(text, child));
}
