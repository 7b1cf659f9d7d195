//! Generated types implement serde's traits through these helpers. Derives take three times as long
//! to compile, and change values: they read null as an absent field, a list as a struct, and
//! `{"variant": null}` as a string.

mod choices;
mod elements;
mod fields;

pub use self::choices::{Union, read_constant, read_string};
pub use self::elements::{ElementReader, ElementWriter};
pub use self::fields::{FieldReader, FieldWriter};
