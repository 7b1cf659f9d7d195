//! Gives each message from a server to the request that it answers.
//!
//! Every transport reads through here. rmcp's types refuse a message for a field that we don't
//! need, drop fields and round numbers. So a result is kept here as it came, for its caller to
//! take, and rmcp gets a stand-in that holds only what its own bookkeeping needs.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, RequestId,
    ServerJsonRpcMessage, ServerResult,
};
use serde_json::Value;

use super::message::{self, Incoming};
use super::progress::ProgressRoutes;
use super::signals::Signals;
use super::stand_in;
use crate::lock;
use crate::resources::HostResources;

type Outcome = Result<Value, ErrorData>;

/// The kinds of request whose answers are read differently.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    Discover,
    Initialize,
    List,
    Call,
    Ping,
    /// It is answered only when the subscription ends.
    Subscription,
    Other,
}

pub(super) struct Inbox {
    pub(super) signals: Arc<Signals>,
    /// What reading its messages counts against.
    pub(super) resources: HostResources,
    state: Mutex<InboxState>,
}

#[derive(Default)]
struct InboxState {
    awaited: HashMap<i64, Asked>,
    results: HashMap<i64, Value>,
    progress: ProgressRoutes,
    /// Errors that came with no id, each with the requests that it may belong to.
    unclaimed: Vec<(ErrorData, Vec<i64>)>,
    /// Notifications since the last reply. Some servers answer each with an error that has no id.
    recent_notifications: usize,
    /// Whether this server has done so.
    answers_notifications: bool,
}

impl Inbox {
    pub(super) fn new(signals: Arc<Signals>, resources: HostResources) -> Self {
        Self {
            signals,
            resources,
            state: Mutex::default(),
        }
    }

    /// Notes a message that is about to be sent. If it is a request, returns its id and its kind.
    pub(super) fn note_sent(&self, message: &ClientJsonRpcMessage) -> Option<(i64, Asked)> {
        let mut state = lock(&self.state);
        match message {
            ClientJsonRpcMessage::Request(request) => {
                let id = number_of(&request.id)?;
                let asked = Asked::of(&request.request);
                state.awaited.insert(id, asked);
                state.progress.note_sent(id, &request.request);
                return Some((id, asked));
            }
            ClientJsonRpcMessage::Notification(sent) => {
                let is_first = matches!(
                    sent.notification,
                    ClientNotification::InitializedNotification(_)
                );
                if is_first || state.answers_notifications {
                    state.recent_notifications += 1;
                }
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    state.forget(id);
                }
            }
            ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_) => {}
        }
        None
    }

    /// What rmcp is to be told of these messages. `answering` is the request that they came in
    /// answer to, on a transport that can tell.
    pub(super) fn deliver(
        &self,
        messages: impl IntoIterator<Item = Incoming>,
        answering: Option<i64>,
    ) -> Vec<ServerJsonRpcMessage> {
        let mut state = lock(&self.state);
        let mut told = Vec::new();
        for message in messages {
            told.extend(match message {
                Incoming::Reply {
                    is_doubtful: true, ..
                } if answering.is_none() => None,
                Incoming::Reply { id, outcome, .. } => {
                    let id = self.usable_id(id, &outcome, &state);
                    self.note_lost_session(id.or(answering), &outcome, &state);
                    state.route(id, outcome, answering)
                }
                Incoming::Unasked(json) => self.pass_on(json, &state),
            });
            told.extend(state.settle_unclaimed());
        }
        told
    }

    /// Ends a request with an error, unless it has been answered.
    pub(super) fn fail(&self, id: i64, error: ErrorData) -> Option<ServerJsonRpcMessage> {
        lock(&self.state).answer(id, Err(error))
    }

    pub(super) fn is_awaited(&self, id: i64) -> bool {
        lock(&self.state).awaited.contains_key(&id)
    }

    /// Ends all interest in a request, and returns its result if one has come.
    pub(super) fn take(&self, id: &RequestId) -> Option<Value> {
        lock(&self.state).forget(id)
    }

    /// Some servers write 0 for an id that they couldn't read. It is also that of our probe.
    fn usable_id(&self, id: Option<i64>, outcome: &Outcome, state: &InboxState) -> Option<i64> {
        let may_be_probes =
            state.awaited.contains_key(&0) || self.signals.was_probe_ignored.load(Ordering::SeqCst);
        id.filter(|id| *id != 0 || outcome.is_ok() || may_be_probes)
    }

    /// Only a ping's error counts. A call's may be about a session of the tool's own.
    fn note_lost_session(&self, id: Option<i64>, outcome: &Outcome, state: &InboxState) {
        let is_ping = id.and_then(|id| state.awaited.get(&id)) == Some(&Asked::Ping);
        if is_ping && outcome.as_ref().is_err_and(message::names_lost_session) {
            self.signals.lost.cancel();
        }
    }

    fn pass_on(&self, json: Value, state: &InboxState) -> Option<ServerJsonRpcMessage> {
        // Noted before the reply that follows it is delivered, which rmcp's handlers don't promise.
        if json["method"] == "notifications/tools/list_changed" {
            self.signals.announce_change();
            return None;
        }
        if json["method"] == "notifications/progress" {
            state.progress.report(&json["params"]);
            return None;
        }
        serde_json::from_value(json).ok()
    }
}

