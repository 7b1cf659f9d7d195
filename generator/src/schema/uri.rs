//! Just enough of RFC 3986 to match a `$ref` with an `$id` in the same document.
//!
//! It never fails. Schemas in use have identifiers that a URI library refuses, such as
//! `Page<User>`, or a relative one under a `urn:`.

/// Resolves `reference` against `base`. Neither has a fragment.
pub fn join(base: &str, reference: &str) -> String {
    if reference.is_empty() {
        return base.to_owned();
    }
    if scheme_length(reference) > 0 {
        return reference.to_owned();
    }
    let base = base.split_once('?').map_or(base, |(before, _)| before);
    if reference.starts_with('?') {
        return format!("{base}{reference}");
    }
    let (scheme, rest) = base.split_at(scheme_length(base));
    if reference.starts_with("//") {
        return format!("{scheme}{reference}");
    }
    let (authority, path) = rest.split_at(authority_length(rest));

    let mut segments = Vec::new();
    if !reference.starts_with('/') {
        segments.extend(path.trim_start_matches('/').split('/'));
        segments.pop();
    }
    for segment in reference.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    format!("{scheme}{authority}/{}", segments.join("/"))
}

/// What stands before the first `#`, and what stands after it.
pub fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

/// The length of `scheme:`, or 0.
fn scheme_length(uri: &str) -> usize {
    match uri.find([':', '/', '?']) {
        Some(end) if uri[end..].starts_with(':') => end + 1,
        _ => 0,
    }
}

/// The length of `//authority`, or 0.
fn authority_length(after_scheme: &str) -> usize {
    match after_scheme.strip_prefix("//") {
        Some(rest) => "//".len() + rest.find('/').unwrap_or(rest.len()),
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn each_kind_of_reference_resolves_as_the_rfc_says() {
        let base = "https://example.com/a/b/c.json?v=1";
        for (reference, expected) in [
            ("", base),
            ("d.json", "https://example.com/a/b/d.json"),
            ("./e/d.json", "https://example.com/a/b/e/d.json"),
            ("../d.json", "https://example.com/a/d.json"),
            ("../../../d.json", "https://example.com/d.json"),
            ("/d.json", "https://example.com/d.json"),
            ("//example.org/d", "https://example.org/d"),
            ("?v=2", "https://example.com/a/b/c.json?v=2"),
            ("urn:example:d", "urn:example:d"),
        ] {
            assert_eq!(join(base, reference), expected, "{reference}");
        }
        assert_eq!(join("https://example.com", "d"), "https://example.com/d");
    }

    #[test]
    fn an_identifier_that_is_no_uri_still_resolves() {
        assert_eq!(join("tool:/schema", "Page<A b>"), "tool:/Page<A b>");
        assert_eq!(join("urn:example:a", "b"), join("urn:example:a", "./b"));
    }
}
