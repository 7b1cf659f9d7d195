//! Starts clients' calls, and keeps those that wait for one to come back with a person's answer.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rmcp::model::{CallToolRequestParams, CallToolResponse, InputRequest, InputRequiredResult};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::caller::Caller;
use super::elicitation;
use super::running::{OpenQuestion, RunningCall, Stage, session_in};
use crate::call::random_id;
use crate::{Host, lock};

/// The name of our one question among a result's `inputRequests`.
const QUESTION_KEY: &str = "approval";
/// A client may never come back. Past this, the call that has waited longest is cancelled.
const MAX_PARKED: usize = 256;

pub(super) struct Calls {
    host: Host,
    tasks: TaskTracker,
    /// Cancels every run, and lets it answer.
    stopping: CancellationToken,
    parked: Mutex<VecDeque<ParkedCall>>,
    hasher: RandomState,
}

struct ParkedCall {
    /// The `requestState` that claims it. It can't be guessed, and works once.
    ticket: String,
    /// Of the request's caller, tool and arguments, so that an answer fits no other.
    request_hash: Option<u64>,
    since: Instant,
    call: RunningCall,
    question: OpenQuestion,
}

impl Calls {
    pub(super) fn new(host: Host) -> Self {
        Self {
            host,
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            parked: Mutex::default(),
            hasher: RandomState::new(),
        }
    }

    pub(super) async fn answer(
        &self,
        request: CallToolRequestParams,
        caller: Arc<Caller>,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.into_owned();
        let arguments = Value::from(request.arguments.unwrap_or_default());
        let can_be_asked = elicitation::is_supported(context);
        let request_hash =
            can_be_asked.then(|| self.hasher.hash_one((&caller.id, &name, &arguments)));
        let call = match request.request_state {
            None => {
                // A client can't cancel a request that has been answered. This shows that it moved on.
                if let Some(id) = session_in(&arguments) {
                    lock(&self.parked).retain(|each| !each.call.is_in_session(id, &caller));
                }
                let Self {
                    host,
                    tasks,
                    stopping,
                    ..
                } = self;
                RunningCall::start(host, name, arguments, caller, context, tasks, stopping)
            }
            Some(ticket) => {
                let ParkedCall { call, question, .. } = self.claim(&ticket, request_hash)?;
                let responses = request.input_responses.unwrap_or_default();
                match responses.get(QUESTION_KEY) {
                    Some(result) => _ = question.respond.send(Ok(elicitation::decision(result))),
                    None if question.respond.is_closed() => {}
                    None => return Ok(self.park(call, question, request_hash)),
                }
                call
            }
        };
        match call.attend(context).await {
            Stage::Done(result) => result.map(CallToolResponse::Complete),
            Stage::Asks(asking) => {
                let (call, question) = *asking;
                Ok(self.park(call, question, request_hash))
            }
        }
    }

    fn park(
        &self,
        call: RunningCall,
        question: OpenQuestion,
        request_hash: Option<u64>,
    ) -> CallToolResponse {
        let ticket = random_id("ask");
        let request = InputRequest::Elicitation(question.request.clone());
        let requests = [(QUESTION_KEY.to_owned(), request)].into();
        let result = InputRequiredResult::new(Some(requests), Some(ticket.clone()));

        // After its question has expired, a call's result is kept as long as cut output is.
        let settings = self.host.settings();
        let life = settings.approval_timeout();
        let life = life.saturating_add(settings.session_idle());
        let mut parked = lock(&self.parked);
        parked.retain(|each| each.since.elapsed() < life);
        if parked.len() == MAX_PARKED {
            parked.pop_front();
        }
        parked.push_back(ParkedCall {
            ticket,
            request_hash,
            since: Instant::now(),
            call,
            question,
        });
        result.into()
    }

    fn claim(&self, ticket: &str, request_hash: Option<u64>) -> Result<ParkedCall, ErrorData> {
        let mut parked = lock(&self.parked);
        let fits = |each: &ParkedCall| each.ticket == ticket && each.request_hash == request_hash;
        let position = parked.iter().position(fits);
        position.and_then(|found| parked.remove(found)).ok_or_else(|| {
            let cause = "no call with this `requestState` and these arguments waits for an answer. \
                         The script was not run again, and its earlier calls stand";
            ErrorData::invalid_params(cause, None)
        })
    }

    /// Counts a call that is on its way, for as long as the token lives.
    pub(super) fn expect_one(&self) -> TaskTrackerToken {
        self.tasks.token()
    }

    pub(super) fn stop_runs(&self) {
        self.stopping.cancel();
    }

    pub(super) async fn all_ended(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Cancels the calls that wait for the client, and waits until all have cleaned up.
    pub(super) async fn close(&self) {
        lock(&self.parked).clear();
        self.all_ended().await;
    }
}
