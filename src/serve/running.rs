//! A client's call of a tool while it is under way, with its questions and its progress.
//!
//! It is a task of its own. In the current protocol a question ends the request, and the script
//! must still be there for the request that brings the answer.

use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rmcp::model::{
    CallToolResult, DEFAULT_MRTR_MAX_ROUNDS, ElicitRequest, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::caller::Caller;
use super::{elicitation, offer, progress};
use crate::approval::Approver;
use crate::{Decision, Host, Question, RunOptions};

/// A client that reads slowly misses the rest, and doesn't slow the script.
const MAX_UNSENT_PROGRESS: usize = 256;

pub(super) struct RunningCall {
    task: JoinHandle<Result<CallToolResult, ErrorData>>,
    questions: mpsc::UnboundedReceiver<OpenQuestion>,
    progress: mpsc::Receiver<String>,
    /// The id of the session that it runs in, if it was given one.
    session: Option<String>,
    caller: Arc<Caller>,
    /// MCP wants each notification's number to be greater than the last.
    notifications_sent: u32,
    cancel_on_drop: DropGuard,
}

pub(super) struct OpenQuestion {
    pub(super) request: ElicitRequest,
    /// It is closed once the question has expired.
    pub(super) respond: oneshot::Sender<Result<Decision, String>>,
}

/// How far a call has got when its request must be answered.
pub(super) enum Stage {
    Done(Result<CallToolResult, ErrorData>),
    /// The client is to ask its user, and then send the request again.
    Asks(Box<(RunningCall, OpenQuestion)>),
}

impl RunningCall {
    pub(super) fn start(
        host: &Host,
        name: String,
        arguments: Value,
        caller: Arc<Caller>,
        context: &RequestContext<RoleServer>,
        tasks: &TaskTracker,
        stopping: &CancellationToken,
    ) -> Self {
        let cancel = caller.gone.child_token();
        let mut options = RunOptions::default()
            .cancel_on(cancel.clone().cancelled_owned())
            .also_cancelled_by(stopping.clone().cancelled_owned());
        options.session_id.clone_from(&caller.id);
        let (ask, questions) = mpsc::unbounded_channel();
        if elicitation::is_supported(context) {
            options.approver = Some(approver(
                ask,
                (!takes_requests(context)).then(|| cancel.clone()),
            ));
        }
        let (report, progress) = mpsc::channel(MAX_UNSENT_PROGRESS);
        if context.meta.get_progress_token().is_some() {
            options = options.on_event(move |event| {
                if let Some(message) = progress::message(&event.kind) {
                    _ = report.try_send(message);
                }
            });
        }
        let session = session_in(&arguments).map(str::to_owned);
        let (host, stopping) = (host.clone(), stopping.clone());
        let calling =
            async move { offer::call(&host, &name, arguments, &options, &stopping).await };
        Self {
            task: tasks.spawn(calling),
            session,
            caller,
            questions,
            progress,
            notifications_sent: 0,
            cancel_on_drop: cancel.drop_guard(),
        }
    }

    pub(super) fn is_in_session(&self, id: &str, caller: &Caller) -> bool {
        self.session.as_deref() == Some(id) && self.caller.id == caller.id
    }

    /// Serves it on behalf of one request.
    pub(super) async fn attend(mut self, context: &RequestContext<RoleServer>) -> Stage {
        let attending = self.until_done_or_asking(context);
        match context.ct.run_until_cancelled(attending).await {
            Some(Ok(result)) => Stage::Done(result),
            Some(Err(question)) => Stage::Asks(Box::new((self, question))),
            None => {
                drop(self.cancel_on_drop);
                // It may have ended, and been awaited, while its last progress was being sent.
                if self.task.is_finished() {
                    return Stage::Done(Err(ErrorData::internal_error("cancelled", None)));
                }
                Stage::Done(result_of(&mut self.task).await)
            }
        }
    }

    async fn until_done_or_asking(
        &mut self,
        context: &RequestContext<RoleServer>,
    ) -> Result<Result<CallToolResult, ErrorData>, OpenQuestion> {
        let mut dialogs = FuturesUnordered::new();
        let reached = loop {
            tokio::select! {
                biased;
                Some(()) = dialogs.next() => {}
                Some(message) = self.progress.recv() => self.notify(message, context).await,
                result = result_of(&mut self.task) => break Ok(result),
                Some(question) = self.questions.recv() => {
                    if question.respond.is_closed() {
                        continue;
                    }
                    if !takes_requests(context) {
                        break Err(question);
                    }
                    dialogs.push(question.send_to(&context.peer));
                }
            }
        };
        while let Ok(message) = self.progress.try_recv() {
            self.notify(message, context).await;
        }
        reached
    }

    async fn notify(&mut self, message: String, context: &RequestContext<RoleServer>) {
        let Some(token) = context.meta.get_progress_token() else {
            return;
        };
        self.notifications_sent = self.notifications_sent.saturating_add(1);
        let mut notification =
            ProgressNotificationParam::new(token, self.notifications_sent.into());
        notification.message = Some(message);
        _ = context.peer.notify_progress(notification).await;
    }
}

impl OpenQuestion {
    async fn send_to(mut self, client: &Peer<RoleServer>) {
        tokio::select! {
            biased;
            () = self.respond.closed() => {}
            decision = elicitation::send(client, self.request) => drop(self.respond.send(decision)),
        }
    }
}

pub(super) fn session_in(arguments: &Value) -> Option<&str> {
    let id = arguments["session"].as_str()?.trim();
    id.starts_with("ses_").then_some(id)
}

/// Whether the client is of the older protocol, and so can be asked while its request is open.
fn takes_requests(context: &RequestContext<RoleServer>) -> bool {
    let version = context.protocol_version();
    version.is_none_or(|version| version.has_initialize())
}

/// If each question ends a request, `in_rounds` cancels the call.
fn approver(
    ask: mpsc::UnboundedSender<OpenQuestion>,
    in_rounds: Option<CancellationToken>,
) -> Approver {
    let asked = AtomicUsize::new(0);
    Approver::new(move |question: Question| {
        if in_rounds.is_some() && asked.fetch_add(1, Ordering::Relaxed) >= DEFAULT_MRTR_MAX_ROUNDS {
            // The client would give up, and its model would never learn what was done.
            return ready(Err(format!(
                "this client takes only {DEFAULT_MRTR_MAX_ROUNDS} questions from one script. Make \
                 the other calls in a new script, together from threads"
            )))
            .boxed();
        }
        let (respond, response) = oneshot::channel();
        let request = elicitation::request(&question);
        _ = ask.send(OpenQuestion { request, respond });
        // A client that doesn't come back may have told its model that the script failed.
        let cancel_if_unanswered = in_rounds.clone().map(CancellationToken::drop_guard);
        Box::pin(async {
            // A question is dropped only as its call is cancelled, which the script mustn't outrun.
            let Ok(decision) = response.await else {
                return pending().await;
            };
            cancel_if_unanswered.map(DropGuard::disarm);
            decision
        })
    })
}

async fn result_of(
    task: &mut JoinHandle<Result<CallToolResult, ErrorData>>,
) -> Result<CallToolResult, ErrorData> {
    let failed = |error: tokio::task::JoinError| ErrorData::internal_error(error.to_string(), None);
    task.await.map_err(failed)?
}
