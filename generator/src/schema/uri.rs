//! Just enough of RFC 3986 to match a `$ref` with an `$id` in the same document.

/// Resolves `reference` against `base`. Neither has a fragment.
pub fn join(base: &str, reference: &str) -> String {
    if reference.is_empty() {
        return base.to_owned();
    }
    if scheme_end(reference) > 0 {
        return reference.to_owned();
    }
    let (scheme, rest) = base.split_at(scheme_end(base));
    if reference.starts_with("//") {
        return format!("{scheme}{reference}");
    }
    let rest = rest.split('?').next().unwrap_or_default();
    let authority_end = rest
        .strip_prefix("//")
        .map_or(0, |after| 2 + after.find('/').unwrap_or(after.len()));
    let (authority, path) = rest.split_at(authority_end);

    let mut segments: Vec<&str> = path
        .split('/')
        .skip_while(|segment| segment.is_empty())
        .collect();
    segments.pop();
    if reference.starts_with('/') {
        segments.clear();
    }
    for segment in reference.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    format!("{scheme}{authority}/{}", segments.join("/"))
}

/// The length of `scheme:`, or 0.
fn scheme_end(uri: &str) -> usize {
    uri.find([':', '/', '?'])
        .filter(|&at| uri[at..].starts_with(':'))
        .map_or(0, |at| at + 1)
}
