//! What can be said of regular expressions without knowing the server's engine.

use foldhash::HashMap;
use regex_lite::{Regex, RegexBuilder};

/// Longer patterns and texts aren't matched, so that a match is always quick.
const LENGTH_LIMIT: usize = 256;
const COMPILED_BYTES: usize = 32 << 10;

/// The patterns that have been compiled.
#[derive(Default)]
pub struct Patterns<'a>(HashMap<&'a str, Option<Regex>>);

impl<'a> Patterns<'a> {
    /// Whether a text matches. `None` if engines may differ.
    pub fn matches(&mut self, pattern: &'a str, text: &str) -> Option<bool> {
        if matches_everything(pattern) {
            return Some(true);
        }
        if !is_plain(text) {
            return None;
        }
        let compiled = self.0.entry(pattern).or_insert_with(|| compile(pattern));
        Some(compiled.as_ref()?.is_match(text))
    }
}

fn is_plain(text: &str) -> bool {
    text.len() <= LENGTH_LIMIT && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

fn compile(pattern: &str) -> Option<Regex> {
    const DISPUTED: [&str; 8] = ["[[", "[]", "[^]", "(?", "\\A", "\\z", "\\<", "\\>"];
    let without_groups = pattern.replace("(?:", "(");
    if !is_plain(pattern) || DISPUTED.iter().any(|part| without_groups.contains(part)) {
        return None;
    }
    let mut builder = RegexBuilder::new(pattern);
    builder.size_limit(COMPILED_BYTES).build().ok()
}

pub fn matches_everything(pattern: &str) -> bool {
    matches!(pattern, "" | ".*" | "^.*")
}

/// Whether it is plain that no text matches both.
pub fn exclude_each_other(one: &str, other: &str) -> bool {
    let (one, other) = (fixed_start(one), fixed_start(other));
    !one.starts_with(other) && !other.starts_with(one)
}

/// A text that every match starts with.
fn fixed_start(pattern: &str) -> &str {
    let Some(rest) = pattern.strip_prefix('^').filter(|rest| !rest.contains('|')) else {
        return "";
    };
    let is_literal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '/' | ':');
    let after = rest.trim_start_matches(is_literal);
    let length = rest.len() - after.len();
    // A quantifier can make the last character optional.
    let optional = usize::from(after.starts_with(['?', '*', '{']));
    &rest[..length.saturating_sub(optional)]
}
