//! The native half of the `protoagent_host` package.
//!
//! No Rust thread ever runs Python or takes the GIL. An operation queues [messages](channel::Message) and wakes its
//! caller through a socket; the caller waits, and runs tools, in plain Python. That is why Ctrl-C, cancellation,
//! context variables and interpreter exit behave as they do in any other Python code.

mod callbacks;
mod channel;
mod engine;
mod request;
mod sessions;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use protoagent_tools::{Error, Host, Output, Tool, binding};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use channel::{Answer, Channel, Waker};
use engine::Engine;

pyo3::import_exception!(protoagent_host._types, HostError);

fn host_error(cause: impl ToString) -> PyErr {
    HostError::new_err(cause.to_string())
}

/// The library's error, with its kind.
fn library_error(error: Error) -> PyErr {
    let kind = serde_json::json!(error.kind());
    HostError::new_err((error.to_string(), kind.as_str().map(str::to_owned)))
}

fn parse<T: for<'de> Deserialize<'de>>(json: &str) -> PyResult<T> {
    // By way of a value, so that an error names no place in text that the caller never saw.
    serde_json::from_str::<Value>(json)
        .and_then(serde_json::from_value)
        .map_err(host_error)
}

#[derive(Deserialize)]
struct Definition {
    name: String,
    description: String,
    parameters: Value,
    returns: Option<Value>,
    needs_person: bool,
    is_adopted: bool,
}

/// A host. Values cross as JSON text.
#[pyclass(frozen)]
struct Core(Engine);

#[pymethods]
impl Core {
    #[new]
    fn new(
        config: Option<PathBuf>,
        keywords: &str,
        default_python: Option<PathBuf>,
        has_policy: bool,
        has_audit: bool,
    ) -> PyResult<Self> {
        let mut settings =
            binding::settings(config.as_deref(), &parse(keywords)?).map_err(library_error)?;
        binding::set_own_python(&mut settings, default_python);
        let host = Host::new(settings).map_err(library_error)?;
        if has_policy {
            host.set_asking_policy(callbacks::ask_policy);
        }
        if has_audit {
            host.add_sink(callbacks::report_row);
        }
        Ok(Self(Engine::new(host)))
    }

    fn register(&self, definition: &str) -> PyResult<()> {
        let Definition {
            name,
            description,
            parameters,
            returns,
            needs_person,
            is_adopted,
        } = parse(definition)?;
        let mut tool = Tool::new(&name, &description, parameters, callbacks::call_tool);
        if let Some(returns) = returns {
            tool = tool.returns(returns);
        }
        if needs_person {
            tool = tool.needs_person();
        }
        if is_adopted {
            tool = binding::adopted(tool);
        }
        self.0.host()?.register(tool).map_err(library_error)
    }

    fn add_fake(&self, tool: &str) -> PyResult<()> {
        self.0.host()?.fake(tool, callbacks::call_fake);
        Ok(())
    }

    fn remove_fake(&self, tool: &str) {
        if let Ok(host) = self.0.host() {
            binding::remove_fake(host, tool);
        }
    }

    fn is_open(&self) -> bool {
        self.0.host().is_ok()
    }

    /// A number for requests to name the session by.
    fn open_session(&self) -> PyResult<u64> {
        self.0.open_session()
    }

    fn forget_session(&self, number: u64) {
        self.0.forget_session(number);
    }

    /// Starts an operation. It takes over `socket`, and writes a byte to it whenever messages are waiting.
    fn start(&self, request: &str, socket: i64) -> PyResult<Operation> {
        let channel = Arc::new(Channel::new(Waker::adopt(socket)));
        self.0.start(parse(request)?, Arc::clone(&channel))?;
        Ok(Operation(channel))
    }

    /// Ends every operation and shuts the host down, which is when the operation returned ends.
    fn close(&self, socket: i64) -> PyResult<Operation> {
        let channel = Arc::new(Channel::new(Waker::adopt(socket)));
        self.0.close(Arc::clone(&channel))?;
        Ok(Operation(channel))
    }
}

/// One run, call or question under way.
#[pyclass(frozen)]
struct Operation(Arc<Channel>);

#[pymethods]
impl Operation {
    fn take_messages(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.take_messages()).map_err(host_error)
    }

    #[pyo3(signature = (id, result, blocks = "[]"))]
    fn succeed(&self, id: u64, result: &str, blocks: &str) -> PyResult<()> {
        let result = binding::read_json(result).map_err(pyo3::exceptions::PyValueError::new_err)?;
        let mut output = Output::from(result);
        output.blocks = parse(blocks)?;
        self.0.answer(id, Answer::Output(output));
        Ok(())
    }

    /// Has a person asked about the call first.
    fn ask_first(&self, id: u64) {
        self.0.answer(id, Answer::NeedsApproval);
    }

    fn fail(&self, id: u64, error: &str) -> PyResult<()> {
        self.0.answer(id, Answer::Failure(parse(error)?));
        Ok(())
    }

    /// Fails a call that never reached the tool's function.
    fn reject(&self, id: u64, error: &str) -> PyResult<()> {
        self.0.answer(id, Answer::Rejection(parse(error)?));
        Ok(())
    }

    fn cancel(&self) {
        self.0.cancelled.cancel();
    }
}

/// Runs the `protoagent-tools` command and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| protoagent_tools::cli::main(arguments, || {}))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Core, Operation, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
