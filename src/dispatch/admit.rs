//! Decides whether a call may reach its tool.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::checks::Checked;
use super::hooks::{Unanswered, consult};
use super::scope::{CallScope, blocked, refused};
use super::{Arguments, PolicyHook};
use crate::audit::Attempt;
use crate::registry::ToolEntry;
use crate::resources::{Held, text_length};
use crate::sources::Backend;
use crate::{Approval, Call, PolicyVerdict, ToolError, Via, lock};

/// A question shows arguments whole, since a part that was left out could be the one that matters.
const MAX_ASKED_BYTES: usize = 1 << 20;

/// A call that has passed every check.
pub(super) struct Admitted<'t> {
    pub(super) backend: &'t dyn Backend,
    pub(super) call: Held<Call>,
    pub(super) arguments_hash: Option<u64>,
}

impl CallScope<'_> {
    /// Every check of docs/security.md, in its order.
    pub(super) async fn admit<'t>(
        &self,
        entry: &'t ToolEntry,
        arguments: Arguments,
        attempt: &mut Attempt<'_>,
    ) -> Result<Admitted<'t>, ToolError> {
        let name = self.names(entry).tool();
        let via = self.journal.via;
        let backend = entry
            .backend_for(via, &self.options.fence)
            .map_err(|refusal| refused(name, refusal))?;

        let arguments = arguments.map_err(|cause| self.checks.invalid(entry, &cause))?;
        let checked = self.check_arguments(entry, arguments).await;
        for warning in entry.validators().take_warnings() {
            self.journal.warn(warning);
        }
        let Checked { arguments, hash } = checked?;

        let budget = self.limits.max_calls;
        if via == Via::Ptc && self.calls_made.fetch_add(1, Ordering::Relaxed) >= budget {
            return Err(blocked(format!(
                "this run has used its budget of {budget} calls"
            )));
        }
        let mut call = arguments.map(|arguments| self.call_of(entry, arguments, attempt));
        let mut verdict = PolicyVerdict::Allow;
        let hook = lock(&self.dispatcher.hook).clone();
        if let Some(hook) = hook {
            (call, verdict) = Box::pin(self.consult_hook(hook, call)).await?;
        }
        let must_ask = match verdict {
            PolicyVerdict::Refuse(reason) => return Err(blocked(reason)),
            PolicyVerdict::Ask => true,
            PolicyVerdict::Allow => entry.asks(),
        };
        let limiter = &self.dispatcher.rate_limiter;
        let over_limit = |reason: String| blocked(reason.replacen(entry.name(), name, 1));
        if must_ask {
            // Nobody is troubled with a call that would be refused anyway.
            limiter.check(call.get()).map_err(over_limit)?;
            call = Box::pin(self.get_approval(call, attempt)).await?;
        }
        // Last, so that only calls that go ahead use up the window.
        limiter.admit(call.get()).map_err(over_limit)?;
        Ok(Admitted {
            backend,
            call,
            arguments_hash: hash,
        })
    }

    async fn check_arguments(
        &self,
        entry: &ToolEntry,
        arguments: Held<Value>,
    ) -> Result<Checked, ToolError> {
        let is_costly = !entry.skips_validation() && entry.validators().may_be_slow();
        let may_be_slow = is_costly || arguments.is_large();
        let (checks, position) = (Arc::clone(&self.checks), entry.position());
        let checking = move || checks.arguments(position, arguments);
        self.resources.work(may_be_slow, checking).await?
    }

    async fn consult_hook(
        &self,
        hook: PolicyHook,
        call: Held<Call>,
    ) -> Result<(Held<Call>, PolicyVerdict), ToolError> {
        let is_large = call.is_large();
        let copying = move || (call.get().clone(), call);
        let (copy, call) = self.resources.work(is_large, copying).await?;
        // A direct call has no run whose end would cut the hook off. It gets no less time than a script's.
        let limit = self.limits.timeout.max(self.limits.call_timeout);
        let reason = match consult(limit, || hook(copy)).await {
            Ok(verdict) => return Ok((call, verdict)),
            Err(Unanswered::Panicked) => "the policy hook panicked".to_owned(),
            Err(Unanswered::TimedOut) => format!("the policy hook didn't answer within {limit:?}"),
        };
        Err(blocked(reason))
    }

    /// Gives the call back, marked as approved, if a person says yes to it.
    pub(super) async fn get_approval(
        &self,
        call: Held<Call>,
        attempt: &mut Attempt<'_>,
    ) -> Result<Held<Call>, ToolError> {
        let name = call.get().name_for_caller.clone();
        let refuse = |cause: &str| {
            let reason = format!("`{name}` needs a person's approval, and {cause}");
            // The script may catch the error and say nothing.
            self.add_notice(format!("A call was not made: {reason}."));
            blocked(reason)
        };
        let approved = self.ask_person(call, attempt).await;
        let (call, approval) = approved.map_err(|cause| refuse(&cause))?;
        attempt.note_approval(approval);
        match approval {
            Approval::Approved => Ok(call.map(|call| Call {
                approved: true,
                ..call
            })),
            Approval::Declined => Err(refuse("they declined")),
            Approval::Expired => Err(refuse("nobody answered in time")),
        }
    }

    /// An error says why nobody could be asked.
    async fn ask_person(
        &self,
        call: Held<Call>,
        attempt: &mut Attempt<'_>,
    ) -> Result<(Held<Call>, Approval), String> {
        let questions = self.questions.as_ref().ok_or("there is nobody to ask")?;
        if let Some(approval) = questions.standing_answer(&call.get().tool) {
            return Ok((call, approval));
        }
        let is_large = call.is_large();
        let measuring = move || (text_length(&call.get().arguments), call);
        let measured = self.resources.work(is_large, measuring).await;
        let (bytes, call) = measured.map_err(|error| error.to_string())?;
        if bytes > MAX_ASKED_BYTES {
            let limit = MAX_ASKED_BYTES >> 20;
            return Err(format!(
                "its arguments are over the {limit} MiB that a question can show"
            ));
        }
        attempt.note_waiting();
        let (call, response) = questions.ask(call, bytes, &self.clock).await;
        let approval = response.map_err(|cause| format!("asking failed: {cause}"))?;
        Ok((call, approval))
    }
}