impl InboxState {
    fn forget(&mut self, id: &RequestId) -> Option<Value> {
        let id = number_of(id)?;
        self.progress.forget(id);
        // An error that may have been this request's must not be left for another to get.
        if self.awaited.remove(&id).is_some() {
            self.unclaimed.retain(|(_, owners)| !owners.contains(&id));
        }
        self.results.remove(&id)
    }

    fn route(
        &mut self,
        id: Option<i64>,
        outcome: Outcome,
        answering: Option<i64>,
    ) -> Option<ServerJsonRpcMessage> {
        let known = id.filter(|id| self.awaited.contains_key(id));
        match (known, answering, outcome) {
            (Some(id), _, outcome) => self.answer(id, outcome),
            // A result under another id may be a late one, of a call that was given up.
            (None, Some(request), outcome) if id.is_none() || outcome.is_err() => {
                self.answer(request, outcome)
            }
            (None, None, outcome) if id.is_none() => {
                self.keep_unclaimed(outcome.map_or_else(
                    |error| error,
                    |result| message::failure(format!("its answer has no id: {result}")),
                ));
                None
            }
            _ => None,
        }
    }

    fn answer(&mut self, id: i64, outcome: Outcome) -> Option<ServerJsonRpcMessage> {
        let asked = self.awaited.remove(&id)?;
        self.progress.forget(id);
        self.recent_notifications = 0;
        let stand_in = outcome.and_then(|result| {
            let stand_in = asked.stand_in(&result);
            if matches!(asked, Asked::List | Asked::Call) {
                self.results.insert(id, result);
            }
            stand_in
        });
        let id = RequestId::Number(id);
        Some(match stand_in {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        })
    }

    fn keep_unclaimed(&mut self, error: ErrorData) {
        if self.recent_notifications > 0 {
            self.recent_notifications -= 1;
            self.answers_notifications = true;
            return;
        }
        let is_about_method = error.code == ErrorCode::METHOD_NOT_FOUND;
        let mut owners = Vec::new();
        for (id, asked) in &self.awaited {
            let could_own_it = match asked {
                Asked::Subscription => false,
                Asked::List | Asked::Call => !is_about_method,
                Asked::Discover | Asked::Initialize | Asked::Ping | Asked::Other => true,
            };
            if could_own_it {
                owners.push(*id);
            }
        }
        // Each can end one request at most.
        if self.unclaimed.len() < owners.len() {
            self.unclaimed.push((error, owners));
        }
    }

    /// Ends the requests that errors with no id must belong to, since all others were answered.
    fn settle_unclaimed(&mut self) -> Vec<ServerJsonRpcMessage> {
        for (_, owners) in &mut self.unclaimed {
            owners.retain(|id| self.awaited.contains_key(id));
        }
        self.unclaimed.retain(|(_, owners)| !owners.is_empty());
        let owners = self.unclaimed.iter().flat_map(|(_, owners)| owners);
        let mut owners: Vec<i64> = owners.copied().collect();
        owners.sort_unstable();
        owners.dedup();
        if owners.len() > self.unclaimed.len() {
            return Vec::new();
        }
        let errors = std::mem::take(&mut self.unclaimed);
        let pairs = owners.into_iter().zip(errors);
        let told = pairs.filter_map(|(id, (error, _))| self.answer(id, Err(error)));
        told.collect()
    }
}

