//! Reading Kubernetes objects as JSON, in which any field may be missing.

use serde_json::Value;

/// Paths are JSON pointers. What is missing is empty, or zero.
pub trait Fields {
    fn text(&self, path: &str) -> &str;
    fn number(&self, path: &str) -> i64;
    fn list(&self, path: &str) -> &[Value];
    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)>;

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn kind(&self) -> &str {
        self.text("/kind")
    }

    fn is_being_deleted(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// The condition of this type, if it has this status.
    fn condition(&self, kind: &str, status: &str) -> Option<&Value> {
        self.list("/status/conditions").iter().find(|it| it["type"] == kind && it["status"] == status)
    }

    /// The reference to the object that made this one.
    fn controller(&self) -> Option<&Value> {
        self.list("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
    }
}

impl Fields for Value {
    fn text(&self, path: &str) -> &str {
        self.pointer(path).and_then(Value::as_str).unwrap_or_default()
    }

    fn number(&self, path: &str) -> i64 {
        self.pointer(path).and_then(Value::as_i64).unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.pointer(path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.pointer(path).and_then(Value::as_object).into_iter().flatten()
    }
}

/// Takes `keys` out of the mapping at `path`, if there is one.
pub fn remove(value: &mut Value, path: &str, keys: &[&str]) {
    if let Some(Value::Object(mapping)) = value.pointer_mut(path) {
        mapping.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
