//! The Python back end: names, annotations, and the stub that holds them.

mod fit;
mod identifiers;
mod stub;
mod templates;
pub(crate) mod text;
mod types;

pub(crate) use self::identifiers::{extras_name, function_names, parameter_names};
pub(crate) use self::stub::stub;
pub(crate) use self::templates::render;
pub(crate) use self::types::{Returns, Table, Types};
