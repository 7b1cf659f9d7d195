//! The templates and Python sources that protoagent-tools embeds. It decides nothing, and its items are
//! not a stable interface: use `protoagent-generator` or `protoagent-tools`.

#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod stub;
