//! A call's arguments as `KEY=VALUE` words, each read as the type that the tool's schema gives it.

use protoagent_runtime::server::Request;
use serde_json::{Map, Value};

use crate::Error;
use crate::text::{QUOTED_CHARS, shorten};
use crate::validate::parts;

/// JSON's types, each with how a message asks for it.
const TYPES: [(&str, &str); 7] = [
    ("string", "text"),
    ("integer", "an integer"),
    ("number", "a number"),
    ("boolean", "true or false"),
    ("array", "a JSON list"),
    ("object", "a JSON object"),
    ("null", "null"),
];

pub(super) struct Pair<'a> {
    key: &'a str,
    text: &'a str,
    /// Whether it is `KEY:=JSON`, in which the schema has no say.
    is_json: bool,
}

/// Whether a word is a pair, and not JSON that happens to hold a `=`.
pub(super) fn is_pair(word: &str) -> bool {
    word.contains('=') && !word.trim_start().starts_with(['{', '[', '"'])
}

pub(super) fn split(words: &[String]) -> Result<Vec<Pair<'_>>, Error> {
    let mut pairs = Vec::new();
    for word in words {
        let halves = word.split_once('=').filter(|_| is_pair(word));
        let Some((key, text)) = halves.filter(|(key, _)| !matches!(*key, "" | ":")) else {
            let word = shorten(word, QUOTED_CHARS);
            return Err(Error::new(format!("`{word}` is not KEY=VALUE")).with_help(
                "quote a value that has spaces, and don't mix pairs with a JSON object",
            ));
        };
        pairs.push(Pair {
            key: key.strip_suffix(':').unwrap_or(key),
            text,
            is_json: key.ends_with(':'),
        });
    }
    Ok(pairs)
}

/// `schema` is the normal form of the tool's arguments. Judging the values is left to dispatch.
pub(super) fn to_arguments(pairs: &[Pair], schema: &Value) -> Result<Value, Error> {
    let owners = parts::reachable(schema, vec![schema]);
    let mut arguments = Map::new();
    for Pair { key, .. } in pairs {
        if arguments.contains_key(*key) {
            continue;
        }
        let mut starts = parts::of_key(&owners, key);
        if starts.is_empty() {
            let others = owners.iter().map(|part| &part["additionalProperties"]);
            starts.extend(others.filter(|others| others.is_object()));
        }
        let own: Vec<_> = pairs.iter().filter(|pair| pair.key == *key).collect();
        let value = Place { schema, starts }.read_all(&own);
        let value = value.map_err(|cause| {
            let key = shorten(key, QUOTED_CHARS);
            Error::new(format!("can't read `{key}`: {cause}"))
                .with_help(format!("`{key}:=JSON` passes any value as it is written"))
        })?;
        arguments.insert((*key).to_owned(), value);
    }
    Ok(arguments.into())
}

/// What the schema says of one value.
struct Place<'a> {
    schema: &'a Value,
    /// With none, it takes anything.
    starts: Vec<&'a Value>,
}

