//! A library that exports its bindings.
#![warn(missing_docs)]

/// A module of its own.
pub mod shapes;

/// Included.
pub mod hazards {
    include!("hazards.rs");
}

/// With no tools.
pub mod empty;