impl Asked {
    fn of(request: &ClientRequest) -> Self {
        match request.method() {
            "server/discover" => Self::Discover,
            "initialize" => Self::Initialize,
            "tools/list" => Self::List,
            "tools/call" => Self::Call,
            "ping" => Self::Ping,
            "subscriptions/listen" => Self::Subscription,
            _ => Self::Other,
        }
    }

    fn stand_in(self, result: &Value) -> Result<ServerResult, ErrorData> {
        let stand_in = match self {
            Self::Discover => stand_in::discovery(result),
            Self::Initialize => stand_in::greeting(result),
            Self::List => Some(stand_in::tool_list(result)),
            Self::Call | Self::Ping | Self::Subscription | Self::Other => Some(stand_in::nothing()),
        };
        stand_in.ok_or_else(|| {
            message::failure(format!("its answer names no version of MCP: {result}"))
        })
    }
}

fn number_of(id: &RequestId) -> Option<i64> {
    match id {
        RequestId::Number(number) => Some(*number),
        RequestId::String(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NO_ID: &str = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -1, "message": "no"}}"#;

    fn inbox_after(sent: &[Value]) -> Inbox {
        let resources = HostResources::new(&crate::Settings::default());
        let inbox = Inbox::new(Arc::new(Signals::new(Arc::default())), resources);
        for message in sent {
            inbox.note_sent(&serde_json::from_value(message.clone()).unwrap());
        }
        inbox
    }

    fn call(id: i64) -> Value {
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "t"}})
    }

    /// The id of each request that the line ends, and whether it failed.
    fn ended(inbox: &Inbox, line: &str, answering: Option<i64>) -> Vec<(Value, bool)> {
        let told = inbox.deliver(message::read(line.as_bytes()), answering);
        let told = told.iter().map(|message| json!(message));
        told.map(|json| (json["id"].clone(), json["error"].is_object()))
            .collect()
    }

    #[test]
    fn an_error_with_no_id_goes_to_the_one_call_that_is_left() {
        let inbox = inbox_after(&[call(1), call(2)]);
        assert_eq!(ended(&inbox, NO_ID, None), []);
        let both = ended(&inbox, r#"{"id": 2, "result": {}}"#, None);
        assert_eq!(both, [(json!(2), false), (json!(1), true)]);
    }

    #[test]
    fn as_many_errors_with_no_id_as_calls_end_them_all() {
        let inbox = inbox_after(&[call(1), call(2)]);
        assert_eq!(ended(&inbox, NO_ID, None), []);
        assert_eq!(ended(&inbox, NO_ID, None).len(), 2);
    }

    #[test]
    fn an_error_for_a_notification_ends_no_call() {
        let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let inbox = inbox_after(&[notification, call(1)]);
        assert_eq!(ended(&inbox, NO_ID, None), []);
        assert!(inbox.is_awaited(1));
    }

    #[test]
    fn a_line_of_logging_ends_no_call_and_a_cancellation_excuses_no_error() {
        let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
        let inbox = inbox_after(&[call(1), cancel, call(2)]);
        for line in [
            r#"{"level": 50, "id": 2, "error": "disk full"}"#,
            r#"{"error": "no cache"}"#,
        ] {
            assert_eq!(ended(&inbox, line, None), []);
        }
        assert_eq!(ended(&inbox, NO_ID, None), [(json!(2), true)]);
    }

    #[test]
    fn a_late_result_is_not_given_to_another_call() {
        let inbox = inbox_after(&[call(1), call(2)]);
        inbox.take(&RequestId::Number(1));
        assert_eq!(ended(&inbox, r#"{"id": 1, "result": {}}"#, Some(2)), []);
        assert_eq!(inbox.take(&RequestId::Number(1)), None);
    }
}