impl Place<'_> {
    /// The value of a key, from each time that it was given.
    fn read_all(&self, pairs: &[&Pair]) -> Result<Value, String> {
        if let [pair] = pairs {
            let whole = self.read(pair);
            // A broken list is no list's item.
            let is_whole = pair.is_json || pair.text.trim_start().starts_with('[');
            if whole.is_ok() || is_whole || !self.takes("array") {
                return whole;
            }
        } else if self.starts.is_empty() || !self.takes("array") {
            return Err(format!("it is given {} times, and is no list", pairs.len()));
        }
        let lists = parts::reachable(self.schema, self.starts.clone());
        let item = Place {
            schema: self.schema,
            starts: parts::of_items(&lists),
        };
        pairs.iter().map(|pair| item.read(pair)).collect()
    }

    fn read(&self, pair: &Pair) -> Result<Value, String> {
        let parsed = Request::read_arguments(pair.text);
        if pair.is_json {
            return parsed;
        }
        let fits = |value: &Value| {
            let mut names = TYPES.iter().map(|(name, _)| *name);
            !value.is_string() && names.any(|name| parts::has_type(value, name) && self.takes(name))
        };
        if self.takes("string") {
            // Where text would do, `1.10` mustn't become 1.1.
            let is_exact = |value: &Value| {
                let respelt = value.as_number().map(ToString::to_string);
                respelt.is_none_or(|respelt| respelt == pair.text)
            };
            let value = parsed.ok().filter(|value| fits(value) && is_exact(value));
            let value = value.filter(|_| !self.lists(pair.text));
            return Ok(value.unwrap_or_else(|| pair.text.into()));
        }
        let is_meant_as_json = pair.text.trim_start().starts_with(['{', '[']);
        let is_too_wide = pair
            .text
            .parse::<i128>()
            .is_ok_and(|whole| i64::try_from(whole).is_err());
        match parsed {
            Ok(value) if fits(&value) => Ok(value),
            Err(cause) if is_meant_as_json || is_too_wide => Err(cause),
            _ => Err(format!(
                "it takes {}, not `{}`",
                self.wanted(),
                shorten(pair.text, QUOTED_CHARS)
            )),
        }
    }

    fn takes(&self, type_name: &str) -> bool {
        let excludes = |part: &Value| parts::excludes_type(part, type_name);
        let mut starts = self.starts.iter();
        self.starts.is_empty() || starts.any(|part| !parts::always(self.schema, part, &excludes))
    }

    /// Whether an `enum` or a `const` has this very string.
    fn lists(&self, text: &str) -> bool {
        let parts = parts::reachable(self.schema, self.starts.clone());
        parts.iter().any(|part| {
            let mut listed = part["enum"].as_array().into_iter().flatten();
            part["const"] == text || listed.any(|value| value == text)
        })
    }

    fn wanted(&self) -> String {
        let mut wanted = Vec::new();
        for (name, words) in TYPES {
            let is_implied = name == "integer" && self.takes("number");
            if self.takes(name) && !is_implied {
                wanted.push(words);
            }
        }
        if wanted.is_empty() {
            return "no value".to_owned();
        }
        wanted.join(" or ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(of_key: Value, words: &str) -> Result<Value, String> {
        let schema = json!({"properties": {"k": of_key}, "$defs": {"N": {"type": "number"}}});
        let words: Vec<_> = words.split(' ').map(str::to_owned).collect();
        let arguments = split(&words).and_then(|pairs| to_arguments(&pairs, &schema));
        arguments
            .map(|arguments| arguments["k"].clone())
            .map_err(|error| error.to_string())
    }

    fn of_type(names: Value) -> Value {
        json!({"type": names})
    }

    #[test]
    fn the_schema_decides_a_values_type() {
        let text = || of_type(json!("string"));
        let either = || of_type(json!(["string", "number", "null"]));
        let list = |item| json!({"type": "array", "items": item});
        for (schema, words, expected) in [
            (text(), "k=007", json!("007")),
            (text(), "k=7", json!("7")),
            (text(), "k=null", json!("null")),
            (text(), "k=", json!("")),
            (text(), "k=a=b", json!("a=b")),
            (text(), "k=\"a\"", json!("\"a\"")),
            (text(), "k:=7", json!(7)),
            (either(), "k=7", json!(7)),
            (either(), "k=1.10", json!("1.10")),
            (either(), "k=null", json!(null)),
            (either(), "k=true", json!("true")),
            (either(), "k:=\"null\"", json!("null")),
            (json!({"$ref": "#/$defs/N"}), "k=-1.50", json!(-1.5)),
            (json!({"enum": [1, 2]}), "k=2", json!(2)),
            (json!({"enum": ["1", 2]}), "k=1", json!("1")),
            (
                json!({"anyOf": [{"type": "boolean"}, {"type": "null"}]}),
                "k=false",
                json!(false),
            ),
            (json!({}), "k={\"a\":1}", json!({"a": 1})),
            (json!({}), "k=007", json!("007")),
            (list(text()), "k=7", json!(["7"])),
            (list(text()), "k=[\"a\"]", json!(["a"])),
            (
                list(of_type(json!("integer"))),
                "k=1 other=x k=2",
                json!([1, 2]),
            ),
        ] {
            assert_eq!(read(schema, words), Ok(expected), "{words}");
        }
    }

    #[test]
    fn an_error_names_the_key_and_what_it_takes() {
        for (types, words, expected) in [
            (
                json!("integer"),
                "k=1.5",
                "`k`: it takes an integer, not `1.5`",
            ),
            (
                json!(["boolean", "null"]),
                "k=yes",
                "true or false or null, not `yes`",
            ),
            (
                json!("integer"),
                "k=99999999999999999999",
                "doesn't fit 64 bits",
            ),
            (json!("array"), "k=[1,", "not valid JSON"),
            (json!("string"), "k:=a", "not valid JSON"),
            (json!("string"), "k=a k=b", "given 2 times"),
            (json!("string"), "k=a b", "`b` is not KEY=VALUE"),
            (json!("string"), "=a", "`=a` is not KEY=VALUE"),
        ] {
            let error = read(of_type(types), words).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
