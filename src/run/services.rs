//! Answers what a script asks of the host besides tools. `services.py` is the other end.
//!
//! None of it has an effect beyond the run, or shows more than the run's fence lets it call. So it
//! needs no policy, and is neither counted nor recorded as a call.

use std::path::PathBuf;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};

use super::displays::Displays;
use super::kept_output::KeptOutputs;
use crate::describe::{describe_functions, search_functions};
use crate::dispatch::CallScope;
use crate::registry::Toolbox;
use crate::selection::Fence;
use crate::{ErrorKind, Output, ToolError, lock};

/// What the name of a service starts with, and no tool's.
pub(super) const PREFIX: char = '\0';
const MAX_VALUE_BYTES: usize = 1 << 20;
const MAX_NAMES_DESCRIBED: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Display {
        block: Value,
    },
    ReadOutput {
        id: String,
    },
    SearchTools {
        query: String,
        limit: usize,
    },
    DescribeTools {
        names: Vec<String>,
    },
    /// The script's value. It has no text if it is too large.
    Value {
        json: Option<String>,
    },
    /// The installed modules that had to be compiled.
    Uncached {
        paths: Vec<PathBuf>,
    },
}

pub(super) struct Services<'a> {
    pub(super) toolbox: &'a Toolbox,
    pub(super) fence: &'a Fence,
    pub(super) kept_outputs: &'a KeptOutputs,
    pub(super) reported: Mutex<Reported>,
}

/// What the script has handed over.
#[derive(Default)]
pub(super) struct Reported {
    pub(super) displays: Displays,
    pub(super) value: Option<Value>,
    pub(super) uncached: Vec<PathBuf>,
}

impl Services<'_> {
    pub(super) fn answer(
        &self,
        service: &str,
        arguments: Result<Value, String>,
        calls: &CallScope,
    ) -> Result<Output, ToolError> {
        let request = arguments.and_then(|arguments| {
            serde_json::from_value(json!({service: arguments})).map_err(|error| error.to_string())
        });
        match request.and_then(|request| self.carry_out(request, calls)) {
            Ok(text) => Ok(Value::from(text).into()),
            Err(cause) => Err(ToolError::new(
                ErrorKind::Arguments,
                format!("{service}: {cause}"),
            )),
        }
    }

    fn carry_out(&self, request: Request, calls: &CallScope) -> Result<Option<String>, String> {
        let Self { toolbox, fence, .. } = self;
        match request {
            Request::ReadOutput { id } => {
                let owner = &calls.journal.session_id;
                return self.kept_outputs.read(owner, &id).map(Some);
            }
            Request::SearchTools { query, limit } => {
                return Ok(Some(search_functions(toolbox, fence, &query, limit)));
            }
            Request::DescribeTools { names } if names.len() > MAX_NAMES_DESCRIBED => {
                return Err(format!("give at most {MAX_NAMES_DESCRIBED} names"));
            }
            Request::DescribeTools { names } => {
                let names = names.iter().map(String::as_str);
                return Ok(Some(describe_functions(toolbox, fence, names)));
            }
            Request::Display { block } => lock(&self.reported).displays.show(&block)?,
            Request::Value { json } => match read_value(json) {
                Ok(value) => lock(&self.reported).value = Some(value),
                Err(cause) => calls
                    .journal
                    .warn(format!("the outcome lacks the script's value: {cause}")),
            },
            Request::Uncached { paths } => lock(&self.reported).uncached = paths,
        }
        Ok(None)
    }
}

/// The cause is in our own words, so that a script can't fill the warnings with its own.
fn read_value(json: Option<String>) -> Result<Value, String> {
    let Some(json) = json.filter(|json| json.len() <= MAX_VALUE_BYTES) else {
        return Err(format!("it is over {} MiB", MAX_VALUE_BYTES >> 20));
    };
    protoagent_runtime::server::Request::read_arguments(&json)
        .map_err(|_| "it has an integer of over 64 bits, or is nested too deeply".to_owned())
}
