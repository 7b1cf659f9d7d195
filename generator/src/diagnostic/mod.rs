//! Faults in input, shown as a compiler would.

mod excerpt;
mod place;
mod report;
mod spans;
mod suggest;
mod text;

pub(crate) use self::place::{Place, SourceFile};
pub use self::report::{Diagnostic, Level};
pub(crate) use self::spans::Spans;
pub use self::suggest::closest;
pub(crate) use self::text::quoted;
