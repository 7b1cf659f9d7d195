//! What the generator fills in.

/// The client that every stub carries. It is a whole module, so that it can be checked alone.
pub const CLIENT: &str = include_str!("../python/client.py");

/// The line of [`CLIENT`] from which on a stub takes it. [`STUB`] has what comes before.
pub const CLIENT_START: &str = "# A stub takes this file from here on.\n";

/// The minijinja template of `protoagent_tools.py`.
pub const STUB: &str = include_str!("../python/stub.py.jinja");

/// The minijinja template of the text for a model.
pub const PROMPT: &str = include_str!("../text/prompt.txt.jinja");
