//! A short form of the soak with hostile scripts.
