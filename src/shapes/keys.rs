//! Tells field names from keys that are data. In doubt, an object is taken for a map, which is
//! never wrong and stores no key.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use protoagent_generator::internal::Definition;
use serde_json::{Map, Value};

const MAX_NAME_BYTES: usize = 48;
const MAX_WORD_BYTES: usize = 20;
const MAX_TOOL_WORDS: usize = 300;

/// Words that field names commonly end in.
static FIELD_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("field_words.txt").split_whitespace().collect());

/// Classifies the keys in one tool's results.
pub(super) struct KeyClassifier<'a> {
    tool: &'a Definition,
    /// The words of the tool's own definition, which are not data.
    tool_words: OnceCell<HashSet<String>>,
}

impl<'a> KeyClassifier<'a> {
    pub(super) fn new(tool: &'a Definition) -> Self {
        Self {
            tool,
            tool_words: OnceCell::new(),
        }
    }

    /// The entries whose keys are field names. A map has none.
    pub(super) fn fields<'v>(
        &self,
        object: &'v Map<String, Value>,
    ) -> Vec<(&'v String, &'v Value)> {
        let named: Vec<_> = object
            .iter()
            .filter(|(key, _)| is_spelt_like_a_name(key))
            .collect();
        let is_most = |count: usize| 2 * count > object.len();
        if !is_most(named.len()) {
            return Vec::new();
        }
        // `{"ada": 3}` is spelt like `{"width": 3}`. Where values are alike, only words can tell.
        if has_values_of_one_kind(object) {
            let familiar = named
                .iter()
                .filter(|(key, value)| self.is_familiar(key) && !is_id_of(value, key));
            if !is_most(familiar.count()) {
                return Vec::new();
            }
        }
        named
    }

    fn is_familiar(&self, key: &str) -> bool {
        let tool_words = || self.tool_words.get_or_init(|| words_of(self.tool));
        is_common_name(key) || ends_in(key, |word| tool_words().contains(word))
    }
}

/// The first words of a tool's name, parameters and description, each also without a final `s`.
fn words_of(tool: &Definition) -> HashSet<String> {
    let mut texts = vec![&tool.name];
    if let Some(parameters) = tool.input_schema["properties"].as_object() {
        texts.extend(parameters.keys());
    }
    texts.push(&tool.description);

    let mut words = HashSet::new();
    let terms = texts.iter().flat_map(|text| text.split_whitespace());
    for term in terms.take(MAX_TOOL_WORDS) {
        for word in term.to_snake_case().split('_') {
            words.insert(word.to_owned());
            words.insert(word.trim_end_matches('s').to_owned());
        }
    }
    words
}

/// Whether all values but nulls have the same JSON type.
fn has_values_of_one_kind(object: &Map<String, Value>) -> bool {
    let values = object.values().filter(|value| !value.is_null());
    let mut kinds = values.map(discriminant);
    let first = kinds.next();
    kinds.all(|kind| Some(kind) == first)
}

/// Whether two objects from one place differ as a map's keys do, and not as optional fields do.
pub(super) fn vary_like_data<T>(a: &BTreeMap<String, T>, b: &BTreeMap<String, T>) -> bool {
    let only_a: Vec<_> = a.keys().filter(|key| !b.contains_key(*key)).collect();
    let only_b: Vec<_> = b.keys().filter(|key| !a.contains_key(*key)).collect();
    if only_a.is_empty() || only_b.is_empty() {
        return false;
    }
    let shared = a.len() - only_a.len();
    let differing = [only_a, only_b].concat();
    if differing.len() <= shared {
        return false;
    }
    let common_names = differing.iter().filter(|key| is_common_name(key));
    3 * common_names.count() < differing.len()
}

/// Whether a key could be a field's name. Ids, dates, addresses, paths, tokens and phrases can't.
fn is_spelt_like_a_name(key: &str) -> bool {
    let name = key.trim_start_matches(['_', '$', '@']);
    let is_in_names = |character: char| character.is_alphanumeric() || "_-".contains(character);
    if key.len() > MAX_NAME_BYTES
        || !name.starts_with(char::is_alphabetic)
        || !name.chars().all(is_in_names)
    {
        return false;
    }
    let snake = name.to_snake_case();
    let words: Vec<_> = snake.split('_').collect();
    let has_a_long_word = words.iter().any(|word| word.len() > MAX_WORD_BYTES);
    let has_many_short_words = words.len() > 3 && snake.len() < 4 * words.len();
    let is_random = has_a_long_word || has_many_short_words;
    // `line2` and `sha256` are names, and `user42` is an id.
    let has_an_id = words.iter().any(|word| {
        let stem = word.strip_suffix(char::is_numeric).unwrap_or(word);
        (stem.is_empty() || stem.contains(char::is_numeric)) && !FIELD_WORDS.contains(word)
    });
    // Most hyphens are in slugs and host names.
    let is_slug = name.contains('-') && !words.iter().all(|word| FIELD_WORDS.contains(word));
    !(is_random || has_an_id || is_slug)
}

/// Whether a key is a question, as `is_open` is, or ends in a word that field names often do.
fn is_common_name(key: &str) -> bool {
    let snake = key.to_snake_case();
    let is_question = ["is_", "has_", "can_"]
        .iter()
        .any(|verb| snake.starts_with(verb));
    is_question || ends_in(key, |word| FIELD_WORDS.contains(word))
}

/// Whether a key's last word, or the singular of that, is known.
fn ends_in(key: &str, is_known: impl Fn(&str) -> bool) -> bool {
    // Capitals throughout mark a code, such as `HOME` or `EUR`.
    if key != "ID" && !key.chars().any(char::is_lowercase) {
        return false;
    }
    let snake = key.to_snake_case();
    let word = snake.rsplit('_').next().unwrap_or_default();
    for (plural, singular) in [("", ""), ("s", ""), ("es", ""), ("ies", "y")] {
        if let Some(stem) = word.strip_suffix(plural)
            && is_known(&format!("{stem}{singular}"))
        {
            return true;
        }
    }
    false
}

/// Whether `value` repeats its own key, as in `{"test": {"name": "test"}}`.
fn is_id_of(value: &Value, key: &str) -> bool {
    const FIELDS_SEARCHED: usize = 16;
    let Some(fields) = value.as_object() else {
        return false;
    };
    let mut first_values = fields.values().take(FIELDS_SEARCHED);
    first_values.any(|field| field == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_from_data_by_their_spelling() {
        for key in ["createdAt", "_id", "@type", "line2", "content-type"] {
            assert!(is_spelt_like_a_name(key), "{key}");
        }
        for key in [
            "user42",
            "2030-01-31",
            "a@b.c",
            "a/b",
            "two words",
            "my-blog",
        ] {
            assert!(!is_spelt_like_a_name(key), "{key}");
        }
    }

    #[test]
    fn optional_fields_do_not_vary_like_data() {
        let object = |keys: &str| keys.split(' ').map(|key| (key.to_owned(), ())).collect();
        let vary = |a, b| vary_like_data(&object(a), &object(b));
        assert!(vary("ada grace", "edsger"));
        assert!(!vary("ada", "ada grace"));
        assert!(!vary("name", "error"));
    }
}
