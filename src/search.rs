//! Ranks tools against a query: BM25 over their names, descriptions and parameters.

use std::collections::{BTreeSet, HashMap};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use heck::ToSnakeCase;
use protoagent_generator::internal::{Tool, closest};
use rust_stemmers::{Algorithm, Stemmer};

/// Words that are read of one text, so that a huge description or query costs no more than a long one.
const MAX_WORDS: usize = 300;
const MAX_QUERY_WORDS: usize = 64;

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

pub(crate) struct Index {
    fields: [Field; 3],
    /// The place of each tool, by each spelling of its name.
    names: HashMap<String, Vec<usize>>,
}

impl Index {
    pub(crate) fn new(tools: &[Tool]) -> Self {
        let field = |weight, text: fn(&Tool) -> String| Field::new(weight, tools.iter().map(text));
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        for (place, tool) in tools.iter().enumerate() {
            let spellings = [
                tool.python_name(),
                &tool.definition().name,
                &tool.definition().source_name,
            ];
            for name in BTreeSet::from(spellings.map(str::to_snake_case)) {
                names.entry(name).or_default().push(place);
            }
        }
        let fields = [
            field(1.0, |tool| tool.definition().name.clone()),
            field(1.0, |tool| tool.definition().description.clone()),
            field(0.4, parameter_words),
        ];
        Self { fields, names }
    }

    /// Places in the list that the index was made from, best first. A tool's own name always finds it first.
    pub(crate) fn rank(&self, query: &str) -> Vec<usize> {
        let mut scores: HashMap<usize, f32> = HashMap::new();
        for (term, weight) in weighted_terms(query) {
            for field in &self.fields {
                for found in field.scorer.matches(&field.embedder.embed(&term)) {
                    *scores.entry(found.id).or_default() += found.score * field.weight * weight;
                }
            }
        }
        scores.extend(
            self.names
                .get(&query.to_snake_case())
                .into_iter()
                .flatten()
                .map(|&place| (place, f32::MAX)),
        );
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|(a, a_score), (b, b_score)| b_score.total_cmp(a_score).then(a.cmp(b)));
        ranked.into_iter().map(|(place, _)| place).collect()
    }
}

/// The function that `name` most likely stands for: misspelt, or without its server's prefix.
pub(crate) fn nearest_function<'a>(
    name: &str,
    tools: impl Iterator<Item = &'a Tool> + Clone,
) -> Option<&'a str> {
    let wanted = name.to_snake_case();
    let unprefixed = tools
        .clone()
        .find(|tool| tool.definition().source_name.to_snake_case() == wanted);
    unprefixed
        .map(Tool::python_name)
        .or_else(|| closest(name, tools.map(Tool::python_name)))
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
        let embedder =
            EmbedderBuilder::with_tokenizer_and_fit_to_corpus(Spaces, &documents).build();
        let mut scorer = Scorer::new();
        for (place, document) in documents.iter().enumerate() {
            scorer.upsert(&place, embedder.embed(document));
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
fn parameter_words(tool: &Tool) -> String {
    let schemas = tool.arguments_schema()["properties"]
        .as_object()
        .into_iter()
        .flat_map(|schemas| schemas.values());
    let choices = schemas
        .filter_map(|schema| schema["enum"].as_array())
        .flatten()
        .filter_map(|choice| choice.as_str());
    tool.python_parameters()
        .iter()
        .map(|(name, _)| name.as_str())
        .chain(choices)
        .collect::<Vec<_>>()
        .join(" ")
}

fn weighted_terms(query: &str) -> Vec<(String, f32)> {
    let asked = BTreeSet::from_iter(terms(query, MAX_QUERY_WORDS));
    let groups = SYNONYMS.iter().map(|group| terms(group, MAX_WORDS));
    let related: BTreeSet<_> = groups
        .filter(|group| group.iter().any(|term| asked.contains(term)))
        .flatten()
        .collect();
    let related = related
        .difference(&asked)
        .map(|term| (term.clone(), SYNONYM_WEIGHT));
    asked
        .iter()
        .map(|term| (term.clone(), 1.0))
        .chain(related)
        .collect()
}

/// The stems of the first `limit` words that mean something. `GitHub` gives `git`, `hub` and `github`.
fn terms(text: &str, limit: usize) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = text.split(|c: char| !c.is_alphanumeric()).flat_map(parts);
    let words =
        words.filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == word));
    words
        .take(limit)
        .map(|word| stemmer.stem(&word).into_owned())
        .collect()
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
