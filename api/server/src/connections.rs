//! Accepting connections, within limits that slow or numerous clients cannot pass.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, getrlimit, setrlimit};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Node, routes};

const MAX_CONNECTIONS: u64 = 2048;
/// Loopback is exempt, as every client of a development network comes from there.
const MAX_CONNECTIONS_A_HOST: usize = 128;
/// Files that the node needs for itself. A connection may take two.
const RESERVED_FILES: u64 = 256;
/// For a request's head to arrive, and so also for an idle connection, whose client may be busy
/// with a proof in WebAssembly.
const HEAD_PATIENCE: Duration = Duration::from_secs(60);
/// For a client to take more of a reply.
const READER_PATIENCE: Duration = Duration::from_secs(30);
/// An upload's head holds its whole payload, in base64.
const MAX_HEAD_BYTES: usize = 192 << 10;

/// A connection's place among all, and among its host's.
pub struct Place {
    _overall: OwnedSemaphorePermit,
    _of_host: Arc<()>,
}

/// Running out of files would fail a write to the chain, so connections get only the spare ones.
fn connection_limit() -> usize {
    let (mut limit, wanted) = (getrlimit(Resource::Nofile), 2 * MAX_CONNECTIONS + RESERVED_FILES);
    limit.current = limit.current.map(|now| now.max(wanted.min(limit.maximum.unwrap_or(wanted))));
    let _ = setrlimit(Resource::Nofile, limit);
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted);
    (files.saturating_sub(RESERVED_FILES) / 2).max(16) as usize
}

fn tune(stream: &TcpStream) -> io::Result<()> {
    // Replies are small and awaited, so Nagle's delay would only add latency.
    stream.set_nodelay(true)?;
    SockRef::from(stream).set_tcp_user_timeout(Some(READER_PATIENCE))
}

/// An upgraded connection as a blocking stream, whose new owner sets its own time-outs.
pub fn detach(upgraded: hyper::upgrade::Upgraded) -> Option<std::net::TcpStream> {
    let stream = upgraded.downcast::<TokioIo<TcpStream>>().ok()?.io.into_inner().into_std().ok()?;
    SockRef::from(&stream).set_tcp_user_timeout(None).ok()?;
    stream.set_nonblocking(false).ok().map(|()| stream)
}

/// Serves the API for ever. Past the limits, a new connection is closed at once.
pub async fn serve(listener: &TcpListener, node: Arc<dyn Node>) {
    let (router, places) = (routes::router(node), Arc::new(Semaphore::new(connection_limit())));
    let mut hosts: HashMap<IpAddr, Arc<()>> = HashMap::new();
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        hosts.retain(|_, count| Arc::strong_count(count) > 1);
        let host = hosts.entry(peer.ip()).or_default();
        let fair = peer.ip().is_loopback() || Arc::strong_count(host) <= MAX_CONNECTIONS_A_HOST;
        let (Ok(overall), true, Ok(())) = (places.clone().try_acquire_owned(), fair, tune(&stream))
        else {
            tracing::debug!(%peer, "refused a connection");
            continue;
        };
        let place = Arc::new(Place { _overall: overall, _of_host: host.clone() });
        let service = TowerToHyperService::new(router.clone());
        let service = hyper::service::service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(place.clone());
            hyper::service::Service::call(&service, request)
        });
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
    }
}
