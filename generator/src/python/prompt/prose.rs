//! Descriptions as a prompt shows them.

use foldhash::HashSet;

use crate::text::{is_invisible_in_prose, tidy_lines};

/// The most characters of a summary.
const SUMMARY_LIMIT: usize = 160;
/// What a full stop follows without ending a sentence.
const ABBREVIATIONS: [&str; 4] = ["e.g", "i.e", "etc", " vs"];

/// How much is said beside a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prose {
    None,
    Summary,
    All,
}

/// The parameters that a tool's description lists as a docstring does: `name (type): text`.
#[derive(Default)]
pub struct ListedParameters<'a> {
    names_and_texts: HashSet<(&'a str, &'a str)>,
}

impl<'a> ListedParameters<'a> {
    pub fn new(description: &'a str) -> Self {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let mut listed = Self::default();
        for line in description.lines() {
            let line = line.trim_start().trim_start_matches(":param ");
            if let Some((label, text)) = line.split_once(": ")
                && let Some(name) = label
                    .split(|c| !is_in_name(c))
                    .find(|word| !word.is_empty())
            {
                listed.names_and_texts.insert((name, without_stop(text)));
            }
        }
        listed
    }

    /// Whether it lists this parameter with these words.
    pub fn has(&self, name: &str, text: &str) -> bool {
        self.names_and_texts.contains(&(name, without_stop(text)))
    }
}

fn without_stop(text: &str) -> &str {
    text.trim().trim_end_matches('.')
}

/// A description's lines that aren't blank, with nothing in them that a reader couldn't see.
pub fn lines(description: &str) -> impl Iterator<Item = String> {
    tidy_lines(description)
        .into_iter()
        .map(|line| {
            line.replace(is_invisible_in_prose, " ")
                .trim_end()
                .to_owned()
        })
        .filter(|line| !line.is_empty())
}

/// The first sentence, which may be wrapped over several lines.
pub fn summary(description: &str) -> Option<String> {
    let mut lines = lines(description);
    let mut text = lines.next()?;
    for line in lines {
        let line = line.trim_start();
        if !line.starts_with(char::is_lowercase) {
            break;
        }
        text.push(' ');
        text.push_str(line);
        // A character takes at most four bytes, so the rest would be cut.
        if text.len() > 4 * SUMMARY_LIMIT {
            break;
        }
    }
    Some(shortened(first_sentence(&text), SUMMARY_LIMIT))
}

fn first_sentence(text: &str) -> &str {
    for (stop, _) in text.match_indices(". ") {
        let before = &text[..stop];
        if !ABBREVIATIONS.iter().any(|short| before.ends_with(short)) {
            return &text[..=stop];
        }
    }
    text
}

/// The whole words among the first `limit` characters, and an ellipsis if there were more.
pub fn shortened(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else {
        return text.to_owned();
    };
    let end = text[..end].rfind(' ').unwrap_or(end);
    format!("{}…", &text[..end])
}

#[cfg(test)]
mod tests {
    use super::{shortened, summary};

    #[test]
    fn a_summary_runs_over_wrapped_lines_and_abbreviations() {
        let description = "Finds files, e.g. logs,\nby name. Slow.\nArgs: none";
        let expected = "Finds files, e.g. logs, by name.";
        assert_eq!(summary(description).as_deref(), Some(expected));
        assert_eq!(summary(" \n"), None);
    }

    #[test]
    fn shortening_keeps_whole_words() {
        assert_eq!(shortened("één twee drie", 10), "één twee…");
        assert_eq!(shortened("unbroken", 3), "unb…");
        assert_eq!(shortened("fits", 4), "fits");
    }
}
