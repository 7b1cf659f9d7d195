//! Answers what a script asks of the host besides tools. `services.py` is the other end.
//!
//! None of it has an effect beyond the run, or shows more than the run's fence lets it call. So it
//! needs no policy, and is neither counted nor recorded as a call.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::Value;

use super::displays::{CheckedBlock, Displays, ReceivedBlock};
use super::kept_output::KeptOutputs;
use crate::describe::{describe_functions, search_functions};
use crate::dispatch::{Answer, Arguments, CallScope, failure};
use crate::registry::Toolbox;
use crate::resources::{Compact, Held, Reservation, Resources, is_large, memory_when_parsed};
use crate::selection::Fence;
use crate::text::{QUOTED_CHARS, shorten};
use crate::{ErrorKind, Output, ToolError, lock};

/// What the name of a service starts with, and no tool's.
pub(super) const PREFIX: char = '\0';
const MAX_VALUE_BYTES: usize = 1 << 20;
const MAX_NAMES_DESCRIBED: usize = 200;
const MAX_QUERY_CHARS: usize = 2000;
/// The most paths that one round of compiling takes, and the longest that a system has.
const MAX_PATHS: usize = 4096;
const MAX_PATH_BYTES: usize = 4096;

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

/// The services of one run. Clones share them.
#[derive(Clone)]
pub(super) struct Services {
    toolbox: Arc<Toolbox>,
    fence: Fence,
    kept_outputs: Arc<KeptOutputs>,
    /// The run's `session_id`.
    owner: Arc<str>,
    resources: Resources,
    reported: Arc<Mutex<Reported>>,
}

/// What the script has handed over.
#[derive(Default)]
pub(super) struct Reported {
    pub(super) displays: Displays,
    pub(super) value: Option<Value>,
    pub(super) uncached: Vec<PathBuf>,
    displays_memory: Reservation,
    value_memory: Reservation,
}

/// What came of a request.
enum Served {
    Text(Option<String>),
    /// The outcome lacks the script's value, for a cause in our own words, so that a script can't
    /// fill the warnings with its own.
    NoValue(String),
}

impl Services {
    /// What the script hands over counts against `kept`.
    pub(super) fn new(
        toolbox: &Arc<Toolbox>,
        fence: &Fence,
        kept_outputs: &Arc<KeptOutputs>,
        calls: &CallScope,
        kept: &Resources,
    ) -> Self {
        let reported = Reported {
            displays_memory: kept.reservation(),
            value_memory: kept.reservation(),
            ..Reported::default()
        };
        Self {
            toolbox: Arc::clone(toolbox),
            fence: fence.clone(),
            kept_outputs: Arc::clone(kept_outputs),
            owner: Arc::clone(&calls.journal.session_id),
            resources: calls.resources.clone(),
            reported: Arc::new(reported.into()),
        }
    }

    pub(super) fn take_reported(&self) -> Reported {
        std::mem::take(&mut lock(&self.reported))
    }

    /// Notes the binary blocks of an answer that the script is about to be given.
    pub(super) async fn note_blocks(&self, function: &str, answer: Answer) -> Answer {
        let (function, is_large) = (function.to_owned(), answer.is_large());
        let reported = Arc::clone(&self.reported);
        let noting = self.resources.work(is_large, move || {
            if let Ok(output) = answer.get() {
                let blocks = ReceivedBlock::all_in(&output.blocks, &function);
                lock(&reported).displays.receive(blocks);
            }
            answer
        });
        noting.await.unwrap_or_else(failure)
    }

    pub(super) async fn answer(
        &self,
        service: &str,
        arguments: Arguments,
        calls: &CallScope<'_>,
    ) -> Answer {
        let service = shorten(service, QUOTED_CHARS);
        let text = match self.serve(&service, arguments).await {
            Ok(Served::Text(text)) => text,
            Ok(Served::NoValue(cause)) => {
                let warning = format!("the outcome lacks the script's value: {cause}");
                calls.journal.warn(warning);
                None
            }
            Err(cause) => {
                let message = format!("{service}: {cause}");
                return failure(ToolError::new(ErrorKind::Arguments, message));
            }
        };
        let bytes = text.as_ref().map_or(0, String::len);
        let output = Output::from(Value::from(text));
        let held = self.resources.hold(Ok(output), bytes);
        held.unwrap_or_else(|no_room| failure(no_room.lost_result()))
    }

    async fn serve(&self, service: &str, arguments: Arguments) -> Result<Served, String> {
        let arguments = arguments?;
        // Every run sends a value, which is seldom worth a thread.
        let is_quick = service == "value" && !is_large(arguments.bytes() * 64);
        let (this, service) = (self.clone(), service.to_owned());
        let serving = self.resources.work(!is_quick, move || {
            let (arguments, _memory) = Held::into_parts(arguments);
            let request = serde_json::from_value(Value::from_iter([(service, arguments)]));
            this.carry_out(request.map_err(|error| shorten(&error.to_string(), 300))?)
        });
        serving.await.map_err(|error| error.to_string())?
    }

    fn carry_out(&self, request: Request) -> Result<Served, String> {
        let Self { toolbox, fence, .. } = self;
        let text = match request {
            Request::ReadOutput { id } => Some(self.kept_outputs.read(&self.owner, &id)?),
            Request::SearchTools { query, limit } => {
                let query = shorten(&query, MAX_QUERY_CHARS);
                Some(search_functions(toolbox, fence, &query, limit))
            }
            Request::DescribeTools { names } if names.len() > MAX_NAMES_DESCRIBED => {
                return Err(format!("give at most {MAX_NAMES_DESCRIBED} names"));
            }
            Request::DescribeTools { names } => {
                let names = names.iter().map(String::as_str);
                Some(describe_functions(toolbox, fence, names))
            }
            Request::Display { block } => {
                let block = CheckedBlock::new(&block)?;
                let reported = &mut *lock(&self.reported);
                let memory = &mut reported.displays_memory;
                reported.displays.show(block, memory)?;
                None
            }
            Request::Value { json } => match self.keep_value(json) {
                Ok(()) => None,
                Err(cause) => return Ok(Served::NoValue(cause)),
            },
            Request::Uncached { mut paths } => {
                paths.retain(|path| path.as_os_str().len() <= MAX_PATH_BYTES);
                lock(&self.reported).uncached = paths.drain(..).take(MAX_PATHS).collect();
                None
            }
        };
        Ok(Served::Text(text))
    }

    fn keep_value(&self, json: Option<String>) -> Result<(), String> {
        let Some(json) = json.filter(|json| json.len() <= MAX_VALUE_BYTES) else {
            return Err(format!("it is over {} MiB", MAX_VALUE_BYTES >> 20));
        };
        let bytes = memory_when_parsed(json.as_bytes());
        let no_room = |_| "`max_call_memory` has no room for it";
        let mut memory = lock(&self.reported).value_memory.another();
        memory.try_resize(bytes).map_err(no_room)?;
        let value = protoagent_runtime::server::Request::read_as::<Compact>(&json)
            .map_err(|_| "it has an integer of over 64 bits, or is nested too deeply")?;

        let mut reported = lock(&self.reported);
        let earlier = reported.value.replace(value);
        reported.value_memory = memory;
        // The run may be waiting for the lock.
        drop(reported);
        drop(earlier);
        Ok(())
    }
}
