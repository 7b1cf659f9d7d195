//! Python programs that the host runs.
