//! The variable with the token of `serve --http`, which nothing that the host starts may have.

pub(crate) const SERVE_TOKEN: &str = "PROTOAGENT_SERVE_TOKEN";

/// On Windows, a variable's name can be in any case.
pub(crate) fn is_serve_token(name: &str) -> bool {
    name.eq_ignore_ascii_case(SERVE_TOKEN)
}
