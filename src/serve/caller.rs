//! Whose a request is. Nothing of one caller's reaches another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hyper::http::request::Parts;
use rmcp::model::Extensions;
use tokio_util::sync::CancellationToken;

/// The default is the one client on stdio.
#[derive(Default)]
pub(super) struct Caller {
    /// Its runs' `session_id`, which owns their sessions and kept output.
    pub(super) id: Option<Arc<str>>,
    /// Cancels its runs.
    pub(super) gone: CancellationToken,
    has_greeted: AtomicBool,
}

impl Caller {
    pub(super) fn with_id(id: Arc<str>) -> Arc<Self> {
        Arc::new(Self {
            id: Some(id),
            ..Self::default()
        })
    }

    /// The caller that was put on a message's HTTP request.
    pub(super) fn over_http(extensions: &Extensions) -> Option<&Arc<Self>> {
        extensions.get::<Parts>()?.extensions.get()
    }

    /// True only once, however often a client says that it is ready.
    pub(super) fn is_first_greeting(&self) -> bool {
        !self.has_greeted.swap(true, Ordering::Relaxed)
    }
}
