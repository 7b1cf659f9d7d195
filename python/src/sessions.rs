//! The sessions that Python holds, by number.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use protoagent_tools::Session;

use crate::channel::lock;

#[derive(Default)]
pub(crate) struct Sessions {
    held: Mutex<HashMap<u64, Arc<Session>>>,
    next_number: AtomicU64,
}

impl Sessions {
    pub(crate) fn add(&self, session: Session) -> u64 {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        lock(&self.held).insert(number, Arc::new(session));
        number
    }

    pub(crate) fn get(&self, number: u64) -> Option<Arc<Session>> {
        lock(&self.held).get(&number).cloned()
    }

    pub(crate) fn remove(&self, number: u64) -> Option<Arc<Session>> {
        lock(&self.held).remove(&number)
    }
}
