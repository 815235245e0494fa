//! Whatever a call holds, the command gets exactly its values, and no flag that the tool does not offer.

#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::{CommandFactory, Parser};
use lockgate_mcp::{Catalog, Options, Param, Roots, Tier, Tool, Toolset};
use serde_json::{Map, Value};

#[derive(Parser)]
enum Toy {
    #[command(add = Tool::readonly("toy", "Run"))]
    Run {
        path: Option<PathBuf>,
        name: Option<String>,
        #[arg(long)]
        text: Option<String>,
        #[arg(long)]
        list: Vec<String>,
        #[arg(long)]
        count: Option<u16>,
        #[arg(long)]
        on: bool,
        #[arg(long, short, add = Param::Destructive)]
        force: bool,
        #[arg(long, add = Param::Never)]
        token: Option<String>,
    },
}

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let toolsets = [Toolset { name: "toy", uses_identity: false, disposable: false }];
    Catalog::new(Toy::command(), &toolsets, &Options::default(), Tier::Readonly).unwrap()
});
static ROOTS: LazyLock<Roots> =
    LazyLock::new(|| Roots::new(Path::new(env!("CARGO_MANIFEST_DIR")), &[]).unwrap());

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let Ok(given) = serde_json::from_slice::<Map<String, Value>>(json) else { return };
    let Ok(words) = CATALOG.served().next().unwrap().words(&given, &ROOTS) else { return };
    let line = ["toy".into(), "run".into()].into_iter().chain(words);
    let Toy::Run { path, name, text, list, count, on, force, token } = Toy::try_parse_from(line).unwrap();
    assert!(!force && token.is_none());
    assert!(path.is_none_or(|path| path.starts_with(ROOTS.project())));
    let parsed = serde_json::json!({"name": name, "text": text, "list": list, "on": on});
    for (key, value) in given.iter().filter(|(key, _)| !matches!(key.as_str(), "path" | "count")) {
        assert_eq!(&parsed[key], value);
    }
    assert_eq!(count.map(f64::from), given.get("count").and_then(Value::as_f64));
});
