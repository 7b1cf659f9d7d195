//! The Python back end: names, annotations, the stub that holds them, and the text for a model.

mod annotation;
mod docstring;
mod fit;
mod function;
mod function_names;
mod identifiers;
mod literal;
mod module;
mod prompt;
mod stub;
mod templates;
mod types;

pub(crate) use self::identifiers::{RULES, function_name};
pub use self::module::PythonModule;
pub use self::prompt::{Detail, Prompt};
