//! What a config says of one server.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::Diagnostic;

use super::filter::ToolFilter;
use crate::secrets::{IssuedSecrets, Secrets};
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
    /// Where its login's secrets are put, for `secrets` to mask.
    pub(crate) issued: IssuedSecrets,
    /// What to tell a person if it needs a login.
    pub(crate) how_to_log_in: String,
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

#[derive(Clone, PartialEq)]
pub(crate) struct HttpEndpoint {
    pub(crate) url: reqwest::Url,
    pub(crate) headers: BTreeMap<String, String>,
    /// Whether the entry says that it is on the older HTTP+SSE transport.
    pub(crate) is_sse: bool,
    /// How to log in, or else what to do if the server refuses us. It may never.
    pub(crate) oauth: Result<Box<OAuthSettings>, String>,
}

/// Most servers need none of these.
#[derive(Clone, PartialEq)]
pub(crate) struct OAuthSettings {
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<String>,
    pub(crate) private_key: Option<PrivateKey>,
    /// Whether the client gets tokens on its own credentials, with no login.
    pub(crate) is_unattended: bool,
    pub(crate) scopes: BTreeSet<String>,
    pub(crate) redirect_uri: Option<String>,
    /// A document that describes the client, and whose address can serve as its id.
    pub(crate) client_metadata_url: Option<String>,
    /// The only authorization server to accept.
    pub(crate) issuer: Option<String>,
    /// This and the rest stand in place of what discovery would find.
    pub(crate) metadata_url: Option<String>,
    pub(crate) authorization_url: Option<String>,
    pub(crate) token_url: Option<String>,
    pub(crate) resource: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct PrivateKey {
    pub(crate) file: PathBuf,
    pub(crate) id: Option<String>,
}

impl ServerConfig {
    pub(crate) fn is_usable(&self) -> bool {
        !self.disabled && !self.is_ourselves()
    }

    pub(crate) fn why_no_login(&self) -> String {
        match &self.launch {
            Ok(Launch::Http(HttpEndpoint {
                oauth: Err(advice), ..
            })) => {
                format!("its entry doesn't use OAuth: {advice}")
            }
            _ => "only a server with a `url` has one".to_owned(),
        }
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
