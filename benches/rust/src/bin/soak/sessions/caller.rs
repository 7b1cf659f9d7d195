//! The user of one scenario's sessions, who notes what the audit must show.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use protoagent_tools::RunOptions;

use super::Holder;
use crate::fixture::Hosts;
use crate::plan::Played;
use crate::witness::Witness;

pub struct Caller {
    pub hosts: Hosts,
    pub holder: Holder,
    pub mark: String,
    /// The moment for whatever happens at random.
    pub delay: Duration,
    record: Mutex<Played>,
}

impl Caller {
    pub fn new(hosts: Hosts, holder: Holder, mark: &str, delay: Duration) -> Self {
        Self {
            hosts,
            holder,
            mark: mark.to_owned(),
            delay,
            record: Mutex::default(),
        }
    }

    pub fn options(&self, witness: &Arc<Witness>) -> RunOptions {
        witness.options(&self.mark)
    }

    /// Gives a name that no other session has.
    pub fn name_session(&self) -> String {
        let mut record = self.record.lock().unwrap();
        record.sessions += 1;
        format!("{}/{}", self.mark, record.sessions)
    }

    pub fn note_run(&self) {
        self.record.lock().unwrap().runs += 1;
    }

    pub fn note_call(&self, tool: &str, success: Option<bool>) {
        let mut record = self.record.lock().unwrap();
        record.calls.push((tool.to_owned(), success));
    }

    pub fn note_calls_seen_by(&self, witness: &Witness) {
        self.record.lock().unwrap().calls.extend(witness.calls());
    }

    pub fn into_record(self) -> Played {
        self.record.into_inner().unwrap()
    }
}
