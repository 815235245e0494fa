//! What a pipeline uses of Lockgate, tried with the real pre-commit, actionlint, shells and a schema validator.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::peers::Peers;
use super::sandbox::Sandbox;

pub fn run(peers: &Peers, sandbox: &Sandbox) -> Result<()> {
    let mut actionlint = peers.command("actionlint");
    crate::run(actionlint.arg(crate::root().join("examples/github-actions.yml")))?;
    println!("ok: actionlint");
    let shell = Shell { peers, sandbox };
    shell.pre_commit()?;
    shell.completions()?;
    shell.schemas()
}

struct Shell<'a> {
    peers: &'a Peers,
    sandbox: &'a Sandbox,
}

impl Shell<'_> {
    /// Runs a Bash script in the project, with `lockgate` on its `PATH`. It must end with `code` and print `words`.
    fn expect(&self, script: &str, code: i32, words: &str) -> Result<()> {
        let mut bash = self.peers.in_sandbox("bash", self.sandbox);
        bash.args(["-ec", &format!("PATH=$BIN:$PATH; exec 2>&1; {script}")]);
        bash.env("BIN", self.sandbox.lockgate.parent().context("no folder")?).env("SOURCE", crate::root());
        let output = bash.output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(
            output.status.code() == Some(code) && said.contains(words),
            "{script}: {}\n{said}",
            output.status
        );
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.sandbox.folder().join("project").join(name), text)?)
    }

    fn pre_commit(&self) -> Result<()> {
        let set_up = r#"
            git config --global user.name test; git config --global user.email test@example.com
            git init -q ../hooks; cp "$SOURCE/.pre-commit-hooks.yaml" ../hooks
            git -C ../hooks add .; git -C ../hooks commit -qm hooks; git -C ../hooks tag v1
            pre-commit validate-manifest ../hooks/.pre-commit-hooks.yaml; pre-commit install"#;
        let hooks = ["lockgate-check", "lockgate-lint", "lockgate-audit"].map(|id| json!({"id": id}));
        let repo = json!({"repo": self.sandbox.folder().join("hooks"), "rev": "v1", "hooks": hooks});
        self.write(".pre-commit-config.yaml", &json!({"repos": [repo]}).to_string())?;
        self.expect(set_up, 0, "installed")?;
        self.expect("git add .; git commit -m conflict", 1, "merge_conflict_markers")?;
        self.expect("echo mended > notes.txt; git commit -m unstaged", 1, "merge_conflict_markers")?;
        self.expect("git commit -am mended", 0, "Passed")?;
        let container = json!({"name": "a", "imag": "a:1", "securityContext": {"privileged": true}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [container]}});
        self.write("pod.yaml", &pod.to_string())?;
        self.expect("git add .; git commit -m pod", 1, "did you mean `image`")?;
        self.expect("pre-commit run lockgate-audit --all-files", 1, "pss_baseline_privileged")?;
        println!("ok: pre-commit");
        Ok(())
    }

    fn completions(&self) -> Result<()> {
        let bash = "source <(lockgate completions bash); COMP_WORDS=(lockgate findings rem); COMP_CWORD=2
            _lockgate lockgate rem findings; echo ${COMPREPLY[*]}";
        self.expect(bash, 0, "remediate")?;
        println!("ok: completions");
        Ok(())
    }

    /// The schema and Lockgate must agree on each file.
    fn schemas(&self) -> Result<()> {
        let validate = |schema: &str, file: &str| {
            format!(r#"check-jsonschema --schemafile "$SOURCE/schemas/{schema}.json" {file}"#)
        };
        self.expect(r#"check-jsonschema --check-metaschema "$SOURCE"/schemas/*.json"#, 0, "ok")?;
        let options = |options| json!({"gate_options": {"large_file_tracked": options}});
        let configs = [
            (
                json!({"ignore": ["css_lint"], "severity": {"k8s_audit": "info"}, "exclude_paths": ["a"]}),
                true,
            ),
            (options(json!({"threshold_mb": 0.5, "enabled": true, "skip_default_data_dirs": false})), true),
            (json!({"ignore": ["css_lnit"]}), false),
            (json!({"severity": {"css_lint": "fatal"}}), false),
            (json!({"exclude": []}), false),
            (options(json!({"threshold_mb": "5"})), false),
            (options(json!({"report_loopback": true})), false),
            (options(json!({"disabled_rules": ["from_latest"]})), false),
        ];
        for (config, is_sound) in configs {
            self.write(".lockgate.json", &config.to_string())?;
            self.expect(&validate("config", ".lockgate.json"), if is_sound { 0 } else { 1 }, "")?;
            self.expect("lockgate check --fail-on never", if is_sound { 0 } else { 2 }, "")?;
        }
        let spec = validate("cluster", "clusters/local/cluster.yaml");
        self.expect(&format!("rm .lockgate.json; lockgate init; {spec}"), 0, "ok")?;
        let spoil = "echo '  build: {artifacts: many}' >> clusters/local/cluster.yaml";
        self.expect(&format!("{spoil}; {spec}"), 1, "many")?;
        println!("ok: schemas");
        Ok(())
    }
}
