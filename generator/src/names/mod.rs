//! Hands out names that are unique in a scope, and turns any text into words.

mod scope;
mod words;

pub(crate) use self::scope::Scope;
pub(crate) use self::words::{nfkc, pascal_case, singular, snake_case, spell_symbols};
