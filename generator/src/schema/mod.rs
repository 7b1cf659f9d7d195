//! Reads a schema of any draft or dialect into one normal form, for both types and validation.

mod contradictions;
mod dialect;
mod endless;
mod fuel;
mod index;
mod keywords;
mod kinds;
mod linker;
mod meant;
mod normal_form;
mod normalise;
mod outline;
mod rewrite;
mod shared_outlines;
mod typos;
mod uri;
mod walk;
mod widen;

pub(crate) use self::contradictions::contradictions;
pub(crate) use self::dialect::{flag, mend_yaml_keywords};
pub(crate) use self::keywords::{Holds, constraints, holds};
pub(crate) use self::kinds::Kinds;
pub(crate) use self::normal_form::target_in;
pub(crate) use self::normal_form::{DefinitionOrigin, Schema, SchemaFault, TEXT_UNIT, address};
pub(crate) use self::normalise::{ReadOptions, Tolerance, normalise, size_of};
pub(crate) use self::outline::outline;
pub(crate) use self::shared_outlines::{Outline, SharedOutlines};
pub(crate) use self::typos::likely_typos;
pub(crate) use self::walk::held;
pub use self::walk::{edit_subschemas, visit_subschemas};
pub use self::widen::{forget, forget_pattern_property, widen};
