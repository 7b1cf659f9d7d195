//! Calls that wait for a person.

mod decisions;
mod pausing;
mod terminal;

use std::sync::{Arc, Mutex};

use protoagent_tools::{Approval, Decision, Question, Settings};

use crate::tools::Rig;

/// A host that asks about `count`.
fn asking(adjust: impl FnOnce(&mut Settings)) -> Rig {
    Rig::new(|settings| {
        settings.ask.push("count".into());
        adjust(settings);
    })
}

/// The questions that a host has asked.
#[derive(Clone, Default)]
struct Asked(Arc<Mutex<Vec<Question>>>);

impl Asked {
    /// Has the host's questions answered by `decide`. With `None`, it never answers.
    fn by(
        rig: &Rig,
        decide: impl Fn(&Question) -> Option<Decision> + Send + Sync + 'static,
    ) -> Self {
        let asked = Self::default();
        let log = asked.clone();
        rig.host.set_approver(move |question| {
            let decision = decide(&question);
            log.0.lock().unwrap().push(question);
            async move {
                match decision {
                    Some(decision) => decision,
                    None => std::future::pending().await,
                }
            }
        });
        asked
    }

    fn questions(&self) -> Vec<Question> {
        self.0.lock().unwrap().clone()
    }
}

fn approvals(rig: &Rig) -> Vec<Option<Approval>> {
    rig.rows().iter().map(|row| row.approval).collect()
}
