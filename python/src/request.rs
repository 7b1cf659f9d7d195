//! What Python can ask of a host: one variant for each of the library's methods.

use std::sync::Arc;

use protoagent_tools::{
    Error, ErrorKind, Host, Outcome, RunOptions, Session, ToolDefinition, ToolError, binding,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::callbacks;
use crate::channel::{Channel, Ending, Message};

#[derive(Deserialize)]
pub(crate) struct Request {
    session_id: Option<String>,
    fence: Option<Vec<String>>,
    /// The number of the session that the method is for.
    pub(crate) session: Option<u64>,
    /// How many operations this one is inside, each by way of a tool.
    pub(crate) depth: usize,
    has_approver: bool,
    wants_events: bool,
    files: Vec<binding::File>,
    limits: Map<String, Value>,
    #[serde(flatten)]
    method: Method,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
enum Method {
    Run { script: String },
    Call { tool: String, arguments: String },
    Handle { name: String, arguments: String },
    CloseSession,
    Prepare,
    Reload,
    Tools,
    Stats,
    Stub,
    Prompt,
    Search { query: String, limit: usize },
    Describe { names: Vec<String> },
    Definition { name: String, form: Form },
    ExecuteCodeDefinition { form: Form },
    ExecuteCodeWithImages { sessions: bool },
    ModelTools { form: Form },
    FrameworkTools,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    OpenAi,
    Anthropic,
    Mcp,
}

impl Request {
    pub(crate) async fn answer(
        self,
        host: &Host,
        session: Option<&Session>,
        channel: Arc<Channel>,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Ending {
        let mut options = match binding::run_options(&self.limits, self.files) {
            Ok(options) => options.context(Arc::clone(&channel)),
            Err(error) => return error.into(),
        };
        if self.has_approver {
            options = binding::with_approver(options, callbacks::ask_person);
        }
        if self.wants_events {
            options = options.on_event(move |event| {
                let event = event.clone();
                channel.send(Message::Event { event });
            });
        }
        if let Some(id) = &self.session_id {
            options = options.session_id(id);
        }
        if let Some(fence) = &self.fence {
            options = options.fence(fence);
        }
        // A run ends in order, so that its processes are gone by the time that its caller goes on.
        let ends_in_order = matches!(
            self.method,
            Method::Run { .. } | Method::Call { .. } | Method::Handle { .. } | Method::CloseSession
        );
        let ending = if ends_in_order {
            self.method
                .answer(host, session, &options.cancel_on(stop))
                .await
        } else {
            tokio::select! {
                ending = self.method.answer(host, session, &options) => ending,
                () = stop => Ok(Ending::unanswered("cancelled")),
            }
        };
        ending.unwrap_or_else(Ending::from)
    }
}

impl Method {
    async fn answer(
        self,
        host: &Host,
        session: Option<&Session>,
        options: &RunOptions,
    ) -> Result<Ending, Error> {
        Ok(Ending::Value(match self {
            Self::Run { script } => outcome_json(&match session {
                Some(session) => session.run_with(&script, options).await?,
                None => host.run_with(&script, options).await?,
            }),
            Self::Handle { name, arguments } => {
                let reply = binding::handle(host, &name, &arguments, options).await;
                json!({
                    "text": reply.text,
                    "is_error": reply.is_error,
                    "run": reply.outcome.as_ref().map(outcome_json),
                    "forms": {
                        "mcp": reply.to_mcp(),
                        "anthropic": reply.to_anthropic(),
                        "openai": reply.to_openai(),
                    },
                })
            }
            Self::CloseSession => {
                if let Some(session) = session {
                    session.close().await;
                }
                Value::Null
            }
            Self::Call { tool, arguments } => {
                let result = match binding::read_json(&arguments) {
                    Ok(arguments) => binding::call(host, &tool, arguments, options).await?,
                    Err(cause) => Err(ToolError::new(
                        ErrorKind::Arguments,
                        format!("{tool}: {cause}"),
                    )),
                };
                return Ok(
                    result.map_or_else(Ending::ToolError, |output| Ending::Value(json!(output)))
                );
            }
            Self::Prepare => host.prepare().await?.into(),
            Self::Reload => host.reload().await?.into(),
            Self::Tools => json!(host.tools().await?),
            Self::Stats => json!(host.stats()),
            Self::Stub => host.stub(options).await?.into(),
            Self::Prompt => host.prompt(options).await?.into(),
            Self::Search { query, limit } => host.search(&query, limit, options).await?.into(),
            Self::Describe { names } => host.describe(&names, options).await?.into(),
            Self::Definition { name, form } => form.of(&host.definition(&name).await?),
            Self::ExecuteCodeDefinition { form } => {
                form.of(&host.execute_code_definition(options).await?)
            }
            Self::ExecuteCodeWithImages { sessions } => {
                binding::execute_code_with_images(host, sessions, options)
                    .await?
                    .to_mcp()
            }
            Self::FrameworkTools => {
                let tools = binding::framework_tools(host, options).await?;
                tools.iter().map(ToolDefinition::to_mcp).collect()
            }
            Self::ModelTools { form } => {
                let tools = host.model_tools(options).await?;
                tools.iter().map(|tool| form.of(tool)).collect()
            }
        }))
    }
}

fn outcome_json(outcome: &Outcome) -> Value {
    json!({"outcome": outcome, "for_model": outcome.for_model()})
}

impl Form {
    fn of(self, definition: &ToolDefinition) -> Value {
        match self {
            Self::OpenAi => definition.to_openai(),
            Self::Anthropic => definition.to_anthropic(),
            Self::Mcp => definition.to_mcp(),
        }
    }
}
