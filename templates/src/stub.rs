//! What the generator fills in.

/// The client that carries a stub's calls. [`STUB`] takes all of it, and has the imports that it
/// needs.
pub const CLIENT: &str = concat!(
    include_str!("../python/client/calls.py"),
    "\n\n",
    include_str!("../python/client/responses.py"),
    "\n\n",
    include_str!("../python/client/text.py"),
    "\n\n",
    include_str!("../python/client/arguments.py"),
    "\n\n",
    include_str!("../python/client/hints.py"),
    "\n\n",
    include_str!("../python/client/tables.py"),
);

/// The minijinja template of `protoagent_tools.py`.
pub const STUB: &str = include_str!("../python/stub.py.jinja");

/// The minijinja template of the text for a model.
pub const PROMPT: &str = include_str!("../text/prompt.txt.jinja");
