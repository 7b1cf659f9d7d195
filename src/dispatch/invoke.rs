//! Takes an admitted call to its tool, and checks what comes back.

use std::sync::Arc;

use serde_json::Value;

use super::admit::Admitted;
use super::checks::Finished;
use super::scope::{CallScope, blocked};
use crate::audit::Attempt;
use crate::call::Rejection;
use crate::registry::ToolEntry;
use crate::resources::{Held, memory_of};
use crate::sources::Backend;
use crate::{Call, ErrorKind, Output, ToolError, lock};

/// What a backend did with a call.
enum Handled {
    Ran(Result<Output, ToolError>),
    Rejected(Rejection),
}

impl CallScope<'_> {
    pub(super) async fn invoke(
        &self,
        entry: &ToolEntry,
        admitted: Admitted<'_>,
        attempt: &mut Attempt<'_>,
    ) -> Result<Finished, ToolError> {
        let Admitted {
            backend,
            mut call,
            arguments_hash,
        } = admitted;
        let name = self.names(entry).tool();
        let outcome = loop {
            let was_approved = call.get().approved;
            match self.hand_over(entry, backend, call, attempt).await? {
                Handled::Ran(outcome) => break outcome,
                Handled::Rejected(Rejection::Invalid(error)) => {
                    let error = self.names(entry).in_rejection(&error);
                    return Err(self.checks.secrets.hide_in_error(&error));
                }
                Handled::Rejected(Rejection::NeedsApproval(_)) if was_approved => {
                    let reason = format!("`{name}` asked for approval again after it had it");
                    return Err(blocked(reason));
                }
                Handled::Rejected(Rejection::NeedsApproval(arguments)) => {
                    call = Box::pin(self.approve_after_all(entry, arguments, attempt)).await?;
                }
            }
        };

        let bytes = memory_of_outcome(&outcome);
        let answer = self.resources.hold(outcome, bytes);
        let answer = answer.map_err(|no_room| {
            ToolError::tool(format!("{name}: {}", no_room.words_for_lost_result()))
        })?;
        let may_be_slow = answer.is_large() || self.checks.is_result_costly(backend, bytes);
        let (checks, position) = (Arc::clone(&self.checks), entry.position());
        let checking = move || checks.result(position, answer, arguments_hash);
        self.resources.work(may_be_slow, checking).await
    }

    async fn hand_over(
        &self,
        entry: &ToolEntry,
        backend: &dyn Backend,
        call: Held<Call>,
        attempt: &mut Attempt<'_>,
    ) -> Result<Handled, ToolError> {
        let limit = match (backend.time_limit(), self.dispatcher.settings.call_timeout) {
            (Some(own), Some(set)) => own.min(set),
            (Some(own), None) => own,
            (None, _) => self.limits.call_timeout,
        };
        // A call that waits for its turn hasn't begun, and its time isn't running.
        let _permit = match backend.permits() {
            Some(permits) => permits.acquire().await.ok(),
            None => None,
        };
        let name = self.names(entry).tool();
        attempt.admit(name).map_err(blocked)?;
        let rejection = Arc::clone(&call.get().rejection);

        let Ok(outcome) = tokio::time::timeout(limit, backend.call(entry.tool(), call)).await
        else {
            let message =
                format!("{name} timed out after {limit:?}; it may have done part of its work");
            return Err(ToolError::new(ErrorKind::Timeout, message));
        };
        let Some(rejection) = lock(&rejection).take() else {
            return Ok(Handled::Ran(outcome));
        };
        attempt.withdraw();
        Ok(Handled::Rejected(rejection))
    }

    /// Asks about a call that its handler gave back.
    async fn approve_after_all(
        &self,
        entry: &ToolEntry,
        arguments: Value,
        attempt: &mut Attempt<'_>,
    ) -> Result<Held<Call>, ToolError> {
        let bytes = memory_of(&arguments);
        let call = self.call_of(entry, arguments, attempt);
        let held = self.resources.hold(call, bytes);
        let call = held.map_err(|no_room| ToolError::tool(no_room.words_for_unmade_call()))?;
        self.get_approval(call, attempt).await
    }
}

fn memory_of_outcome(outcome: &Result<Output, ToolError>) -> usize {
    match outcome {
        Ok(output) => {
            let values = output.blocks.iter().chain(&output.structured);
            values.chain([&output.result]).map(memory_of).sum()
        }
        Err(error) => {
            let body = error.http().map_or(0, |http| memory_of(&http.body));
            error.message().len() + body
        }
    }
}
