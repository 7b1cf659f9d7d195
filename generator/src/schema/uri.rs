//! Matches a `$ref` with an `$id` in the same document. The URIs made here are only compared.

use fluent_uri::component::Scheme;
use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Everything that has no part in resolving a reference.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'?');

/// Resolves any text without a fragment against `base`, which is a URI with a `/` after its scheme,
/// as every result is.
pub fn join(base: &str, reference: &str) -> String {
    if reference.is_empty() {
        return base.to_owned();
    }
    let base = Uri::parse(base).expect("a base is a URI");
    let reference = UriRef::parse(escape(reference)).expect("it is escaped");
    let joined = reference.resolve_against(&base);
    joined.expect("a base has a root").into_string()
}

/// What stands before the first `#`, and what stands after it.
pub fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

/// A valid URI reference for an identifier, which may be a type's name such as `Page<User>`.
fn escape(id: &str) -> String {
    let encode = |text| utf8_percent_encode(text, ESCAPED);
    match id.split_once(':') {
        Some((scheme, rest)) if Scheme::new(scheme).is_some() && rest.starts_with('/') => {
            format!("{scheme}:{}", encode(rest))
        }
        // `urn:a` and `my_crate::A` are absolute, and need a root for the ids inside them.
        Some((start, rest)) if !start.contains(['/', '?']) => {
            format!("name://{}/{}", encode(start), encode(rest))
        }
        _ => encode(id).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn each_kind_of_reference_resolves_as_the_rfc_says() {
        let base = "https://example.com/a/b/c.json?v1";
        for (reference, expected) in [
            ("", base),
            ("d.json", "https://example.com/a/b/d.json"),
            ("./e/d.json", "https://example.com/a/b/e/d.json"),
            ("../d.json", "https://example.com/a/d.json"),
            ("../../../d.json", "https://example.com/d.json"),
            ("/d.json", "https://example.com/d.json"),
            ("//example.org/d", "https://example.org/d"),
            ("?v2", "https://example.com/a/b/c.json?v2"),
        ] {
            assert_eq!(join(base, reference), expected, "{reference}");
        }
        assert_eq!(join("https://example.com", "d"), "https://example.com/d");
    }

    #[test]
    fn an_identifier_that_is_no_uri_still_resolves() {
        let same = |base, one, other| assert_eq!(join(base, one), join(base, other), "{one}");
        let root = "tool:/schema";
        same(root, "Page<A b>", "./Page<A b>");
        assert_ne!(join(root, "Page<A>"), join(root, "Page<B>"));
        let urn = join(root, "urn:example:a");
        same(&urn, "b", "./b");
        let local = join(root, "http://[::1]:80/a/b");
        same(&local, "../c", "http://[::1]:80/c");
        assert_eq!(join(root, "my_crate::A"), join(&local, "my_crate::A"));
    }

    #[test]
    fn any_text_resolves_to_a_base() {
        const PIECES: [&str; 12] = ["a", "_", ":", "/", "//", ".", "..", "?", "%", "[", "@", "é"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut base = "tool:/schema".to_owned();
        for _ in 0..20_000 {
            let pieces = (0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]);
            base = join(&base, &pieces.collect::<String>());
            assert!(base.split_once(':').unwrap().1.starts_with('/'), "{base}");
        }
    }
}
