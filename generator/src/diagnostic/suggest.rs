//! "Did you mean".

/// No typo is sought in a word longer than this, so that hostile names cost nothing.
const LONGEST_WORD: usize = 128;

/// The candidate that `word` is most likely a misspelling of, whatever its case and separators.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = fold(word);
    if folded.len() > LONGEST_WORD {
        return None;
    }
    let allowed = (folded.len() + 1) / 4 + usize::from(folded.len() == 2);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let other = fold(candidate);
            if other.len().abs_diff(folded.len()) > allowed {
                return None;
            }
            let edits = strsim::generic_damerau_levenshtein(&folded, &other);
            // A word that must be rewritten whole is another word.
            let is_near = edits <= allowed && edits < folded.len().min(other.len());
            is_near.then_some((edits, candidate != word, candidate))
        })
        .min()
        .map(|(.., candidate)| candidate)
}

fn fold(word: &str) -> Vec<char> {
    word.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .take(2 * LONGEST_WORD)
        .collect()
}
