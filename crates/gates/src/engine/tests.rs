use std::path::Path;
use std::time::Duration;

use lockgate_findings::CheckReport;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::testing::{run, token, write};

const PATHS: [&str; 6] = ["README.md", "docs/guide.md", "app.py", "tests/app.py", "logo.png", "Dockerfile"];
const CONFIGS: [&str; 4] = [
    "{}",
    r#"{"exclude_paths": ["docs/**"]}"#,
    r#"{"severity": {"markdown_lint": "error"}, "ignore": ["dead_placeholders"]}"#,
    r#"{"gate_options": {"markdown_lint": {"disabled_rules": ["link_anchor_broken"]}}}"#,
];

/// All of one length, so that a size never gives an edit away.
fn texts() -> Vec<String> {
    let texts = [
        "# Intro\n\n[guide](docs/guide.md#setup) ![logo](logo.png)\n",
        "# Setup\n\n[back](../README.md#intro)\n",
        "# Other\n",
        "FROM alpine\n# TODO: pin\n",
        "<<<<<<< HEAD\n",
        &format!("a = '{}'\n", token(1)),
        &format!("a = '{}'\n", token(2)),
    ];
    texts.map(|text| format!("{text:80}")).into()
}

#[derive(Debug, Clone)]
enum Step {
    Write {
        path: usize,
        text: usize,
    },
    /// As `cp -p` and `rsync` do.
    WriteKeepingTime {
        path: usize,
        text: usize,
    },
    Rename {
        from: usize,
        to: usize,
    },
    Swap {
        first: usize,
        second: usize,
    },
    Remove {
        path: usize,
    },
    Configure {
        config: usize,
    },
    /// Fills the cache with the results of just one gate.
    CheckOneGate,
}

fn step() -> impl Strategy<Value = Step> {
    let (path, text) = (|| 0..PATHS.len(), || 0..texts().len());
    prop_oneof![
        3 => (path(), text()).prop_map(|(path, text)| Step::Write { path, text }),
        2 => (path(), text()).prop_map(|(path, text)| Step::WriteKeepingTime { path, text }),
        1 => (path(), path()).prop_map(|(from, to)| Step::Rename { from, to }),
        1 => (path(), path()).prop_map(|(first, second)| Step::Swap { first, second }),
        2 => path().prop_map(|path| Step::Remove { path }),
        1 => (0..CONFIGS.len()).prop_map(|config| Step::Configure { config }),
        1 => Just(Step::CheckOneGate),
    ]
}

/// A step on a file that is not there does nothing.
fn take(step: &Step, root: &Path, home: &Path) {
    let at = |path: usize| root.join(PATHS[path]);
    match *step {
        Step::Write { path, text } => write(&at(path), texts()[text].as_bytes()),
        Step::WriteKeepingTime { path, text } => {
            if let Ok(modified) = at(path).metadata().and_then(|metadata| metadata.modified()) {
                write(&at(path), texts()[text].as_bytes());
                std::fs::File::options().write(true).open(at(path)).unwrap().set_modified(modified).unwrap();
            }
        }
        Step::Rename { from, to } => _ = std::fs::rename(at(from), at(to)),
        Step::Swap { first, second } => {
            let aside = root.join("aside");
            for (from, to) in [(at(first), aside.clone()), (at(second), at(first)), (aside, at(second))] {
                _ = std::fs::rename(from, to);
            }
        }
        Step::Remove { path } => _ = std::fs::remove_file(at(path)),
        Step::Configure { config } => write(&root.join(".lockgate.json"), CONFIGS[config].as_bytes()),
        Step::CheckOneGate => {
            write(&at(2), texts()[3].as_bytes());
            settle();
            run(root, home, &["secrets_scan".to_owned()]);
        }
    }
}

/// A file is cached only once its clock tick is over.
fn settle() {
    std::thread::sleep(Duration::from_millis(30));
}

fn outline(report: &CheckReport) -> Vec<String> {
    let findings = report
        .findings
        .iter()
        .map(|it| format!("{} {:?} {} {}", it.location(), it.severity, it.rule, it.message));
    let mut lines: Vec<String> = findings.chain(report.skipped.iter().map(|it| format!("{it:?}"))).collect();
    lines.sort();
    lines
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_cached_run_equals_a_fresh_one(steps in prop::collection::vec((step(), any::<bool>()), 4..9)) {
        let scratch = tempfile::tempdir().unwrap();
        let (root, home) = (scratch.path().join("project"), scratch.path().join("home"));
        PATHS.iter().zip(texts()).for_each(|(path, text)| write(&root.join(path), text.as_bytes()));
        settle();
        run(&root, &home, &[]);
        for (index, (step, settles)) in steps.iter().enumerate() {
            take(step, &root, &home);
            if *settles {
                settle();
            }
            let cached = run(&root, &home, &[]);
            let fresh = run(&root, &scratch.path().join(format!("fresh{index}")), &[]);
            prop_assert_eq!(outline(&cached), outline(&fresh), "after step {}", index);
        }
    }
}

#[test]
fn an_unchanged_file_is_not_read_again_and_a_damaged_cache_is_made_anew() {
    let scratch = tempfile::tempdir().unwrap();
    let (root, home) = (scratch.path().join("project"), scratch.path().join("home"));
    PATHS.iter().zip(texts()).for_each(|(path, text)| write(&root.join(path), text.as_bytes()));
    settle();
    let files_read = || crate::testing::run_counting(&root, &home, &[]).1;
    let first = outline(&run(&root, &home, &[]));
    assert_eq!(files_read(), 0);

    write(&root.join(PATHS[0]), texts()[0].as_bytes());
    settle();
    assert_eq!(files_read(), 1);

    let cache = std::fs::read_dir(home.join("cache/gates")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&cache).unwrap();
    bytes[20] ^= 1;
    std::fs::write(cache, bytes).unwrap();
    assert_eq!(files_read(), PATHS.len());
    assert_eq!(outline(&run(&root, &home, &[])), first);
}
