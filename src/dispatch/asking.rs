//! Puts a run's questions to a person, one at a time, with the script paused.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::hooks::{Unanswered, consult};
use crate::approval::Approver;
use crate::clock::RunClock;
use crate::resources::Held;
use crate::{Approval, Call, Decision, Question, Via, lock};

/// Calls that threads make together come a little apart. A question waits for such a gap,
const QUIET_GAP: Duration = Duration::from_millis(40);
/// but no longer than this.
const LONGEST_GATHERING: Duration = Duration::from_millis(400);
/// What one question shows of other calls, so that a person can read it.
const MAX_OTHER_CALLS: usize = 99;
const MAX_SHOWN_BYTES: usize = 32 << 10;
/// After so many unanswered questions in a row, nobody is there. A loop would else wait for days.
const MAX_EXPIRIES: usize = 2;

/// What came of a question, or why it couldn't be asked.
pub(super) type Response = Result<Approval, String>;

pub(super) struct Questions {
    approver: Approver,
    time_limit: Duration,
    /// Held by the call that a person is being asked about.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<QuestionsState>,
}

#[derive(Default)]
struct QuestionsState {
    waiting: Vec<WaitingCall>,
    tools_approved_for_run: HashSet<String>,
    expiries_in_a_row: usize,
}

struct WaitingCall {
    call: Arc<Held<Call>>,
    /// The length of its arguments as text.
    bytes: usize,
    arrived: Instant,
    respond: oneshot::Sender<Response>,
}

/// Takes a call off the list when it stops waiting for any reason.
struct OnList<'a>(&'a Questions, u64);

impl Drop for OnList<'_> {
    fn drop(&mut self) {
        let waiting = &mut lock(&self.0.state).waiting;
        waiting.retain(|each| each.call.get().call_number != self.1);
    }
}

impl Questions {
    pub(super) fn new(approver: Approver, time_limit: Duration) -> Self {
        Self {
            approver,
            time_limit,
            turn: tokio::sync::Mutex::default(),
            state: Mutex::default(),
        }
    }

    /// The answer that earlier ones give for a call of this tool, if they give one.
    pub(super) fn standing_answer(&self, tool: &str) -> Option<Approval> {
        let state = lock(&self.state);
        if state.tools_approved_for_run.contains(tool) {
            return Some(Approval::Approved);
        }
        (state.expiries_in_a_row >= MAX_EXPIRIES).then_some(Approval::Expired)
    }

    /// Waits until a person has answered for this call, whose arguments take `bytes` as text.
    pub(super) async fn ask(
        &self,
        call: Held<Call>,
        bytes: usize,
        clock: &RunClock,
    ) -> (Held<Call>, Response) {
        let call = Arc::new(call);
        let (respond, response) = oneshot::channel();
        let on_list = OnList(self, call.get().call_number);
        lock(&self.state).waiting.push(WaitingCall {
            call: Arc::clone(&call),
            bytes,
            arrived: Instant::now(),
            respond,
        });
        let response = tokio::select! {
            biased;
            Ok(response) = response => response,
            response = self.ask_in_turn(call.get(), bytes, clock) => response,
        };
        drop(on_list);
        let call = Arc::into_inner(call).expect("only the list shared it");
        (call, response)
    }

    async fn ask_in_turn(&self, call: &Call, bytes: usize, clock: &RunClock) -> Response {
        let _turn = self.turn.lock().await;
        if let Some(approval) = self.standing_answer(&call.tool) {
            return Ok(approval);
        }
        let standstill = clock.stop();
        if call.via == Via::Ptc {
            _ = tokio::time::timeout(LONGEST_GATHERING, self.quiet_gap()).await;
            standstill.pause_script().await;
        }
        let question = self.question_about(call, bytes);
        let others = question.also_waiting.iter();
        let shown: HashSet<u64> = others.map(|other| other.call_number).collect();

        let decision = match consult(self.time_limit, || self.approver.ask(question)).await {
            Ok(decision) => decision.map(Some),
            Err(Unanswered::Panicked) => Err("the approver panicked".to_owned()),
            Err(Unanswered::TimedOut) => Ok(None),
        };
        lock(&self.state).apply(decision, call, &shown)
    }

    /// Completes when no call has joined the list for a moment.
    async fn quiet_gap(&self) {
        let gap_ends = || Some(lock(&self.state).waiting.last()?.arrived + QUIET_GAP);
        while let Some(end) = gap_ends().filter(|end| *end > Instant::now()) {
            tokio::time::sleep_until(end).await;
        }
    }

    fn question_about(&self, call: &Call, mut bytes: usize) -> Question {
        let mut also_waiting = Vec::new();
        for waiting in &lock(&self.state).waiting {
            let other = waiting.call.get();
            let belongs = other.tool == call.tool && other.call_number != call.call_number;
            let fits =
                also_waiting.len() < MAX_OTHER_CALLS && bytes + waiting.bytes <= MAX_SHOWN_BYTES;
            if belongs && fits {
                bytes += waiting.bytes;
                also_waiting.push(other.clone());
            }
        }
        let call = call.clone();
        Question { call, also_waiting }
    }
}

impl QuestionsState {
    /// Answers the calls `shown` beside `call`, if the decision covers them. With none, time ran out.
    fn apply(
        &mut self,
        decision: Result<Option<Decision>, String>,
        call: &Call,
        shown: &HashSet<u64>,
    ) -> Response {
        if decision == Ok(Some(Decision::YesForRun)) {
            self.tools_approved_for_run.insert(call.tool.clone());
        }
        let is_for_one = matches!(decision, Ok(Some(Decision::Yes | Decision::No)));
        let response = decision.map(|decision| match decision {
            Some(Decision::Yes | Decision::YesToAll | Decision::YesForRun) => Approval::Approved,
            Some(Decision::No | Decision::NoToAll) => Approval::Declined,
            None => Approval::Expired,
        });
        self.expiries_in_a_row = match response {
            Ok(Approval::Expired) => self.expiries_in_a_row + 1,
            _ => 0,
        };
        if !is_for_one {
            let was_shown = |each: &mut WaitingCall| shown.contains(&each.call.get().call_number);
            for WaitingCall { call, respond, .. } in self.waiting.extract_if(.., was_shown) {
                drop(call);
                _ = respond.send(response.clone());
            }
        }
        response
    }
}
