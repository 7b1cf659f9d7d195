//! Spells the command that logs in to a server, so that it works from any folder.

use std::path::Path;

use crate::Settings;

/// What to tell a person to do. `mcp_config` is `None` for a server of the setting `mcp_servers`.
pub(super) fn advice(server: &str, mcp_config: Option<&Path>, settings: &Settings) -> String {
    let mut command = format!("protoagent-tools login {}", quoted(server));
    // An entry may take its values from the setting `secrets`.
    let needs_settings = mcp_config.is_none() || !settings.secrets.is_empty();
    let config = settings.file.as_deref().filter(|_| needs_settings);
    for (flag, path) in [("--config", config), ("--mcp-config", mcp_config)] {
        if let Some(path) = path {
            let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
            command += &format!(" {flag} {}", quoted(&whole.to_string_lossy()));
        }
    }
    if config.is_none() && mcp_config.is_none() {
        return format!("run `{command} --mcp-config FILE`, with the same entry in that file");
    }
    format!("run `{command}`")
}

fn quoted(word: &str) -> String {
    if !cfg!(windows) {
        shell_words::quote(word).into_owned()
    } else if word.contains([' ', '&', '(', ')', '\'', ';']) {
        format!("\"{word}\"")
    } else {
        word.to_owned()
    }
}
