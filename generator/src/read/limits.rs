//! How large an input may be.

/// The most bytes in a file, or in a user tool's folder.
pub const MAX_BYTES: u64 = 64 << 20;
pub const MAX_BYTES_IN_WORDS: &str = "64 MiB";
/// The most arrays and objects inside one another.
pub const MAX_NESTING: usize = 128;

pub fn too_large(label: &str) -> String {
    format!("{label} is larger than the limit of {MAX_BYTES_IN_WORDS}")
}

pub fn too_deep() -> String {
    format!("values are nested deeper than the limit of {MAX_NESTING} levels")
}
