//! The host's memory for calls.
