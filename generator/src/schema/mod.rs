//! Reads a schema of any draft or dialect into one normal form, for both types and validation.

mod dialect;
mod index;
mod keywords;
mod linker;
mod normal_form;
mod normalise;
mod typos;
mod uri;

pub(crate) use self::dialect::mend_yaml_keywords;
pub(crate) use self::normal_form::{DefinitionOrigin, Schema, TEXT_UNIT, address};
pub(crate) use self::normalise::{ReadOptions, normalise};
pub(crate) use self::typos::likely_typos;
