//! What goes into a run besides its script, and what comes back besides its output.

mod command_line;
mod displays;
mod files;
mod kept_output;
mod value;

pub use self::displays::PNG;
