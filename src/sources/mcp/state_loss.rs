//! A server may keep state for its connection, such as a login or an open page. When the
//! connection is replaced, that state goes, and whoever may count on it must hear of it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Call;

/// Far more than are at work at once.
const MAX_REMEMBERED: usize = 256;

/// Who has called a server, and who has yet to hear that its state has gone.
#[derive(Default)]
pub(super) struct StateLoss {
    runs: Callers,
    /// By `session_id`, so that one user's news is never spent on another.
    users: Callers,
}

#[derive(Default)]
struct Callers {
    /// The latest that have called on the present connection.
    present: VecDeque<Arc<str>>,
    /// Those that called on a lost one, and haven't been told.
    untold: VecDeque<Arc<str>>,
}

/// What a run that is about to call has lost.
#[derive(Debug, PartialEq)]
pub(super) enum Lost {
    Nothing,
    /// What earlier runs left there.
    EarlierState,
    /// What its own calls left there.
    OwnState,
}

impl StateLoss {
    pub(super) fn note_call(&mut self, call: &Call) {
        self.runs.note_call(&call.run_id);
        self.users.note_call(&call.session_id);
    }

    /// Notes that the present connection has gone. It may be noted more than once.
    pub(super) fn note_loss(&mut self) {
        self.runs.note_loss();
        self.users.note_loss();
    }

    /// What this call's run must be told. From here on, it counts as told.
    pub(super) fn tell(&mut self, call: &Call) -> Lost {
        let is_news_to_user = self.users.tell(&call.session_id);
        if self.runs.tell(&call.run_id) {
            Lost::OwnState
        } else if is_news_to_user {
            Lost::EarlierState
        } else {
            Lost::Nothing
        }
    }
}

impl Callers {
    fn note_call(&mut self, id: &Arc<str>) {
        if !self.present.contains(id) {
            self.present.push_front(Arc::clone(id));
            self.present.truncate(MAX_REMEMBERED);
        }
    }

    fn note_loss(&mut self) {
        for id in self.present.drain(..).rev() {
            self.untold.push_front(id);
        }
        self.untold.truncate(MAX_REMEMBERED);
    }

    /// Says whether it was untold.
    fn tell(&mut self, id: &Arc<str>) -> bool {
        let was_untold = self.untold.contains(id);
        self.untold.retain(|other| other != id);
        was_untold
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A call of a new run.
    fn call_of(user: &str) -> Call {
        let mut call = Call::new("a", serde_json::json!({}));
        call.session_id = user.into();
        call
    }

    #[test]
    fn each_caller_is_told_once_and_an_unused_connection_is_no_loss() {
        let [one, two, later, stranger] = ["a", "a", "a", "b"].map(call_of);
        let mut loss = StateLoss::default();
        loss.note_loss();
        assert_eq!(loss.tell(&one), Lost::Nothing);

        loss.note_call(&one);
        loss.note_call(&two);
        loss.note_loss();
        assert_eq!(loss.tell(&stranger), Lost::Nothing);
        assert_eq!(loss.tell(&later), Lost::EarlierState);
        assert_eq!(loss.tell(&one), Lost::OwnState);
        assert_eq!(loss.tell(&one), Lost::Nothing);
        assert_eq!(loss.tell(&two), Lost::OwnState);
    }
}
