//! What the fuzz targets share.

use lockgate_common::Home;
use lockgate_gates::{Config, Drafts};

/// Runs every gate that reads a file of this name, and its directives. No finding may point outside the text.
pub fn check_file(name: &str, text: &str) {
    let folder = std::env::temp_dir().join("lockgate-fuzz");
    let mut drafts = Drafts::unlisted(&Home::at(&folder), Config::default(), &folder);
    let draft = drafts.check(name, text.into()).expect("any text can be checked");
    let lines = 1 + text.matches(['\n', '\r']).count();
    for site in draft.observations.iter().filter_map(|seen| seen.line) {
        assert!((1..=lines).contains(&(site as usize)));
    }
}
