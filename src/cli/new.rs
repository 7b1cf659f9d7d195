//! `new`, which starts a user tool.

use protoagent_generator::internal::{DEFAULT_SET, NEVER_BRIDGED};
use protoagent_templates::host::{NEW_TOOL_DEFINITION, NEW_TOOL_SOURCE};

use super::status::Status;
use super::terminal;
use crate::{Error, Settings};

pub(super) fn tool(name: &str, settings: &Settings) -> Result<Status, Error> {
    let [parent] = &settings.tools_dir[..] else {
        return Err(Error::new("`new` needs one folder to put the tool in")
            .with_help("add `--tools-dir DIR`"));
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err(Error::new(format!("`{name}` can't name a tool"))
            .with_help("use 1 to 64 letters, digits, `_` and `-`"));
    }
    if DEFAULT_SET.contains(&name) || NEVER_BRIDGED.contains(&name) {
        return Err(
            Error::new(format!("the name `{name}` is reserved")).with_help("choose another")
        );
    }
    let folder = parent.join(name);
    let create = || {
        std::fs::create_dir_all(parent)?;
        std::fs::create_dir(&folder)?;
        std::fs::write(folder.join("tool.json"), NEW_TOOL_DEFINITION)?;
        std::fs::write(folder.join("main.py"), NEW_TOOL_SOURCE)
    };
    create().map_err(|cause| Error::io("can't create", &folder, &cause))?;
    terminal::note(&format!(
        "wrote tool.json and main.py in {}. Try it:",
        folder.display()
    ));
    // The shells of Windows agree on no way to quote JSON.
    let arguments = if cfg!(windows) {
        "name=world"
    } else {
        r#"'{"name": "world"}'"#
    };
    terminal::note(&format!(
        "  protoagent-tools call {name} {arguments} --tools-dir {}",
        parent.display()
    ));
    Ok(Status::Success)
}
