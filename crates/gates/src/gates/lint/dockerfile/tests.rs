use crate::testing::{brief, check};

#[track_caller]
fn assert_finds(text: &str, expected: &[&str]) {
    assert_eq!(brief("dockerfile_lint", "Dockerfile", text), expected, "{text}");
}

#[test]
fn every_way_to_name_one() {
    let finds = |path| brief("dockerfile_lint", path, "FROM alpine:latest\n");
    for path in [
        "Containerfile",
        "dockerfile",
        "a/api.Dockerfile",
        "Dockerfile.prod",
        "Dockerfile-web",
        "web.containerfile",
    ] {
        assert_eq!(finds(path), ["1 warning from_latest"], "{path}");
    }
    for path in ["Dockerfile.dev", "examples/a/Dockerfile", ".devcontainer/Dockerfile"] {
        assert_eq!(finds(path), ["1 info from_latest"], "{path}");
    }
    for path in
        ["Dockerfile.dockerignore", "dockerfile.go", "Dockerfile.j2", "dockerfile.md", "tests/Dockerfile"]
    {
        assert_eq!(finds(path), [""; 0], "{path}");
    }
}

#[test]
fn unpinned_bases() {
    assert_finds("from --platform=$BUILDPLATFORM alpine as a\n", &["1 warning from_untagged"]);
    assert_finds("FROM reg.example.com:5000/app\n", &["1 warning from_untagged"]);
    assert_finds("\u{feff}FROM \\\r\n  # why\r\n\r\n  node:latest\r\n", &["1 warning from_latest"]);
    assert_finds("FROM node AS node\nFROM node\n", &["1 warning from_untagged"]);
    assert_finds("ARG A=alpine\nARG B=$A\nFROM \"${B}\"\n", &["3 info from_untagged"]);
    assert_finds("ARG TAG\nFROM $REGISTRY/app:${TAG:-latest}\n", &["2 info from_latest"]);
}

#[test]
fn pinned_and_unknown_bases() {
    for text in [
        "FROM scratch\n",
        "FROM reg.example.com:5000/app:1\n",
        "FROM alpine:latest@sha256:0123\n",
        "ARG A=1 B=\"alpine:3.20\"\nFROM ${B}\n",
        "ARG B\nFROM $B\n",
        "FROM ${B:-alpine:3}\n",
        "FROM alpine:3 AS Build\nFROM build\n",
        "FROM alpine:3 AS base-amd64\nFROM base-${TARGETARCH}\n",
        "FROM {{ image }}\n",
    ] {
        assert_finds(text, &[]);
    }
}

#[test]
fn text_inside_an_instruction_is_no_instruction() {
    assert_finds(
        "FROM a:1\nRUN <<EOF cat - <<-'B'\nFROM x\nEOF\nUSER root\n\tB\nADD a b\n",
        &["7 info add_instruction"],
    );
    assert_finds("FROM a:1\nRUN echo \\ \n  FROM x\n", &[]);
    assert_finds("FROM a:1\nRUN echo \"a <<b\" $((1 << 2))\nUSER 0\n", &["3 warning user_root"]);
    assert_finds(
        "# escape=`\nFROM a:1\nRUN a `\n  FROM x\nWORKDIR C:\\\nUSER root\n",
        &["6 warning user_root"],
    );
}

#[test]
fn only_the_last_user_of_the_last_stage_counts() {
    assert_finds("FROM node:22\nCMD [\"x\"]\n", &["2 warning missing_user"]);
    assert_finds("FROM node:22 AS a\nUSER node\nFROM node:22\nCMD x\n", &["4 warning missing_user"]);
    assert_finds("FROM node:22\nUSER node\nUSER 0:0\nCMD x\n", &["3 warning user_root"]);
    assert_finds("ARG U=root\nFROM node:22 AS a\nARG U\nUSER $U\nFROM a\n", &["4 warning user_root"]);
    for text in [
        "FROM node:22\nUSER root\nRUN true\nUSER node\nCMD x\n",
        "FROM node:22\nCMD x\nUSER node\n",
        "FROM node:22 AS a\nUSER node\nFROM a\nCMD x\n",
        "FROM node:22 AS a\nUSER root\nCMD x\nFROM node:22\nUSER 1000:0\nCMD x\n",
        "FROM gcr.io/distroless/static:nonroot\nCMD [\"x\"]\n",
    ] {
        assert_finds(text, &[]);
    }
}

#[test]
fn root_that_may_be_given_up_is_info() {
    assert_finds("FROM nginx:1.27\nCMD [\"nginx\"]\n", &["2 info missing_user"]);
    assert_finds("FROM corp/base:1\nCMD x\n", &["2 info missing_user"]);
    assert_finds("FROM alpine:3\nRUN apk add su-exec\nCMD x\n", &["3 info missing_user"]);
}

#[test]
fn a_directive_covers_one_instruction() {
    let text = "# l0git: ignore from_latest reason: dev only\nFROM alpine:latest\nFROM node:latest\n";
    assert_finds(text, &["3 warning from_latest"]);
}

#[test]
fn arguments_cannot_grow_without_bound() {
    assert_finds(&format!("ARG A=aa\n{}FROM $A\n", "ARG A=$A$A$A\n".repeat(100)), &[]);
}

#[test]
fn suggests_one_only_when_asked() {
    let config =
        (".lockgate.json", r#"{"gate_options": {"dockerfile_lint": {"suggest_when_missing": true}}}"#);
    assert!(check("dockerfile_lint", &[config]).contains("info[no_dockerfile]"));
    assert_eq!(check("dockerfile_lint", &[config, ("Containerfile", "FROM a:1\n")]), "");
    assert_eq!(check("dockerfile_lint", &[("a.txt", "")]), "");
}
