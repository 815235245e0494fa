use super::site::{Site, assert_has, assert_lacks, chart_file, config_map};

fn with_chart() -> Site {
    Site::new(&[
        ("charts/shop/Chart.yaml", &chart_file("shop")),
        ("charts/shop/values.yaml", "colour: red\nsize: 1\n"),
        (
            "charts/shop/templates/a.yaml",
            &config_map(
                "{{ .Release.Name }}",
                "{{ .Release.Namespace }}-{{ .Values.colour }}-{{ .Values.size }}",
            ),
        ),
        ("blue,big.yaml", "colour: blue\nsize: 2\n"),
        ("green.yaml", "colour: green\n"),
    ])
}

#[test]
fn a_chart_renders_as_helm_does_and_the_last_values_win() {
    let site = with_chart();
    assert_eq!(site.ok("build charts/shop --stdout"), site.sh("helm template shop charts/shop"));
    let yaml = site.ok("build charts/shop --stdout --values blue,big.yaml -f green.yaml --release x -n prod");
    assert_has(&yaml, &config_map("x", "prod-green-2"));
    assert_has(&site.refused("build charts/shop --values none.yaml"), "cannot open none.yaml");
    assert_has(&site.refused("build charts/shop --release No_Name"), "give --release");
}

#[test]
fn the_artifact_is_not_packaged_with_its_chart() {
    let site = with_chart();
    site.ok("build charts/shop --split");
    assert_lacks(&site.sh("helm package charts/shop >/dev/null && tar tzf shop-1.0.0.tgz"), "artifacts");
}

#[test]
fn a_chart_inside_a_kustomization_renders_as_kustomize_does() {
    let site = with_chart();
    let chart =
        "helmCharts:\n- name: shop\n  releaseName: x\n  valuesFile: green.yaml\n  valuesInline: {size: 3}\n";
    site.write("kustomization.yaml", chart);
    let yaml = site.ok("build --stdout");
    assert_has(&yaml, "key: default-green-3");
    assert_eq!(yaml, site.sh("kustomize build --enable-helm"));
    assert_has(&site.refused("build --values green.yaml"), "under `helmCharts`");
}

#[test]
fn a_packed_subchart_renders_and_is_cached_unless_it_is_random() {
    let site = with_chart();
    site.write("part/Chart.yaml", chart_file("part"));
    for (value, is_cached) in [("steady", true), ("{{ randAlpha 8 }}", false)] {
        site.write("part/templates/a.yaml", config_map("part", value));
        site.sh("helm package part --destination charts/shop/charts");
        site.ok("build charts/shop");
        site.ok("build charts/shop");
        let built = site.json("build charts/shop");
        assert_eq!((built["objects"].as_u64(), built["cached"].as_bool()), (Some(2), Some(is_cached)));
    }
}

#[test]
fn a_fault_in_a_template_has_its_line() {
    let site = with_chart();
    site.append("charts/shop/values.yaml", "note: a name that is no secret\n");
    site.write("charts/shop/templates/b.yaml", "\n{{ required \"name a host\" .Values.host }}\n");
    let error = site.refused("build charts/shop");
    assert_has(&error, "error: charts/shop/templates/b.yaml:2: ");
    assert_has(&error, "b.yaml:2:3): name a host");
}
