//! Tells field names from keys that are data. A doubt makes a map, which is never wrong and stores no key.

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
static COMMON: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("field_words.txt").split_whitespace().collect());

pub(super) struct Judge<'a> {
    tool: &'a Definition,
    /// The words of the tool's own definition, which are not data.
    tool_words: OnceCell<HashSet<String>>,
}

impl<'a> Judge<'a> {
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
        // `{"ada": 3}` is spelt like `{"width": 3}`. Where the values are all alike, only the words can tell.
        let mut kinds = object
            .values()
            .filter(|value| !value.is_null())
            .map(discriminant);
        let is_uniform = kinds
            .next()
            .is_none_or(|first| kinds.all(|kind| kind == first));
        let familiar = || {
            named
                .iter()
                .filter(|(key, value)| self.is_familiar(key) && !is_id_of(value, key))
                .count()
        };
        let is_record =
            2 * named.len() > object.len() && (!is_uniform || 2 * familiar() > object.len());
        if is_record { named } else { Vec::new() }
    }

    fn is_familiar(&self, key: &str) -> bool {
        is_common(key) || ends_in(key, |word| self.tool_words().contains(word))
    }

    fn tool_words(&self) -> &HashSet<String> {
        self.tool_words.get_or_init(|| {
            let parameters = self.tool.input_schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(Map::keys);
            let texts = [&self.tool.name]
                .into_iter()
                .chain(parameters)
                .chain([&self.tool.description]);
            let words = texts
                .flat_map(|text| text.split_whitespace())
                .take(MAX_TOOL_WORDS);
            let words = words.map(str::to_snake_case).collect::<Vec<_>>().join("_");
            words
                .split('_')
                .flat_map(|word| [word, word.trim_end_matches('s')])
                .map(str::to_owned)
                .collect()
        })
    }
}

/// Whether two sightings of an object differ as a map's keys do, and not as optional fields do.
pub(super) fn vary_like_data<T>(a: &BTreeMap<String, T>, b: &BTreeMap<String, T>) -> bool {
    let only_a: Vec<_> = a.keys().filter(|key| !b.contains_key(*key)).collect();
    let only_b: Vec<_> = b.keys().filter(|key| !a.contains_key(*key)).collect();
    let (differing, shared) = (only_a.len() + only_b.len(), a.len() - only_a.len());
    let common = || {
        only_a
            .iter()
            .chain(&only_b)
            .filter(|key| is_common(key))
            .count()
    };
    !only_a.is_empty() && !only_b.is_empty() && differing > shared && 3 * common() < differing
}

/// False for ids, dates, addresses, paths, tokens and phrases.
fn is_spelt_like_a_name(key: &str) -> bool {
    let name = key.trim_start_matches(['_', '$', '@']);
    if key.len() > MAX_NAME_BYTES
        || !name.starts_with(char::is_alphabetic)
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    {
        return false;
    }
    let snake = name.to_snake_case();
    let words: Vec<_> = snake.split('_').collect();
    let is_random = words.iter().any(|word| word.len() > MAX_WORD_BYTES)
        || (words.len() > 3 && snake.len() < 4 * words.len());
    // `line2` and `sha256` are names, and `user42` is an id.
    let has_an_id = words.iter().any(|word| {
        let stem = word.strip_suffix(char::is_numeric).unwrap_or(word);
        (stem.is_empty() || stem.contains(char::is_numeric)) && !COMMON.contains(word)
    });
    // Most hyphens are in slugs and host names.
    let is_slug = name.contains('-') && !words.iter().all(|word| COMMON.contains(word));
    !(is_random || has_an_id || is_slug)
}

fn is_common(key: &str) -> bool {
    let is_question = key
        .to_snake_case()
        .split_once('_')
        .is_some_and(|(first, _)| ["is", "has", "can"].contains(&first));
    is_question || ends_in(key, |word| COMMON.contains(word))
}

/// Whether the last word, or its singular, is known. Capitals throughout mark a code, such as `HOME` or `EUR`.
fn ends_in(key: &str, is_known: impl Fn(&str) -> bool) -> bool {
    let snake = key.to_snake_case();
    let word = snake.rsplit('_').next().unwrap_or_default();
    let singular = |(plural, ending)| {
        word.strip_suffix(plural)
            .map(|stem| format!("{stem}{ending}"))
    };
    let mut forms = [("", ""), ("s", ""), ("es", ""), ("ies", "y")]
        .into_iter()
        .filter_map(singular);
    (key == "ID" || key.chars().any(char::is_lowercase)) && forms.any(|form| is_known(&form))
}

/// As in `{"test": {"name": "test"}}`.
fn is_id_of(value: &Value, key: &str) -> bool {
    value
        .as_object()
        .is_some_and(|fields| fields.values().take(16).any(|field| field == key))
}
