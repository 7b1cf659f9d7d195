//! A question as an MCP elicitation, and the decision in its result.

use rmcp::model::{ElicitRequest, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestContext, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

use crate::{Decision, Question, Via};

const FOR_RUN: &str = "for_run";

/// Whether the client has said that it can show its user a form.
pub(super) fn is_supported(context: &RequestContext<RoleServer>) -> bool {
    let capabilities = context.client_capabilities();
    let elicitation = capabilities.and_then(|capabilities| capabilities.elicitation);
    // One that names no mode has forms.
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// One dialog for all the calls that wait together. Accepting it as it stands is a yes to those.
pub(super) fn request(question: &Question) -> ElicitRequest {
    let mut fields = json!({});
    if question.call.via == Via::Ptc {
        let title = "Also allow this tool's later calls, until this script ends";
        fields[FOR_RUN] = json!({"type": "boolean", "title": title, "default": false});
    }
    let parameters = json!({
        "mode": "form",
        "message": question.text_for_all(),
        "requestedSchema": {"type": "object", "properties": fields},
    });
    ElicitRequest::new(serde_json::from_value(parameters).expect("it has the form of MCP's schema"))
}

/// Anything but a plain acceptance is a no.
pub(super) fn decision(result: &Value) -> Decision {
    if result["action"] != "accept" {
        Decision::NoToAll
    } else if result["content"][FOR_RUN] == true {
        Decision::YesForRun
    } else {
        Decision::YesToAll
    }
}

/// Asks a client of the older protocol. Dropping the future withdraws the question.
pub(super) async fn send(
    client: &Peer<RoleServer>,
    request: ElicitRequest,
) -> Result<Decision, String> {
    let request = ServerRequest::ElicitRequest(request);
    let sending = client.send_cancellable_request(request, PeerRequestOptions::no_options());
    let sent = sending.await.map_err(|error| error.to_string())?;
    let mut open = OpenDialog(None);
    let answer = (&mut open.0.insert(sent).rx).await;
    open.0 = None;
    match answer {
        Ok(Ok(result)) => Ok(decision(&json!(result))),
        Ok(Err(error)) => Err(format!("the client said: {error}")),
        Err(_) => Err("the client has gone".to_owned()),
    }
}

struct OpenDialog(Option<RequestHandle<RoleServer>>);

impl Drop for OpenDialog {
    fn drop(&mut self) {
        if let Some(request) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(request.cancel(None));
        }
    }
}
