//! The HTTP sessions of the handshake era, which many clients never close.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hyper::HeaderMap;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

const IDLE: Duration = Duration::from_secs(3600);
const MOST: usize = 256;

pub(crate) struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    last_used: Mutex<HashMap<SessionId, Instant>>,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(IDLE);
        // Streams are not resumed, so keep no answers: memory would grow with the rate of calls.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        manager.session_config.sse_retry = None;
        Self { manager: Arc::new(manager), last_used: Mutex::default() }
    }

    /// Notes the use of the session that `headers` name. If there are too many, closes the longest unused.
    pub async fn touch(&self, headers: &HeaderMap) {
        let Some(id) = headers.get("mcp-session-id").and_then(|id| id.to_str().ok()) else { return };
        let surplus = {
            let open = self.manager.sessions.read().await;
            let mut last_used = self.last_used.lock().unwrap_or_else(PoisonError::into_inner);
            last_used.insert(id.into(), Instant::now());
            last_used.retain(|id, _| open.contains_key(id));
            let oldest = last_used.iter().min_by_key(|(_, time)| **time).map(|(id, _)| id.clone());
            oldest.filter(|_| last_used.len() > MOST)
        };
        if let Some(id) = surplus {
            // It fails only if the session has ended by itself.
            let _ = self.manager.close_session(&id).await;
        }
    }
}
