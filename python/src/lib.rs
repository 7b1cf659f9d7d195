//! The native half of the `protoagent_host` package.
//!
//! No Rust thread ever runs Python or takes the GIL. An operation queues [events](channel::Event) and wakes its
//! caller through a socket; the caller waits, and runs tools, in plain Python. That is why Ctrl-C, cancellation,
//! context variables and interpreter exit behave as they do in any other Python code.

mod channel;
mod engine;
mod request;
mod sessions;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use protoagent_tools::{Host, Tool, binding};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use channel::{Answer, Channel, Waker};
use engine::Engine;

pyo3::import_exception!(protoagent_host._types, HostError);

fn host_error(cause: impl ToString) -> PyErr {
    HostError::new_err(cause.to_string())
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
            binding::settings(config.as_deref(), &parse(keywords)?).map_err(host_error)?;
        settings.python = settings.python.or(default_python);
        let host = Host::new(settings).map_err(host_error)?;
        if has_policy {
            host.set_policy(channel::ask_policy);
        }
        if has_audit {
            host.add_sink(channel::report_row);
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
        } = parse(definition)?;
        let mut tool = Tool::new(&name, &description, parameters, channel::call_tool);
        if let Some(returns) = returns {
            tool = tool.returns(returns);
        }
        if needs_person {
            tool = tool.needs_person();
        }
        self.0.host()?.register(tool).map_err(host_error)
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

    /// Starts an operation. It takes over `socket`, and writes a byte to it whenever events are waiting.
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
    fn take_events(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.take_events()).map_err(host_error)
    }

    fn succeed(&self, id: u64, result: &str) -> PyResult<()> {
        let result = binding::read_json(result).map_err(pyo3::exceptions::PyValueError::new_err)?;
        self.0.answer(id, Answer::Value(result));
        Ok(())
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
