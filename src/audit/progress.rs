//! Makes events of what a server says of a call's progress.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::masking;
use crate::call::ProgressReporter;
use crate::events::EventSender;
use crate::secrets::Secrets;
use crate::{EventKind, lock};

/// A server can report without end, so after this many, reports that come close together are dropped.
const FREE_REPORTS: usize = 100;
const LEAST_GAP: Duration = Duration::from_millis(100);

pub(super) fn reporter(
    sender: EventSender,
    call_number: u64,
    tool: String,
    secrets: Secrets,
) -> ProgressReporter {
    let sent = Mutex::new((0, Instant::now()));
    ProgressReporter(Arc::new(move |progress, total, message| {
        let (count, last) = &mut *lock(&sent);
        if *count >= FREE_REPORTS && last.elapsed() < LEAST_GAP {
            return;
        }
        (*count, *last) = (*count + 1, Instant::now());
        sender.send(EventKind::CallProgress {
            call_number,
            tool: tool.clone(),
            progress,
            total,
            message: message.map(|message| masking::text(message, &secrets)),
        });
    }))
}
