//! Compiles a caller's patterns, in bounded memory and time.

use globset::{GlobBuilder, GlobSet};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};

use crate::resources::Reservation;

const MAX_PATTERN_BYTES: usize = 64 << 10;
const MAX_GLOB_BYTES: usize = 4 << 10;
/// Each class is written out in full before the compiled size is known.
const MAX_CLASSES: usize = 200;
/// Most patterns compile to less, and so needn't count against their run.
const SMALL_BYTES: usize = 1 << 20;
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// A pattern is compiled forwards and backwards, and each has working space.
const COPIES: usize = 5;

/// What a large pattern takes is added to `memory`.
pub(super) fn regex(
    pattern: &str,
    ignores_case: bool,
    memory: &mut Reservation,
) -> Result<RegexMatcher, String> {
    if pattern.len() > MAX_PATTERN_BYTES || count_classes(pattern) > MAX_CLASSES {
        return Err(format!(
            "`pattern` is over the limit of {} KiB, or of {MAX_CLASSES} classes such as \\w or [a-z]",
            MAX_PATTERN_BYTES >> 10
        ));
    }
    if let Some(small) = compile(pattern, ignores_case, SMALL_BYTES)? {
        return Ok(small);
    }
    let reserved = memory.try_add(COPIES * MAX_COMPILED_BYTES);
    reserved
        .map_err(|no_room| format!("`pattern` is too large to compile now, since {no_room}"))?;
    compile(pattern, ignores_case, MAX_COMPILED_BYTES)?.ok_or_else(|| {
        format!(
            "`pattern` is over the limit of {} MiB once compiled: repeat less, or write [a-z0-9_] \
             for \\w, which knows every script",
            MAX_COMPILED_BYTES >> 20
        )
    })
}

/// `None` if it would be over `limit`.
fn compile(
    pattern: &str,
    ignores_case: bool,
    limit: usize,
) -> Result<Option<RegexMatcher>, String> {
    let compiled = RegexMatcherBuilder::new()
        .case_insensitive(ignores_case)
        .multi_line(true)
        .crlf(true)
        .size_limit(limit)
        .dfa_size_limit(limit)
        .build(pattern);
    match compiled {
        Ok(matcher) => Ok(Some(matcher)),
        // The library gives this cause only in words.
        Err(error) if error.to_string().starts_with("compiled regex exceeds") => Ok(None),
        Err(error) => Err(format!(
            "`pattern` is not a valid regular expression: {error}"
        )),
    }
}

fn count_classes(pattern: &str) -> usize {
    let mut count = 0;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        count += usize::from(match character {
            '\\' => characters
                .next()
                .is_some_and(|next| "wWdDsSpP".contains(next)),
            _ => character == '[',
        });
    }
    count
}

/// A set of one, since only a set reports a glob that can't be compiled.
pub(super) fn glob(text: &str) -> Result<GlobSet, String> {
    if text.len() > MAX_GLOB_BYTES {
        let limit = MAX_GLOB_BYTES >> 10;
        return Err(format!("the glob is over the limit of {limit} KiB"));
    }
    let glob = GlobBuilder::new(text).literal_separator(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob]));
    set.map_err(|error| error.to_string())
}
