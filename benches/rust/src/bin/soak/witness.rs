//! What one run's calls tell the soak, apart from the audit.

use std::sync::{Arc, Mutex};

use protoagent_tools::{Call, EventKind, RunOptions};
use tokio::sync::Notify;

use crate::plan::Made;

#[derive(Default)]
pub struct Witness {
    /// The calls whose start was an event.
    began: Mutex<Vec<String>>,
    /// The calls that the policy hook saw.
    judged: Mutex<Vec<String>>,
    pub hang_began: Notify,
}

impl Witness {
    pub fn of(call: &Call) -> &Self {
        call.context::<Arc<Self>>()
            .expect("every run has a witness")
    }

    /// The options of a run that it watches.
    pub fn options(self: &Arc<Self>, mark: &str) -> RunOptions {
        let witness = Arc::clone(self);
        let options = RunOptions::default().session_id(mark);
        options.context(Arc::clone(self)).on_event(move |event| {
            if let EventKind::CallBegan { tool, .. } = &event.kind {
                witness.began.lock().unwrap().push(tool.clone());
            }
        })
    }

    pub fn note_judged(&self, tool: &str) {
        self.judged.lock().unwrap().push(tool.to_owned());
    }

    /// The calls of a run that made them one at a time, and was ended at random.
    pub fn calls(&self) -> Vec<Made> {
        let (began, judged) = (self.began.lock().unwrap(), self.judged.lock().unwrap());
        // Arguments are checked before the hook is asked, and the end may have come between.
        let cut_off = began
            .get(judged.len())
            .map(|tool| (tool.clone(), Some(false)));
        let judged = judged.iter().map(|tool| (tool.clone(), None));
        judged.chain(cut_off).collect()
    }
}
