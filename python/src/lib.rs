//! The Python binding of the host library.
