# Each hook runs the `lockgate` on your PATH, once for the whole repository.
- id: lockgate-check
  name: lockgate check
  description: Run the gates over what is about to be committed
  entry: lockgate check --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
- id: lockgate-lint
  name: lockgate lint
  description: Find what would fail to deploy in Kubernetes manifests
  entry: lockgate lint
  language: system
  pass_filenames: false
  files: \.(ya?ml|tpl)$
  stages: [pre-commit, pre-merge-commit, manual]
- id: lockgate-audit
  name: lockgate audit
  description: Find what is unsafe in Kubernetes manifests
  entry: lockgate audit
  language: system
  pass_filenames: false
  files: \.(ya?ml|tpl)$
  stages: [pre-commit, pre-merge-commit, manual]
