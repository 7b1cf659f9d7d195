//! Calls that end before they have left the host.
