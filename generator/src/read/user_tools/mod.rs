//! Tools that users write: a folder with a definition and `main.py`. None of their code is run or
//! parsed here.

mod discover;
mod file_names;
mod freeze;
mod manifest;
mod tool_fields;

pub use self::discover::{ToolFolder, UserTools, find_user_tools};
pub use self::freeze::FrozenFile;
pub use self::manifest::UserTool;
