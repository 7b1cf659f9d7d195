//! What the generator fills in.

/// The client that every stub carries.
pub const CLIENT: &str = include_str!("../python/client.py");
