//! A call on its way to a server.
//!
//! rmcp queues, copies and serialises what it is given on the serving thread, and sends it even if
//! it has been cancelled. So it gets only the arguments that it needs for headers. The text of all
//! of them travels beside its message, for the transport to send.

use std::sync::{Arc, Mutex};

use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonObject};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use super::stand_in::marks_a_header;
use crate::resources::{Held, NoRoom, Reservation, Resources, block, buffer_for, text_length};
use crate::{ToolError, lock};

/// A call's method comes last, so that until then it can be made into a request that does nothing.
pub(super) const CALL_ENDING: &[u8] = br#","method":"tools/call"}"#;
pub(super) const HARMLESS_ENDING: &[u8] = br#","method":"ping"}"#;

/// A call's arguments, ready to send.
pub(super) struct EncodedArguments {
    text: Vec<u8>,
    memory: Reservation,
    pub(super) for_headers: JsonObject,
}

impl EncodedArguments {
    pub(super) async fn of(
        arguments: Held<Value>,
        schema: &Value,
        resources: &Resources,
    ) -> Result<Self, ToolError> {
        let for_headers = marked_for_headers(arguments.get(), schema);
        let is_large = arguments.is_large();
        let encode = move || Self::encode(arguments, for_headers);
        let encoded = resources.work(is_large, encode).await?;
        encoded.map_err(|no_room| ToolError::tool(no_room.words_for_unmade_call()))
    }

    fn encode(arguments: Held<Value>, for_headers: JsonObject) -> Result<Self, NoRoom> {
        let (arguments, mut memory) = arguments.into_parts();
        // With room for the rest of the message, so that adding that makes no copy.
        let mut text = buffer_for(text_length(&arguments) + 1024)?;
        serde_json::to_writer(&mut text, &arguments).expect("a value is JSON, and memory takes it");
        drop(arguments);
        memory.shrink_to(block(text.len()));
        Ok(Self {
            text,
            memory,
            for_headers,
        })
    }
}

fn marked_for_headers(arguments: &Value, schema: &Value) -> JsonObject {
    let mut marked = JsonObject::new();
    let properties = schema["properties"].as_object().into_iter().flatten();
    for (name, inner) in properties.filter(|(_, inner)| marks_a_header(inner)) {
        let kept = match arguments.get(name) {
            Some(object @ Value::Object(_)) => marked_for_headers(object, inner).into(),
            Some(Value::Array(_)) | None => continue,
            Some(simple) => simple.clone(),
        };
        marked.insert(name.clone(), kept);
    }
    marked
}

/// What a transport needs to send a call.
pub(super) struct Parcel {
    arguments: Vec<u8>,
    /// Cancelled once its caller has stopped waiting.
    pub(super) abandoned: CancellationToken,
    _memory: Reservation,
    /// Its connection takes another call when this is dropped.
    _turn: Option<OwnedSemaphorePermit>,
}

/// A parcel among a request's extensions, which must be `Clone`.
#[derive(Clone)]
pub(super) struct Attached(Arc<Mutex<Option<Parcel>>>);

impl Attached {
    pub(super) fn new(
        arguments: EncodedArguments,
        abandoned: CancellationToken,
        turn: Option<OwnedSemaphorePermit>,
    ) -> Self {
        Self(Arc::new(Mutex::new(Some(Parcel {
            arguments: arguments.text,
            abandoned,
            _memory: arguments.memory,
            _turn: turn,
        }))))
    }
}

/// A message's JSON. A call's ends with [`CALL_ENDING`], and comes with its parcel.
pub(super) fn encode(
    message: &ClientJsonRpcMessage,
) -> serde_json::Result<(Vec<u8>, Option<Parcel>)> {
    let attached = match message {
        ClientJsonRpcMessage::Request(sent) => sent.request.extensions().get::<Attached>(),
        _ => None,
    };
    let Some(attached) = attached else {
        return Ok((serde_json::to_vec(message)?, None));
    };
    let sent_already = || serde::ser::Error::custom("a call is never sent twice");
    let mut parcel = lock(&attached.0).take().ok_or_else(sent_already)?;

    let mut json = json!(message);
    let mut start = format!(r#"{{"jsonrpc":"2.0","id":{},"params":{{"#, json["id"]);
    let parameters = json["params"].as_object_mut().into_iter().flatten();
    for (key, value) in parameters.filter(|(key, _)| *key != "arguments") {
        start += &format!("{}:{value},", json!(key));
    }
    start += r#""arguments":"#;
    let mut text = std::mem::take(&mut parcel.arguments);
    text.splice(..0, start.into_bytes());
    text.push(b'}');
    text.extend_from_slice(CALL_ENDING);
    Ok((text, Some(parcel)))
}
