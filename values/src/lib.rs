//! Types that hold JSON Schema's values exactly, for generated bindings.
//!
//! They know nothing of tools or calls. Use them through `protoagent-runtime`, which exports them.

mod number;
mod presence;
#[doc(hidden)]
pub mod support;

pub use number::{Integer, Number, NumberError};
pub use presence::{Maybe, Never};
