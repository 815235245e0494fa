//! Base images, users and `ADD` in Dockerfiles.

mod reader;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use lockgate_findings::{About, Hit, Rule, Severity};

use super::image::{Image, UNKNOWN, expand};
use super::{contains_any, is_incidental, is_within, listed, words};
use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::path::{FilePath, Kinds};
use crate::repo::Repo;
use reader::Instruction;

pub static DOCKERFILE_LINT: Gate = Gate {
    about: About {
        id: "dockerfile_lint",
        title: "Dockerfiles",
        description: "Reports base images that are not pinned and images that run as root, in any Dockerfile or \
            Containerfile. Build arguments are expanded, and only the user that the last stage ends with counts. \
            Findings in development and example images are info.",
        severity: Severity::Warning,
        tags: &["containers", "security", "build"],
        rules: &[&FROM_UNTAGGED, &FROM_LATEST, &MISSING_USER, &USER_ROOT, &ADD_INSTRUCTION, &NO_DOCKERFILE],
    },
    options: &["suggest_when_missing"],
    skips: Kinds::NOT_AUTHORED,
    each_file: Some(FileCheck::new(is_dockerfile, check)),
    whole_repo: Some(suggest),
    ..Gate::BLANK
};

static FROM_UNTAGGED: Rule = Rule {
    id: "from_untagged",
    severity: Severity::Warning,
    title: "Base image has no tag",
    advice: "Add a version tag or a digest to the image, so that the same commit builds on the same base.",
};
static FROM_LATEST: Rule = Rule {
    id: "from_latest",
    severity: Severity::Warning,
    title: "Base image is `latest`",
    advice: "Replace `latest` with a version, or add a digest, so that the same commit builds on the same base.",
};
static MISSING_USER: Rule = Rule {
    id: "missing_user",
    severity: Severity::Warning,
    title: "Image sets no user",
    advice: "Add `USER` with an unprivileged user to the last stage, and give that user the files it must write.",
};
static USER_ROOT: Rule = Rule {
    id: "user_root",
    severity: Severity::Warning,
    title: "Image runs as root",
    advice: "Switch to an unprivileged user after the steps that need root.",
};
static ADD_INSTRUCTION: Rule = Rule {
    id: "add_instruction",
    severity: Severity::Info,
    title: "`ADD` is used",
    advice: "Use `COPY` for local files. `ADD` also unpacks archives and downloads; give a download a `--checksum`.",
};
static NO_DOCKERFILE: Rule = Rule {
    id: "no_dockerfile",
    severity: Severity::Info,
    title: "No Dockerfile",
    advice: "Add a Dockerfile if the project ships as a container. Reported only with `suggest_when_missing`.",
};

/// Official images that set no user and do not give up root when they start.
const ROOT_BASES: &str = "scratch alpine busybox debian ubuntu fedora centos rockylinux almalinux amazonlinux \
    oraclelinux archlinux buildpack-deps node python pypy golang rust ruby perl elixir erlang haskell swift dart \
    openjdk java eclipse-temurin amazoncorretto maven gradle tomcat";
/// Signs that a container starts as root on purpose, and hands over to another user.
const HANDOVERS: &[&str] = &[
    "gosu",
    "su-exec",
    "setpriv",
    "runuser",
    "s6-",
    "supervisor",
    "PUID",
    "sshd",
    "systemd",
    "cron",
    "nginx",
    "apache2",
];

fn is_dockerfile(path: &FilePath) -> bool {
    const OTHER_LANGUAGES: &str = "dockerignore containerignore md rst txt html json yml yaml toml xml go py rs js \
        mjs ts tsx rb java kt cs c h cpp php lua vim el sh snap svg png j2 jinja jinja2 tmpl tpl template erb ejs \
        hbs mustache in m4 patch diff wasm scm";
    let name = path.name();
    contains_any(name, &["dockerfile", "containerfile"])
        && (words(name).next().into_iter().chain(words(name).last()))
            .any(|word| listed("dockerfile containerfile", word))
        && !listed(OTHER_LANGUAGES, path.extension())
}

