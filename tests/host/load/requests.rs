//! Requests to `serve` that can't be parsed.
