//! Lint and audit of Kubernetes objects.
