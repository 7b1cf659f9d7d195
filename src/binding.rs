//! What the Python package needs beyond the public API.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::approval::Approver;
use crate::describe::Surface;
use crate::error::OfKind;
use crate::files::InputContent;
use crate::resources::Compact;
use crate::settings::keyword_fault;
use crate::{
    Call, Decision, Error, Host, HostErrorKind, Output, Question, Reply, RunOptions, Settings,
    Tool, ToolDefinition, ToolError,
};

/// What Python's `Host` takes besides settings.
const OTHER_KEYWORDS: [&str; 6] = [
    "config",
    "policy",
    "approve",
    "on_audit",
    "on_event",
    "tracer_provider",
];

/// A config file's settings under keywords, which merge as flags do.
pub fn settings(config: Option<&Path>, keywords: &Map<String, Value>) -> Result<Settings, Error> {
    let mut settings = Settings::load_or_default(config)?;
    // One at a time, since serde's errors don't name the key.
    for (key, value) in keywords {
        let given = serde_json::from_value(json!({key: value}))
            .map_err(|error| keyword_fault(key, &error, &OTHER_KEYWORDS))
            .of_kind(HostErrorKind::Settings)?;
        settings.merge(given, |name| name == key);
    }
    Ok(settings)
}

/// Makes the interpreter that embeds the host the one that is used on this machine, unless the
/// settings name another.
pub fn set_own_python(settings: &mut Settings, python: Option<PathBuf>) {
    settings.own_python = python;
}

/// A file for a run's scratch folder.
#[derive(Deserialize)]
pub struct File {
    name: PathBuf,
    /// The file to copy, if its content isn't given.
    path: Option<PathBuf>,
    #[serde(default)]
    base64: String,
}

/// Options with these files, and with limits that are read as the settings of their names are.
pub fn run_options(limits: &Map<String, Value>, files: Vec<File>) -> Result<RunOptions, Error> {
    let limits = settings(None, limits)?;
    let mut options = RunOptions::default();
    options.timeout = limits.timeout;
    options.max_calls = limits.max_calls;
    options.output_truncate = limits.output_truncate;
    for File { name, path, base64 } in files {
        let content = match path {
            Some(path) => InputContent::CopyOf(path),
            None => {
                let bytes = data_encoding::BASE64.decode(base64.as_bytes());
                InputContent::Bytes(bytes.map_err(|cause| Error::new(cause.to_string()))?.into())
            }
        };
        options = options.with_file(name, content);
    }
    Ok(options)
}

/// [`Host::execute_code_definition`], for an adapter that passes images on.
///
/// With `sessions`, it is for [`Host::handle`] to answer.
pub async fn execute_code_with_images(
    host: &Host,
    sessions: bool,
    options: &RunOptions,
) -> Result<ToolDefinition, Error> {
    let surface = if sessions {
        Surface::OneTool
    } else {
        Surface::Images
    };
    host.execute_code_for(surface, options).await
}

/// [`Host::model_tools`] for an agent framework, which gets the look-up tools only if it needs them.
pub async fn framework_tools(
    host: &Host,
    options: &RunOptions,
) -> Result<Vec<ToolDefinition>, Error> {
    host.model_tools_for(Surface::Framework, options).await
}

/// Marks a framework's tool. Registering it allows it, and replaces its earlier self.
pub fn adopted(mut tool: Tool) -> Tool {
    tool.is_adopted = true;
    tool
}

/// Undoes [`Host::fake`].
pub fn remove_fake(host: &Host, tool: &str) {
    host.remove_fake(tool);
}

/// [`RunOptions::approver`], for one that can fail to ask.
pub fn with_approver<F>(
    mut options: RunOptions,
    ask: impl Fn(Question) -> F + Send + Sync + 'static,
) -> RunOptions
where
    F: Future<Output = Result<Decision, String>> + Send + 'static,
{
    options.approver = Some(Approver::new(ask));
    options
}

/// [`Host::handle`], with arguments that a model wrote as text.
pub async fn handle(host: &Host, name: &str, arguments: &str, options: &RunOptions) -> Reply {
    match read_json(arguments) {
        Ok(arguments) => host.handle(name, arguments, options).await,
        Err(cause) => Reply::failure(format!("invalid arguments: {cause}")),
    }
}

/// Parses JSON, refusing what would reach a tool or a script changed.
pub fn read_json(text: &str) -> Result<Value, String> {
    protoagent_runtime::server::Request::read_as::<Compact>(text)
}

/// [`Host::call`], telling a call that failed from one that couldn't be attempted.
pub async fn call(
    host: &Host,
    tool: &str,
    arguments: Value,
    options: &RunOptions,
) -> Result<Result<Output, ToolError>, Error> {
    host.try_call(tool, arguments, options).await
}

/// Marks work that a tool asked for, inside `depth` runs.
pub fn inside_runs<F: Future>(depth: usize, work: F) -> impl Future<Output = F::Output> {
    crate::nesting::at_depth(depth, work)
}

/// What a message to the caller should call the tool.
pub fn name_for_caller(call: &Call) -> &str {
    &call.name_for_caller
}

/// Gives a handler's error back, having noted that the call never reached the tool's function.
pub fn reject(call: &Call, error: ToolError) -> ToolError {
    call.reject(error)
}

/// Has a person asked about a handler's call, which comes again if they approve it.
pub fn give_back_for_approval(call: Call) -> ToolError {
    call.give_back_for_approval()
}
