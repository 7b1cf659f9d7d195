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
    let mut near = Vec::new();
    for candidate in candidates {
        let other = fold(candidate);
        if other.len().abs_diff(folded.len()) > allowed {
            continue;
        }
        let edits = strsim::generic_damerau_levenshtein(&folded, &other);
        // A word that must be rewritten whole is another word.
        if edits <= allowed && edits < folded.len().min(other.len()) {
            near.push((edits, candidate != word, candidate));
        }
    }
    let (.., best) = near.into_iter().min()?;
    Some(best)
}

/// A word's letters and digits, in lower case.
fn fold(word: &str) -> Vec<char> {
    word.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .take(2 * LONGEST_WORD)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn a_typo_is_found_whatever_its_case_and_separators() {
        let keys = ["parameters", "inputSchema"];
        assert_eq!(closest("paramters", keys), Some("parameters"));
        assert_eq!(closest("INPUT-SCHEMA", keys), Some("inputSchema"));
    }

    #[test]
    fn another_word_is_no_typo() {
        assert_eq!(closest("name", ["type"]), None);
        assert_eq!(closest("a", ["b"]), None);
    }
}
