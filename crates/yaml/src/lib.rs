//! YAML with source spans and Kubernetes' scalar rules.
