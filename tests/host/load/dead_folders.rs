//! The folders of hosts that were killed.
