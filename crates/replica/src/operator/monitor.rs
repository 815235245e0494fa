//! Health endpoints, and metrics in Prometheus' text format.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::queue::Next;
use crate::stop::Stop;

const CONNECTIONS: usize = 64;
const PATIENCE: Duration = Duration::from_secs(5);

type KindAndOutcome = (&'static str, &'static str);

#[derive(Default)]
pub(super) struct Metrics {
    pub is_leader: Cell<bool>,
    /// Whether the last look at the Lease succeeded.
    pub is_connected: Cell<bool>,
    pub tracked: Cell<usize>,
    /// The count and the time spent.
    reconciles: RefCell<BTreeMap<KindAndOutcome, (u64, Duration)>>,
}

impl Metrics {
    pub fn count(&self, kind: &'static str, result: &Result<Next, Stop>, took: Duration) {
        let outcome = match result {
            Ok(_) => "ok",
            Err(Stop::Rejected(..)) => "rejected",
            Err(Stop::Blocked(..)) => "blocked",
            Err(Stop::Passing(_)) => "error",
        };
        let mut reconciles = self.reconciles.borrow_mut();
        let (count, time) = reconciles.entry((kind, outcome)).or_default();
        (*count, *time) = (*count + 1, *time + took);
    }

    fn text(&self) -> String {
        let head =
            |name, kind, help| format!("# HELP lockgate_{name} {help}\n# TYPE lockgate_{name} {kind}\n");
        let gauge =
            |name, help, value: usize| format!("{}lockgate_{name} {value}\n", head(name, "gauge", help));
        let mut text = gauge("leader", "Whether this operator leads.", self.is_leader.get().into());
        text += &gauge("requests", "The requests and receipts that it looks after.", self.tracked.get());
        text += &head("reconcile_seconds", "summary", "Reconciles, by kind and outcome.");
        for ((kind, outcome), (count, time)) in self.reconciles.borrow().iter() {
            let labels = format!(r#"{{kind="{kind}",outcome="{outcome}"}}"#);
            text += &format!("lockgate_reconcile_seconds_count{labels} {count}\n");
            text += &format!("lockgate_reconcile_seconds_sum{labels} {}\n", time.as_secs_f64());
        }
        text
    }

    fn answer(&self, path: &str) -> Response<String> {
        let (status, body) = match path {
            "/readyz" if !self.is_connected.get() => {
                (StatusCode::SERVICE_UNAVAILABLE, "no API server\n".into())
            }
            "/healthz" | "/readyz" => (StatusCode::OK, "ok\n".into()),
            "/metrics" => (StatusCode::OK, self.text()),
            _ => (StatusCode::NOT_FOUND, "not found\n".into()),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain; version=0.0.4"));
        response
    }
}

pub(super) async fn serve(listener: TcpListener, metrics: &Metrics) {
    let accepted = futures::stream::repeat(()).then(|()| listener.accept());
    let answer = async |accepted: std::io::Result<_>| {
        // Out of file descriptors, it would fail again at once.
        let Ok((stream, _)) = accepted else { return tokio::time::sleep(PATIENCE).await };
        let service = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| {
            std::future::ready(Ok::<_, Infallible>(metrics.answer(request.uri().path())))
        });
        let mut server = http1::Builder::new();
        let connection = server.keep_alive(false).serve_connection(TokioIo::new(stream), service);
        // A client that hangs up or dawdles is its own concern.
        let _ = tokio::time::timeout(PATIENCE, connection).await;
    };
    accepted.for_each_concurrent(CONNECTIONS, answer).await;
}
