//! The bearer token that every caller must show.

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use subtle::ConstantTimeEq;

use crate::Error;
use crate::digest::digest;
use crate::settings::SERVE_TOKEN;

/// 128 bits in hex. Guesses aren't limited, so the token must be out of their reach.
const MIN_CHARS: usize = 32;
/// Proxies refuse a long header.
const MAX_CHARS: usize = 1024;

/// Digests are compared, so that not even the token's length shows in the time taken.
pub(super) struct Token {
    digest: String,
}

impl Token {
    pub(super) fn from_environment() -> Result<Self, Error> {
        let given = std::env::var_os(SERVE_TOKEN).unwrap_or_default();
        let token = given.as_encoded_bytes().trim_ascii();
        let fault = if token.is_empty() {
            "it is not set".to_owned()
        } else if !token.iter().all(u8::is_ascii_graphic) {
            "it has a space, or a character that a header can't carry".to_owned()
        } else if !(MIN_CHARS..=MAX_CHARS).contains(&token.len()) {
            format!("it must have {MIN_CHARS} to {MAX_CHARS} characters")
        } else {
            let digest = digest([token]);
            return Ok(Self { digest });
        };
        let error = Error::new(format!(
            "`serve --http` needs a token in {SERVE_TOKEN}, and {fault}"
        ));
        Err(error.with_help("make one with `openssl rand -hex 32`, and give it to your callers"))
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        let header = headers.get(AUTHORIZATION);
        let text = header.and_then(|value| value.to_str().ok());
        let Some((scheme, shown)) = text.and_then(|text| text.split_once(' ')) else {
            return false;
        };
        let shown = digest([shown.trim().as_bytes()]);
        let is_equal = shown.as_bytes().ct_eq(self.digest.as_bytes());
        scheme.eq_ignore_ascii_case("bearer") && is_equal.into()
    }
}
