//! Token-gated RPC between a program and the host of its tools.