fn suggest(repo: &Repo, report: &mut Report) {
    if repo.options.suggest_when_missing
        && !repo.files().iter().any(|file| is_dockerfile(&FilePath::new(&file.path)))
    {
        report.push(Hit::new(&NO_DOCKERFILE, "", "the project has no Dockerfile"));
    }
}

type Variables = HashMap<String, String>;

struct Stage<'a> {
    from: &'a Instruction,
    body: &'a [Instruction],
    /// With build arguments expanded.
    base: String,
    /// The earlier stage that `base` names.
    parent: Option<usize>,
}

fn check(file: &File, _: &Options, report: &mut Report) {
    if !is_within(1, file, report) {
        return;
    }
    let instructions: Vec<Instruction> = reader::instructions(file.text).collect();
    let (preamble, rest) =
        instructions.split_at(instructions.iter().take_while(|it| it.keyword != "FROM").count());
    let mut globals = Variables::default();
    for argument in preamble.iter().filter(|it| it.keyword == "ARG") {
        assign(argument, &mut globals, &Variables::default());
    }
    let stages = stages(rest, &globals);
    // An image in which something is built or packaged is a tool too.
    let is_tool = is_incidental(file.path)
        || words(file.path.full)
            .any(|word| listed("build builder builds packaging action actions cross", word));
    let unpinned = stages.iter().filter_map(|stage| unpinned(file, stage));
    for hit in unpinned.chain(root_user(file, &stages, &globals)) {
        report.push(hit.info_if(is_tool));
    }
    for add in rest.iter().filter(|it| it.keyword == "ADD" && !it.arguments.contains("--checksum")) {
        report.push(
            Hit::new(&ADD_INSTRUCTION, &add.arguments, "`ADD` does more than copy")
                .at(file.site(add.span.clone())),
        );
    }
}

fn stages<'a>(instructions: &'a [Instruction], globals: &Variables) -> Vec<Stage<'a>> {
    let mut names: HashMap<String, usize> = HashMap::default();
    let stage = |(index, part): (usize, &'a [Instruction])| {
        let mut operands = part[0].operands();
        let base = substitute(operands.next().unwrap_or_default(), globals);
        let parent = names.get(&base.to_ascii_lowercase()).copied();
        names.extend(operands.nth(1).map(|name| (name.to_ascii_lowercase(), index)));
        Stage { from: &part[0], body: &part[1..], base, parent }
    };
    instructions.chunk_by(|_, next| next.keyword != "FROM").enumerate().map(stage).collect()
}

fn substitute(word: &str, variables: &Variables) -> String {
    expand(word, &|name| variables.get(name).map(String::as_str))
}

/// Carries out an `ARG` or `ENV`.
fn assign(instruction: &Instruction, variables: &mut Variables, globals: &Variables) {
    let mut operands = instruction.operands();
    while let Some(operand) = operands.next() {
        let (name, value) = match operand.split_once('=') {
            Some((name, value)) => (name, Some(substitute(value, variables))),
            None if instruction.keyword == "ENV" => {
                (operand, operands.next().map(|it| substitute(it, variables)))
            }
            None => (operand, globals.get(operand).cloned()),
        };
        variables.extend(value.map(|value| (name.to_owned(), value)));
    }
}

