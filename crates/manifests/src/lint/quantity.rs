//! Quantities, such as `500m`, `1.5Gi` and `1e3`.

/// Each is 1000 times the one before.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The number that `text` stands for, if it is a quantity.
pub(super) fn parse(text: &str) -> Option<f64> {
    let text = text.trim();
    let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = |suffixes: &[&str], first: i32| {
        (first..).zip(suffixes).find(|(_, it)| **it == suffix).map(|(power, _)| power)
    };
    let factor = match (power(&DECIMAL, -3), power(&BINARY, 1)) {
        (Some(power), _) => 1000f64.powi(power),
        (_, Some(power)) => 1024f64.powi(power),
        _ => 10f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    };
    Some(number.parse::<f64>().ok()? * factor)
}
