//! Takes connections, so many at once. Those that haven't shown the token can't crowd out the rest.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Shutdown;
use super::rejection::Rejection;
use super::routes::Routes;
use crate::lock;
use crate::resources::max_connections;

/// How long a request's head may take, a body may take to begin, and a connection may be idle.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// How long a client may take none of an answer, which stays in memory meanwhile.
const PATIENCE_WITH_READER: Duration = Duration::from_secs(20);
/// Of a request's head, and of each connection's buffer.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a client that is still sending gets to notice its answer.
const LINGER: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    routes: Arc<Routes>,
    shutdown: Shutdown,
    /// For connections that have shown the token.
    seats: Arc<Semaphore>,
    max_strangers: usize,
    tasks: TaskTracker,
}

pub(super) struct Connection {
    seats: Arc<Semaphore>,
    seat: Mutex<Option<OwnedSemaphorePermit>>,
    cut_off: CancellationToken,
}

impl Connection {
    /// Counts it among the callers' connections, now that it has shown the token.
    pub(super) fn take_seat(&self) -> Result<(), Rejection> {
        let mut seat = lock(&self.seat);
        if seat.is_none() {
            let taken = Arc::clone(&self.seats).try_acquire_owned();
            let full = |_| Rejection::unavailable("the server has no room for more connections");
            *seat = Some(taken.map_err(full)?);
        }
        Ok(())
    }

    fn is_stranger(&self) -> bool {
        lock(&self.seat).is_none()
    }
}

impl Connections {
    pub(super) fn new(routes: Routes, shutdown: Shutdown) -> Self {
        let most = max_connections();
        Self {
            routes: Arc::new(routes),
            shutdown,
            seats: Arc::new(Semaphore::new(most)),
            max_strangers: most / 2,
            tasks: TaskTracker::new(),
        }
    }

    /// It never ends. Past the limit on strangers, the one that has waited longest is cut off.
    pub(super) async fn accept_from(&self, listener: TcpListener) {
        let mut strangers = VecDeque::<Weak<Connection>>::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Such as a lack of descriptors, which passes.
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            strangers.retain(|each| each.upgrade().is_some_and(|each| each.is_stranger()));
            if strangers.len() >= self.max_strangers
                && let Some(oldest) = strangers.pop_front().and_then(|each| each.upgrade())
            {
                oldest.cut_off.cancel();
            }
            let connection = Arc::new(Connection {
                seats: Arc::clone(&self.seats),
                seat: Mutex::default(),
                cut_off: self.shutdown.over.child_token(),
            });
            strangers.push_back(Arc::downgrade(&connection));

            let cut_off = connection.cut_off.clone();
            let routes = Arc::clone(&self.routes);
            let serving = serve(stream, connection, routes, self.shutdown.closing.clone());
            self.tasks.spawn(cut_off.run_until_cancelled_owned(serving));
            // In a burst, each gets to show its token before the next ones push it out.
            tokio::task::yield_now().await;
        }
    }

    pub(super) async fn all_closed(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// After `closing`, it finishes the response that is under way and takes no other request.
async fn serve(
    mut stream: TcpStream,
    connection: Arc<Connection>,
    routes: Arc<Routes>,
    closing: CancellationToken,
) {
    // An event is small, and mustn't wait for the next.
    _ = stream.set_nodelay(true);
    let mut timed = TimeoutStream::new(&mut stream);
    timed.set_write_timeout(Some(PATIENCE_WITH_READER));
    let answer = |request| async { Ok::<_, Infallible>(routes.answer(request, &connection).await) };
    let mut serving = Box::pin(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(Box::pin(timed)), service_fn(answer)),
    );
    if closing.run_until_cancelled(&mut serving).await.is_none() {
        serving.as_mut().graceful_shutdown();
        _ = serving.await;
        return;
    }
    drop(serving);
    // Closing a socket with unread bytes resets it, and the client may lose the answer.
    let mut nowhere = tokio::io::sink();
    let discarding = tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere));
    closing.run_until_cancelled(discarding).await;
}
