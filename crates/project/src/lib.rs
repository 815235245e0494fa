//! Kubernetes projects: layout, build, lint, audit and secrets.
