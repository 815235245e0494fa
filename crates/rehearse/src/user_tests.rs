//! The user's own tests, run against the copy.

use std::path::{Path, PathBuf};
use std::process::Command;

use lockgate_common::{Error, OrFail, Result, fs};
use serde_json::Value;

use crate::Request;
use crate::trial::Trial;

/// Writes the copy's kubeconfig to `file` if anyone is to use it, and runs the command if there is one.
pub(crate) fn run(
    request: &Request,
    file: &Path,
    kubeconfig: impl FnOnce() -> Result<String>,
    trial: &mut Trial,
) -> Result<PathBuf> {
    if request.command.is_empty() && !request.keep {
        return Ok(file.to_owned());
    }
    let text = kubeconfig()?;
    // The parser's complaint could quote a credential.
    let parsed = lockgate_yaml::parse(&text).ok().and_then(|documents| Some(documents.first()?.to_json()));
    let mut kubeconfig = parsed.unwrap_or_default();
    let context = kubeconfig.pointer_mut("/contexts/0/context").and_then(Value::as_object_mut);
    let context = context.ok_or_else(|| Error::new("the copy's kubeconfig has no context"))?;
    context.insert("namespace".into(), trial.main_namespace(request.options.namespace).into());
    fs::write_private(file, kubeconfig.to_string().as_bytes())
        .or_fail(|| format!("cannot write {}", file.display()))?;

    if let [program, arguments @ ..] = request.command {
        let namespaces: Vec<_> =
            trial.namespaces.iter().map(|(live, copy)| format!("{live}={copy}")).collect();
        let mut command = Command::new(program);
        command.args(arguments).env("KUBECONFIG", file).env("LOCKGATE_NAMESPACES", namespaces.join(","));
        if request.is_output_reserved {
            command.stdout(std::io::stderr());
        }
        let status = command.status().map_err(|cause| {
            Error::new(format!("cannot run `{}`", program.display()))
                .cause(cause)
                .hint("check the command after `--`")
        })?;
        trial.failure = (!status.success()).then(|| format!("`{}` ended with {status}", program.display()));
    }
    Ok(file.to_owned())
}
