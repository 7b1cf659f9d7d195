//! Names and positions that are fixed: what the names file holds, as data.

mod check;
mod entries;
mod toml;

pub(crate) use self::check::{Role, Rules, check_section};
pub(crate) use self::entries::{
    ARGUMENTS, COMPONENTS, FUNCTION, Pinned, PlaceNames, RESULT, Section, ToolNames, positions,
};
pub use self::entries::{Language, Lock};
pub(crate) use self::toml::{locate, parse, updated};
