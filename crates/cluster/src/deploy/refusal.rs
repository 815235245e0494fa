//! The API server's refusals of an object, in words that say what to do.

use lockgate_common::Error;

use super::managers;
use super::plan::Item;
use crate::api::Failure;

/// How validation words a field that cannot be changed. It has no code for that.
const IMMUTABLE: [&str; 7] = [
    "immutable",
    "may not change",
    "may not be changed",
    "cannot change",
    "cannot be changed",
    "updates to",
    "can not be less than",
];
const MOST_FIELDS: usize = 5;

/// Each contested field, with its manager.
pub(super) fn conflicts(failure: &Failure) -> impl Iterator<Item = (&str, &str)> {
    let causes = failure.causes.iter().filter(|_| failure.code == 409);
    causes.filter_map(|(field, message)| {
        Some((field.as_str(), message.strip_prefix("conflict with \"")?.split('"').next()?))
    })
}

pub(super) fn immutable_fields(failure: &Failure) -> Vec<&str> {
    let is_immutable =
        |message: &str| failure.code == 422 && IMMUTABLE.iter().any(|words| verdict(message).contains(words));
    failure
        .causes
        .iter()
        .filter(|(field, message)| !field.is_empty() && is_immutable(message))
        .map(|(field, _)| field.as_str())
        .collect()
}

/// A cause's message without the structure that it may quote, which can be a whole Pod template.
fn verdict(message: &str) -> &str {
    message.rsplit_once("}: ").or(message.rsplit_once("]: ")).map_or(message, |(_, verdict)| verdict)
}

pub(super) fn explain(item: &Item, failure: &Failure) -> Error {
    let id = &item.id;
    let contested: Vec<_> =
        conflicts(failure).map(|(field, manager)| format!("`{field}` is managed by `{manager}`")).collect();
    if !contested.is_empty() {
        return Error::new(format!("{id} has a field conflict"))
            .cause(some_of(&contested))
            .hint("leave the field out of the manifest, or take it with --force");
    }
    let with_managers = |field: &str| match item
        .live
        .as_ref()
        .map(|live| managers::of_field(live, field))
        .unwrap_or_default()
    {
        managers if managers.is_empty() => format!("`{field}` is immutable"),
        managers => format!("`{field}`, managed by `{}`, is immutable", managers.join("` and `")),
    };
    let fixed: Vec<_> = immutable_fields(failure).into_iter().map(with_managers).collect();
    if !fixed.is_empty() {
        return Error::new(format!("{id} cannot be changed in place"))
            .cause(some_of(&fixed))
            .hint("undo that change, or replace the object with --force-recreate");
    }
    let error = failure
        .error(format!("{id} {}", if failure.code == 0 { "could not be sent" } else { "was refused" }));
    let invalid: Vec<_> =
        failure.causes.iter().map(|(field, message)| format!("{field}: {}", verdict(message))).collect();
    match failure.code {
        422 if failure.causes.first().is_some_and(|(field, _)| !field.is_empty()) => {
            error.cause(some_of(&invalid))
        }
        404 if failure.message.starts_with("namespaces ") => {
            error.hint("add the Namespace to the build, or create it first")
        }
        500 if is_webhook_down(failure) => {
            error.hint("see to it that the webhook's Pods run, which they never do on a Local cluster")
        }
        _ => error,
    }
}

pub(super) fn is_webhook_down(failure: &Failure) -> bool {
    failure.message.contains("failed calling webhook")
}

fn some_of(clauses: &[String]) -> String {
    match clauses.split_at_checked(MOST_FIELDS) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}; and {} more", shown.join("; "), rest.len()),
        _ => clauses.join("; "),
    }
}
