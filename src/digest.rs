//! Names content by its hash.

use sha2::{Digest, Sha256};

/// SHA-256 in hex. Each part is hashed with its length, so moving a boundary changes the result.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    data_encoding::HEXLOWER.encode(&hash.finalize())
}

#[cfg(test)]
mod tests {
    use super::digest;

    /// Audit rows hold these, so they mustn't change.
    #[test]
    fn a_digest_is_stable_and_tells_parts_apart() {
        let of = |parts: &[&str]| digest(parts.iter().map(|part| part.as_bytes()));
        assert_eq!(
            of(&[""]),
            "af5570f5a1810b7af78caf4bc70a660f0df51e42baf91d4de5b2328de0e83dfc"
        );
        assert_ne!(of(&["ab", "c"]), of(&["a", "bc"]));
    }
}