fn unpinned(file: &File, stage: &Stage) -> Option<Hit> {
    let image = Image::parse(&stage.base);
    let is_reference =
        stage.base.chars().all(|c| c.is_ascii_alphanumeric() || c == UNKNOWN || "._-/:".contains(c));
    if stage.parent.is_some() || image.has_digest || !is_reference || matches!(image.name, "" | "scratch") {
        return None;
    }
    let shown = stage.base.replace(UNKNOWN, "…");
    let hit = match image.tag {
        Some("latest") => {
            Hit::new(&FROM_LATEST, &stage.base, format!("`{shown}` changes with every release"))
        }
        // Capitals are a placeholder: no image has them in its name.
        None if !image.short_name().contains(|c: char| c == UNKNOWN || c.is_ascii_uppercase()) => {
            Hit::new(&FROM_UNTAGGED, &stage.base, format!("`{shown}` has no tag, so it means `latest`"))
        }
        _ => return None,
    };
    let is_default = stage.from.operands().next().is_some_and(|written| written.contains('$'));
    let has_no_versions = contains_any(image.name, &["distroless/", "cgr.dev/", "archlinux", "kali-rolling"]);
    // A lone word that is no well-known image is often one built beside it, or a named build context.
    let may_be_local = !image.name.contains('/') && !listed(ROOT_BASES, image.name) && !is_server(&image);
    Some(hit.at(file.site(stage.from.span.clone())).info_if(is_default || has_no_versions || may_be_local))
}

/// Official images that start as root and run their workers as another user.
fn is_server(image: &Image) -> bool {
    listed(
        "nginx httpd php wordpress postgres mysql mariadb mongo redis rabbitmq memcached haproxy caddy",
        image.name,
    )
}

fn root_user(file: &File, stages: &[Stage], globals: &Variables) -> Option<Hit> {
    let mut lineage: Vec<&Stage> =
        std::iter::successors(stages.last(), |stage| stage.parent.map(|parent| &stages[parent])).collect();
    let last = *lineage.first()?;
    lineage.reverse();
    let mut variables = Variables::default();
    let (mut user, mut command, mut hands_over) = (None, None, false);
    for stage in &lineage {
        for instruction in stage.body {
            match instruction.keyword.as_str() {
                "ARG" | "ENV" => assign(instruction, &mut variables, globals),
                "USER" => user = Some((instruction, substitute(&instruction.arguments, &variables))),
                _ => {}
            }
            hands_over |= contains_any(&instruction.arguments, HANDOVERS);
        }
        command =
            stage.body.iter().find(|it| matches!(it.keyword.as_str(), "CMD" | "ENTRYPOINT")).or(command);
    }
    let site =
        |instruction: &Instruction| file.site_within(instruction.span.clone(), &[last.from.span.start]);
    let base = Image::parse(&lineage[0].base);
    let by_design = hands_over || is_server(&base) || command.is_some_and(starts_shell_or_wrapper);
    if let Some((instruction, name)) = user {
        let is_root = matches!(name.split(':').next(), Some("root" | "0"));
        let hit = Hit::new(&USER_ROOT, "", "the last `USER` is root, so the container runs as root");
        return is_root.then(|| hit.at(site(instruction)).info_if(by_design));
    }
    if contains_any(
        &lineage[0].base,
        &["nonroot", "non-root", "unprivileged", "rootless", "chiseled", "cgr.dev/", "bitnami/"],
    ) {
        return None;
    }
    let is_root_base = listed(ROOT_BASES, base.name)
        || contains_any(base.name, &["gcr.io/distroless/", "microsoft.com/dotnet/"]);
    let message = match is_root_base {
        true => "no `USER` is set, so the container runs as root",
        false => "no `USER` is set, so the container runs as root unless its base image sees to that",
    };
    // What listens on no port is mostly a command-line tool, run on a mounted folder with `--user` or as root.
    let serves = lineage.iter().flat_map(|stage| stage.body).any(|it| it.keyword == "EXPOSE");
    let is_tool = !serves && command?.keyword == "ENTRYPOINT";
    Some(
        Hit::new(&MISSING_USER, "", message)
            .at(site(command?))
            .info_if(by_design || is_tool || !is_root_base),
    )
}

/// A shell makes it a workbench, and an entry script may well change user.
fn starts_shell_or_wrapper(command: &Instruction) -> bool {
    words(&command.arguments).all(|word| listed("usr bin bash sh zsh sleep infinity tail f dev null", word))
        || contains_any(&command.arguments, &["entrypoint", "/init"])
}
