//! Puts the mask in place of known secrets.

use serde_json::{Map, Value};

use super::{MASK, MIN_DISTINCT_WORD_BYTES, MIN_SECRET_BYTES, SecretWord, Secrets};

/// What stands between a name and its value in env files, headers, JSON, TOML and Python.
const SEPARATOR_CHARACTERS: [char; 6] = ['=', ':', ' ', '"', '\'', '\\'];

impl Secrets {
    /// Masks the secrets in an error or a log line, where a word is masked even without its name.
    pub(crate) fn hide(&self, mut text: String) -> String {
        self.hide_in_text(&mut text);
        for SecretWord { word, .. } in &self.words {
            if word.len() >= MIN_SECRET_BYTES && !self.public.contains(word) {
                replace_secret(&mut text, word);
            }
        }
        text
    }

    /// Masks the secrets in text that a server wrote for a model, as in data.
    pub(crate) fn hide_in_prose(&self, mut text: String) -> String {
        self.hide_in_text(&mut text);
        text
    }

    /// Masks the secrets in data that a script will work on, and says whether it found any. One
    /// that could be an ordinary word is masked only beside its name.
    pub(super) fn hide_in(&self, value: &mut Value) -> bool {
        if self.is_empty() {
            return false;
        }
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(items) => self.hide_in_each(items),
            Value::Object(fields) => self.hide_in_object(fields),
            Value::Null | Value::Bool(_) | Value::Number(_) => false,
        }
    }

    pub(super) fn hide_in_each(&self, items: &mut [Value]) -> bool {
        let mut has_found = false;
        for item in items {
            has_found |= self.hide_in(item);
        }
        has_found
    }

    /// Masks the secrets in what a tool's definition says to a reader. Its names, and all that
    /// decides which values its schemas take, stay as they are.
    pub(crate) fn hide_in_definition(&self, definition: &mut Value) {
        if self.is_empty() {
            return;
        }
        for item in definition.as_array_mut().into_iter().flatten() {
            self.hide_in_definition(item);
        }
        for (key, value) in definition.as_object_mut().into_iter().flatten() {
            match key.as_str() {
                "description" | "title" | "$comment" | "default" | "examples" | "example" => {
                    self.hide_in(value);
                }
                "enum" | "const" => {}
                // Their keys are names, which may be spelt like keywords.
                "properties" | "patternProperties" | "dependentSchemas" | "$defs"
                | "definitions" => {
                    for (_name, schema) in value.as_object_mut().into_iter().flatten() {
                        self.hide_in_definition(schema);
                    }
                }
                _ => self.hide_in_definition(value),
            }
        }
    }

    fn hide_in_object(&self, fields: &mut Map<String, Value>) -> bool {
        let mut has_found = false;
        let may_hold_secret = |key: &String| {
            let is_in_key = |secret: &String| key.contains(secret);
            let mut issued = self.issued.iter();
            self.values.iter().any(is_in_key)
                || issued.any(|issued| issued.spellings().iter().any(is_in_key))
        };
        if fields.keys().any(may_hold_secret) {
            for (mut key, field) in std::mem::take(fields) {
                has_found |= self.hide_in_text(&mut key);
                fields.insert(key, field);
            }
        }
        for (key, field) in fields {
            let is_this_field = |secret: &SecretWord| secret.name == *key && *field == secret.word;
            if self.words.iter().any(is_this_field) {
                *field = MASK.into();
                has_found = true;
            }
            has_found |= self.hide_in(field);
        }
        has_found
    }

    fn hide_in_text(&self, text: &mut String) -> bool {
        let mut has_found = false;
        for issued in &self.issued {
            has_found |= issued.hide_in(text);
        }
        for secret in &self.values {
            if !self.public.contains(secret) {
                has_found |= replace_secret(text, secret);
            }
        }
        for SecretWord { name, word } in &self.words {
            if !text.contains(word) {
                continue;
            }
            // The password in a URL.
            has_found |= replace_where(text, word, |before, after| {
                before.ends_with(':') && after.starts_with('@')
            });
            has_found |= replace_where(text, word, |before, after| {
                let up_to_name = before.trim_end_matches(SEPARATOR_CHARACTERS);
                let is_assigned = before[up_to_name.len()..].contains(['=', ':']);
                let ends_here = !after.starts_with(char::is_alphanumeric);
                !name.is_empty() && up_to_name.ends_with(name) && is_assigned && ends_here
            });
        }
        has_found
    }
}

/// Masks a secret wherever it stands. A short one, or a number, is left alone inside a longer one.
pub(super) fn replace_secret(text: &mut String, secret: &str) -> bool {
    if secret.len() > text.len() {
        return false;
    }
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    let is_distinct = secret.len() >= MIN_DISTINCT_WORD_BYTES && !is_number;
    replace_where(text, secret, |before, after| {
        // JSON text has `\n` for a line's end.
        let is_after_escape = ["\\n", "\\r", "\\t"]
            .iter()
            .any(|end| before.ends_with(end));
        let starts_here = is_after_escape || !before.ends_with(char::is_alphanumeric);
        let ends_here = !after.starts_with(char::is_alphanumeric);
        is_distinct || (starts_here && ends_here)
    })
}

/// Masks each `secret` for which `counts` holds of the text before and after it.
fn replace_where(text: &mut String, secret: &str, counts: impl Fn(&str, &str) -> bool) -> bool {
    let mut masked = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        if counts(&text[..start], &text[end..]) {
            masked.extend([&text[done..start], MASK]);
            done = end;
        }
    }
    if done > 0 {
        *text = masked + &text[done..];
    }
    done > 0
}
