//! The render cache is never stale, and gives away no Secret.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::site::{ARTIFACTS, Site, assert_has, assert_lacks, chart_file, config_map};
use crate::support::random;

const OVERLAY: &str = "\
resources: [../base, ../link]
components: [../extra]
patches: [{path: patch.yaml}]
replacements: [{path: replace.yaml}]
configMapGenerator: [{name: made, files: [data.txt], envs: [a.env]}]
secretGenerator: [{name: secret, files: [Secret.a.default.key]}]
transformers: [labels.yaml]
";
const CHART: &str = "helmCharts: [{name: shop, releaseName: shop, additionalValuesFiles: [more.yaml]}]\n";
const INPUTS: usize = 16;

/// Puts input number `input` in one of its two states. A file keeps its size and its modification time.
fn put(site: &Site, input: usize, state: bool) {
    let v = if state { "b" } else { "a" };
    let (path, text) = match input {
        0 => ("overlay/kustomization.yaml", format!("{OVERLAY}namePrefix: {v}\n")),
        1 => (
            "base/kustomization.yaml",
            format!("resources: [a.yaml]\n{CHART}commonAnnotations: {{base: {v}}}\n"),
        ),
        2 => ("base/a.yaml", config_map("a", v)),
        3 => ("extra/kustomization.yaml", format!("kind: Component\ncommonAnnotations: {{extra: {v}}}\n")),
        4 => ("overlay/patch.yaml", config_map("a", v).replace("key", "patched")),
        5 => (
            "overlay/replace.yaml",
            format!(
                "source: {{name: a}}\ntargets: [{{select: {{name: a}}, fieldPaths: [data.{v}], options: {{create: true}}}}]"
            ),
        ),
        6 => ("overlay/data.txt", v.into()),
        7 => ("overlay/a.env", format!("A={v}")),
        8 => ("overlay/Secret.a.default.key", v.into()),
        9 => (
            "overlay/labels.yaml",
            format!(
                "{{apiVersion: builtin, kind: LabelTransformer, metadata: {{name: l}}, labels: {{l: {v}}}, \
                 fieldSpecs: [{{path: metadata/labels, create: true}}]}}"
            ),
        ),
        10 => ("base/charts/shop/values.yaml", format!("own: {v}\n")),
        11 => ("base/more.yaml", format!("more: {v}\n")),
        12 => ("base/charts/shop/file.txt", v.into()),
        13 => ("base/charts/shop/.helmignore", format!("{v}.yaml\n")),
        14 => return drop(site.sh(&format!("ln -sfn linked-{v} link"))),
        _ => {
            let other = if state { "a" } else { "b" };
            return drop(site.sh(&format!("cd base/charts/shop && touch {v}.new && rm -f {other}.new")));
        }
    };
    site.write(path, text);
    let file = std::fs::File::open(site.path(path)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}

fn fixture() -> Site {
    let used = r#"{{ .Values.own }}{{ .Values.more }}{{ .Files.Get "file.txt" }}{{ range $p, $_ := .Files.Glob "*.new" }}{{ $p }}{{ end }}"#;
    let site = Site::new(&[
        (".gitignore", "artifacts.yaml\n"),
        ("base/charts/shop/Chart.yaml", &chart_file("shop")),
        ("base/charts/shop/templates/used.yaml", &config_map("used", used)),
    ]);
    for v in ["a", "b"] {
        site.write(&format!("base/charts/shop/templates/{v}.yaml"), config_map(&format!("chart-{v}"), v));
        site.write(
            &format!("linked-{v}/kustomization.yaml"),
            format!("configMapGenerator: [{{name: link-{v}}}]\n"),
        );
    }
    (0..INPUTS).for_each(|input| put(&site, input, false));
    site
}

/// Each input is changed once, in any order, with some changes taken back at once.
fn edits() -> impl Strategy<Value = Vec<usize>> {
    let order = Just((0..INPUTS).collect::<Vec<_>>()).prop_shuffle();
    (order, any::<[bool; INPUTS]>()).prop_map(|(order, is_undone)| {
        order.into_iter().flat_map(|input| vec![input; 1 + usize::from(is_undone[input])]).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_cache_is_never_stale(edits in edits()) {
        let (site, mut states, mut seen) = (fixture(), [false; INPUTS], BTreeSet::new());
        for edit in [None].into_iter().chain(edits.into_iter().map(Some)) {
            if let Some(input) = edit {
                states[input] ^= true;
                put(&site, input, states[input]);
            }
            let built = site.json("build overlay");
            prop_assert_eq!(site.read("overlay/artifacts.yaml"), site.sh("kustomize build --enable-helm overlay"));
            // Each edit shows in the render, and a state that was seen before comes from the cache.
            prop_assert_eq!(&built["changed"], true, "input {:?}", edit);
            prop_assert_eq!(&built["cached"], !seen.insert(states));
        }
    }
}

#[test]
fn a_template_that_answers_differently_each_time_is_not_cached() {
    let site = Site::new(&[
        ("shop/Chart.yaml", &chart_file("shop")),
        ("shop/templates/a.yaml", &config_map("a", "x{{ tpl .Values.text . }}")),
        ("values.yaml", "text: '{{ now | date \"05.000000000\" }}'\n"),
    ]);
    let build = || site.ok("build shop --stdout --values values.yaml");
    assert_ne!(build(), build());
}

#[test]
fn another_kustomize_renders_anew() {
    let mut site = Site::project();
    site.prepend_to_path("shims");
    // A version manager's shim does not change when the version that it stands for does.
    site.script("../shims/kustomize", &format!("cat '{}'", site.path("../version").display()));
    for version in ["one\n", "two\n"] {
        site.write("../version", version);
        assert_eq!(site.ok("build --stdout"), version);
    }
}

#[test]
fn it_holds_no_secret_in_clear_and_survives_damage() {
    let value = random(3, 24);
    let site = Site::with_secret(&value);
    site.ok("build --split");
    site.ok("secrets encrypt");
    assert_eq!(site.json("build")["cached"], true);
    let (render, encoded) = (site.read(ARTIFACTS), site.sh(&format!("printf {value} | base64")));
    assert_has(&render, encoded.trim());
    assert_lacks(&site.sandbox.stored(), &value);
    assert_lacks(&site.sandbox.stored(), encoded.trim());

    site.sh("truncate --size=-1 \"$LOCKGATE_HOME\"/cache/renders/*");
    assert_eq!(site.json("build")["cached"], false);
    assert_eq!(site.read(ARTIFACTS), render);
}
