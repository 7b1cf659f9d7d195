//! Signals that end a host in order.
