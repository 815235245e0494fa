//! Kubeconfigs for guests.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

/// How to reach an API server and know it.
#[derive(Clone)]
pub struct Endpoint {
    /// As in a kubeconfig.
    cluster: Value,
    /// It may hold a password, and so goes in no kubeconfig.
    pub(crate) proxy: Option<http::Uri>,
}

impl Endpoint {
    pub fn of(config: &kube::Config) -> Self {
        let url = &config.cluster_url;
        let address = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{address}{}", url.scheme_str().unwrap_or("https"), url.path());
        let mut cluster = json!({"server": server.trim_end_matches('/')});
        if config.accept_invalid_certs {
            cluster["insecure-skip-tls-verify"] = true.into();
        } else if let Some(certificates) = &config.root_cert {
            let pem: String = certificates.iter().map(|der| pem(der)).collect();
            cluster["certificate-authority-data"] = STANDARD.encode(pem).into();
        }
        if let Some(name) = &config.tls_server_name {
            cluster["tls-server-name"] = name.as_str().into();
        }
        Self { cluster, proxy: config.proxy_url.clone() }
    }

    pub(crate) fn is_at(&self, config: &kube::Config) -> bool {
        self.cluster["server"] == Self::of(config).cluster["server"]
    }

    pub(crate) fn kubeconfig(&self, name: &str, namespace: &str, token: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "clusters": [{"name": name, "cluster": self.cluster}],
            "users": [{"name": name, "user": {"token": token}}],
        })
    }
}

fn pem(der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|line| STANDARD.encode(line)).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}
