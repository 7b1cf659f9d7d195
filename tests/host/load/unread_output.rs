//! Output that nobody reads.
