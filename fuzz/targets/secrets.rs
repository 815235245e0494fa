#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let redacted = lockgate_gates::redact(text);
    assert!(redacted == text || redacted.contains("[redacted]"));
    lockgate_fuzz::check_file("a.sh", text);
});
