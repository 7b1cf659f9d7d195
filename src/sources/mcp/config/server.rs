//! What a config says of one server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::Diagnostic;

use super::filter::ToolFilter;
use crate::secrets::Secrets;
use crate::stderr_log::StderrLog;

pub(crate) struct ServerConfig {
    pub(crate) name: String,
    /// The config that lists it.
    pub(crate) file: PathBuf,
    /// How to reach it, or the fault in its entry, which matters only if the server is needed.
    pub(crate) launch: Result<Launch, Diagnostic>,
    pub(crate) disabled: bool,
    /// The secrets of the whole file, since a server that reads files can come upon another's.
    pub(crate) secrets: Secrets,
    /// Other files that its values came from, which the built-in tools must not read.
    pub(crate) private_files: Vec<PathBuf>,
    pub(crate) startup_timeout: Duration,
    /// The entry's own limit on a call.
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) filter: ToolFilter,
    /// What the entry asks for that we don't do. They are given when the server is first needed.
    pub(crate) warnings: Vec<String>,
    /// Where its stderr is copied, if anywhere.
    pub(crate) stderr_log: Option<StderrLog>,
}

#[derive(PartialEq)]
pub(crate) enum Launch {
    Stdio(StdioCommand),
    Http(HttpEndpoint),
}

#[derive(PartialEq)]
pub(crate) struct StdioCommand {
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    /// The whole environment.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) cwd: Option<PathBuf>,
}

#[derive(PartialEq)]
pub(crate) struct HttpEndpoint {
    pub(crate) url: reqwest::Url,
    pub(crate) headers: BTreeMap<String, String>,
}

impl ServerConfig {
    pub(crate) fn is_usable(&self) -> bool {
        !self.disabled && !self.is_ourselves()
    }

    /// Whether this entry starts our own `serve`, as in the config of an agent that uses it.
    pub(crate) fn is_ourselves(&self) -> bool {
        let Ok(Launch::Stdio(command)) = &self.launch else {
            return false;
        };
        // An argument may be a whole command line, as after `sh -c`.
        std::iter::once(&command.program)
            .chain(&command.args)
            .flat_map(|argument| argument.split_whitespace())
            .skip_while(|word| !is_our_program(word))
            .any(|word| word == "serve")
    }

    /// Whether both entries are valid, and give the same server with the same tools.
    pub(crate) fn starts_the_same_as(&self, other: &Self) -> bool {
        match (&self.launch, &other.launch) {
            (Ok(ours), Ok(theirs)) => ours == theirs && self.filter.lists_the_same(&other.filter),
            _ => false,
        }
    }
}

fn is_our_program(word: &str) -> bool {
    let stem = Path::new(word).file_stem().unwrap_or_default();
    stem == "protoagent-tools" || stem == "protoagent_host"
}
