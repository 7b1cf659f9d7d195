//! Ranks tools against a query: BM25 over their names, descriptions, parameters and results.

use std::collections::{BTreeSet, HashMap};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use heck::ToSnakeCase;
use protoagent_generator::internal::{PythonModule, Tool};
use rust_stemmers::{Algorithm, Stemmer};

/// Words that are read of one text, so that a huge description or query costs no more than a long one.
const MAX_WORDS: usize = 300;
const MAX_QUERY_WORDS: usize = 64;

const JOINERS: [char; 2] = ['\u{200c}', '\u{200d}'];

const STOP_WORDS: &str = "a an and are as at be by can did do does for from has have how i in into is it its my of \
    on or our some that the their this to was we what when where which who why will with you your";

/// Words that tools' authors use for one thing. Each also matches the others, less strongly than itself.
const SYNONYMS: [&str; 12] = [
    "get read fetch retrieve show view",
    "list show",
    "search find query lookup",
    "create add new make",
    "update edit change modify patch set",
    "delete remove clear",
    "run execute exec",
    "write save",
    "directory folder dir",
    "repository repo",
    "issue ticket bug",
    "image picture photo",
];
const SYNONYM_WEIGHT: f32 = 0.5;

pub(crate) struct SearchIndex {
    fields: [Field; 4],
    /// The position of each tool, by each spelling of its name.
    names: HashMap<String, Vec<usize>>,
}

impl SearchIndex {
    pub(crate) fn new(python: &PythonModule) -> Self {
        let tools = python.catalog().tools();
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for (position, tool) in tools.iter().enumerate() {
            let definition = tool.definition();
            let spellings = [
                python.function_name(tool),
                &definition.name,
                &definition.source_name,
            ];
            for name in BTreeSet::from(spellings.map(str::to_snake_case)) {
                names.entry(name).or_default().push(position);
            }
        }
        let definitions = || tools.iter().map(Tool::definition);
        let result_words = |tool| python.catalog().result_field_names(tool).join(" ");
        let fields = [
            Field::new(1.0, definitions().map(|tool| tool.name.clone())),
            Field::new(1.0, definitions().map(|tool| tool.description.clone())),
            Field::new(0.4, tools.iter().map(|tool| parameter_words(tool, python))),
            Field::new(0.2, tools.iter().map(result_words)),
        ];
        Self { fields, names }
    }

    /// Positions in the catalog, best first. A tool's own name always finds it first.
    pub(crate) fn rank(&self, query: &str) -> Vec<usize> {
        let mut scores: HashMap<usize, f32> = HashMap::new();
        for (term, weight) in weighted_terms(query) {
            for field in &self.fields {
                for found in field.scorer.matches(&field.embedder.embed(&term)) {
                    *scores.entry(found.id).or_default() += found.score * field.weight * weight;
                }
            }
        }
        for &position in self.names.get(&query.to_snake_case()).into_iter().flatten() {
            scores.insert(position, f32::MAX);
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|(a, a_score), (b, b_score)| b_score.total_cmp(a_score).then(a.cmp(b)));
        ranked.into_iter().map(|(position, _)| position).collect()
    }
}

/// One part of every tool, scored apart so that a long description doesn't drown a name.
struct Field {
    weight: f32,
    embedder: Embedder<u64, Spaces>,
    scorer: Scorer<usize, u64>,
}

impl Field {
    fn new(weight: f32, texts: impl Iterator<Item = String>) -> Self {
        let documents: Vec<_> = texts
            .map(|text| terms(&text, MAX_WORDS).join(" "))
            .collect();
        let documents: Vec<_> = documents.iter().map(String::as_str).collect();
        // Most tools declare no result. If they counted, every declared one would seem very long.
        let mut fitted = documents.clone();
        fitted.retain(|document| !document.is_empty());
        let embedder = EmbedderBuilder::with_tokenizer_and_fit_to_corpus(Spaces, &fitted).build();
        let mut scorer = Scorer::new();
        for (position, document) in documents.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(document));
        }
        Self {
            weight,
            embedder,
            scorer,
        }
    }
}

/// Reads terms that have been made already.
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }
}

/// Parameters' names and choices. Some tools do many things, which only an enum names.
fn parameter_words(tool: &Tool, python: &PythonModule) -> String {
    let parameters = python.parameters(tool).iter();
    let mut words: Vec<&str> = parameters.map(|(name, _)| name.as_str()).collect();
    // An operation's whole schema may have hundreds of components, and none is read here.
    let schema = match tool.definition() {
        operation if operation.is_operation() => &operation.input_schema,
        _ => tool.arguments_schema(),
    };
    if let Some(schemas) = schema["properties"].as_object() {
        for choices in schemas
            .values()
            .filter_map(|schema| schema["enum"].as_array())
        {
            words.extend(choices.iter().filter_map(|choice| choice.as_str()));
        }
    }
    words.join(" ")
}

/// The query's own terms, and then their synonyms.
fn weighted_terms(query: &str) -> Vec<(String, f32)> {
    let asked = BTreeSet::from_iter(terms(query, MAX_QUERY_WORDS));
    let mut related = BTreeSet::new();
    for group in SYNONYMS {
        let group = terms(group, MAX_WORDS);
        if group.iter().any(|term| asked.contains(term)) {
            related.extend(group.into_iter().filter(|term| !asked.contains(term)));
        }
    }
    let asked = asked.into_iter().map(|term| (term, 1.0));
    asked
        .chain(related.into_iter().map(|term| (term, SYNONYM_WEIGHT)))
        .collect()
}

/// The stems of the first `limit` words that mean something. `GitHub` gives `git`, `hub` and `github`.
fn terms(text: &str, limit: usize) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = text.split(|c: char| !c.is_alphanumeric() && !JOINERS.contains(&c));
    let words = words.flat_map(spellings).flat_map(|word| parts(&word));
    let words =
        words.filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == word));
    words
        .take(limit)
        .map(|word| stemmer.stem(&word).into_owned())
        .collect()
}

/// People type a word that has joiners with them, without them, or with spaces in their place.
fn spellings(word: &str) -> Vec<String> {
    let mut spellings: Vec<_> = word
        .split(JOINERS)
        .take(MAX_WORDS)
        .map(str::to_owned)
        .collect();
    spellings.retain(|piece| !piece.is_empty());
    if spellings.len() > 1 {
        spellings.push(spellings.concat());
    }
    spellings
}

fn parts(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().take(MAX_WORDS).collect();
    // Chinese and Japanese have no spaces, so pairs of characters stand for words.
    if letters.len() > 2
        && letters
            .iter()
            .any(|c| ('\u{3040}'..='\u{9fff}').contains(c))
    {
        return letters.windows(2).map(String::from_iter).collect();
    }
    let mut parts: Vec<_> = String::from_iter(letters)
        .to_snake_case()
        .split('_')
        .map(str::to_owned)
        .collect();
    if parts.len() == 2 {
        parts.push(parts.concat());
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_stems_without_stop_words() {
        assert_eq!(
            terms("listing the GitHub issues", 9),
            ["list", "git", "hub", "github", "issu"]
        );
        assert_eq!(terms("天気予報", 9), ["天気", "気予", "予報"]);
    }

    #[test]
    fn a_synonym_weighs_less_than_the_word_asked() {
        let expected = [
            ("save".to_owned(), 1.0),
            ("write".to_owned(), SYNONYM_WEIGHT),
        ];
        assert_eq!(weighted_terms("save"), expected);
    }
}
