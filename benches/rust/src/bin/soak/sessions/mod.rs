//! Scenarios of several runs in a session.

mod caller;
mod checked_session;
mod remains;
mod scenarios;

use std::time::Duration;

use futures_util::future::BoxFuture;

use self::caller::Caller;
pub use self::scenarios::{CLOSING, EMPTYING, all};
use crate::fixture::{Hosts, RUN_TIMEOUT};
use crate::plan::Played;

/// The error says what was wrong.
type Checked<T = ()> = Result<T, String>;

/// Who holds a scenario's sessions.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// The program, by a `Session`.
    Program,
    /// A model, by an id that it gives to `execute_code`. It has no way to close one.
    Model,
}

#[derive(Clone, Copy)]
pub struct SessionScenario {
    name: &'static str,
    holder: Holder,
    steps: for<'a> fn(&'a Caller) -> BoxFuture<'a, Checked>,
}

impl SessionScenario {
    pub fn name(&self) -> String {
        match self.holder {
            Holder::Program => format!("a program's session {}", self.name),
            Holder::Model => format!("a model's session {}", self.name),
        }
    }

    /// Plays it once, with `mark` as the `session_id` of its runs.
    pub async fn play(&self, hosts: &Hosts, mark: &str, delay: Duration) -> Played {
        let caller = Caller::new(hosts.clone(), self.holder, mark, delay);
        let checked = tokio::time::timeout(RUN_TIMEOUT * 20, (self.steps)(&caller)).await;
        let checked = checked.unwrap_or_else(|_| Err("it never ended".to_owned()));
        Played {
            fault: checked.err(),
            ..caller.into_record()
        }
    }
}

fn require(holds: bool, what: &str, seen: impl std::fmt::Debug) -> Checked {
    if holds {
        return Ok(());
    }
    Err(format!("expected {what}, but saw {seen:?}"))
}
