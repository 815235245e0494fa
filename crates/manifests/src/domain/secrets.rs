//! A domain's store of secrets. No finding here has a line, since each line is a value.

use lockgate_project::secrets::{State, Store};
use lockgate_project::{Domain, Project, Renderer};

use crate::fields::Fields;
use crate::files::{Files, join, name_of};
use crate::flaw::rules;
use crate::notes::Notes;

rules! {
    UNENCRYPTED = "secret_not_encrypted", Warning, "Stored secret has no encrypted copy",
        "Run `lockgate secrets encrypt`, and commit the `.enc` file. Until then this machine holds the only copy.";
    STALE = "secret_stale", Warning, "Stored secret differs from its encrypted copy",
        "Keep your value with `lockgate secrets encrypt`, or take the committed one with `lockgate secrets decrypt --force`.";
    MANIFEST = "secret_manifest_in_store", Warning, "Unencrypted Secret manifest in the store",
        "Store each value with `lockgate secrets set` and read it with a `secretGenerator`, or encrypt the file with SOPS.";
    SHADOWED = "secret_in_flat_store", Warning, "Secret is also in the flat store",
        "Keep the right value in the domain's store, and remove the copy in `.secrets`.";
}

pub(super) fn check(renderer: Renderer, project: &Project, domain: &Domain, notes: &mut Notes) {
    let files = Files(&project.bounds);
    let own = join(&files.name(&domain.folder), "secrets");
    let entries =
        match Store::of(project, domain).and_then(|store| store.list(renderer.home, renderer.toolchain)) {
            Ok(entries) => entries,
            Err(error) => return notes.skip(&own, error.to_string()),
        };
    let flat = join(&files.name(&project.root), ".secrets");
    for entry in &entries {
        let (path, name) = (&entry.file, name_of(&entry.file));
        match entry.state {
            State::Plaintext => {
                _ = notes.add_path(
                    &UNENCRYPTED,
                    path,
                    format!("{name} is not encrypted: it has no `.enc` twin"),
                )
            }
            State::Stale => {
                _ = notes.add_path(
                    &STALE,
                    path,
                    format!("{name} is stale: its `.enc` twin holds another value"),
                )
            }
            State::Unverified => {
                notes.skip(path, "it was not compared with its `.enc` twin: that needs sops and a key")
            }
            State::Encrypted | State::NeedsDecrypt => {}
        }
        let twin = join(&flat, name);
        if let Some((value, copy)) = files.bytes(path).zip(files.bytes(&twin))
            && files.resolve(path) != files.resolve(&twin)
        {
            let relation = if value == copy { "is duplicated in" } else { "differs from its copy in" };
            notes.add_path(&SHADOWED, path, format!("{name} {relation} {flat}"));
        }
    }
    let is_sealed = |path: &str| path.ends_with(".enc") || path.ends_with(".age");
    let others = files
        .list(&own)
        .into_iter()
        .filter(|path| !is_sealed(path) && !entries.iter().any(|it| it.file == *path));
    for file in others.filter_map(|path| files.read(&path)) {
        let mut documents = lockgate_yaml::documents(&file.text).map_while(Result::ok);
        if documents.any(|it| (it.has("data") || it.has("stringData")) && !it.has("sops")) {
            notes.add_path(
                &MANIFEST,
                &file.path,
                format!("{} has unencrypted `data` or `stringData`", name_of(&file.path)),
            );
        }
    }
}
