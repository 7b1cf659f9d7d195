//! MCP server lists, as other clients write them.

mod client;
mod entry;
mod env_file;
mod fields;
mod file;
mod filler;
mod filter;
mod ignored;
mod inherited;
mod login_command;
mod notes;
mod placeholder;
mod restrictions;
mod server;
mod timeouts;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use protoagent_generator::internal::Diagnostic;

use crate::Settings;
use crate::secrets::Secrets;
use file::ConfigFile;
pub(crate) use filler::Filler;
use restrictions::Restrictions;
pub(crate) use server::ServerConfig;
pub(super) use server::{HttpEndpoint, Launch, OAuthSettings, PrivateKey, StdioCommand};

const EXPECTED_FORMS: &str = r#"expected {"mcpServers": {"NAME": {"command": ...}}}, VS Code's "servers", Zed's "context_servers", OpenCode's "mcp" or Codex's [mcp_servers.NAME]"#;

/// The setting `secrets`.
type Declared = BTreeMap<String, String>;

/// The servers in a config, which is JSON or else Codex's TOML.
pub(crate) fn read(path: &Path, settings: &Settings) -> Result<Vec<ServerConfig>, Diagnostic> {
    servers_of(&ConfigFile::read(path)?, Some(path), settings)
}

/// The servers of the setting `mcp_servers`.
pub(crate) fn read_setting(settings: &Settings) -> Result<Vec<ServerConfig>, Diagnostic> {
    if settings.mcp_servers.is_empty() {
        return Ok(Vec::new());
    }
    servers_of(&ConfigFile::of_setting(settings)?, None, settings)
}

/// `path` is `None` for the setting.
fn servers_of(
    file: &ConfigFile,
    path: Option<&Path>,
    settings: &Settings,
) -> Result<Vec<ServerConfig>, Diagnostic> {
    let Some(entries) = file.entries() else {
        let fault = Diagnostic::new(format!("{} lists no MCP servers", file.path.display()));
        return Err(fault.with_help(EXPECTED_FORMS));
    };
    let restrictions = Restrictions::read(file);
    let mut client_env = restrictions.client_env();
    client_env.declared.clone_from(&settings.secrets);

    let mut servers = Vec::new();
    let mut secrets = Secrets::default();
    for (name, entry) in entries {
        let mut server = entry::read(file, &client_env, name, entry);
        restrictions.apply(&mut server);
        server.warnings.extend(ignored::in_file(&file.document));
        server.how_to_log_in = login_command::advice(name, path, settings);
        secrets.extend(&server.secrets);
        servers.push(server);
    }
    for server in &mut servers {
        server.secrets = secrets.clone();
        for warning in &mut server.warnings {
            *warning = file.about(&server.name, warning);
        }
    }
    Ok(servers)
}
