//! The templates that protoagent-tools embeds, and the client that every stub carries. Its items are
//! not a stable interface: use `protoagent-generator` or `protoagent-tools`.

#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod stub;
