//! Keeps secrets out of what is logged or handed on.

mod recognise;

use reqwest::Url;
use serde_json::{Map, Value};

pub(crate) use recognise::is_secret_name;
use recognise::{credential_spans, is_plain_setting, is_secret_setting, looks_random};

pub(crate) const MASK: &str = "[masked]";

/// Anything shorter would be found in too much that is not secret.
const MIN_SECRET_BYTES: usize = 6;
/// A shorter run of only letters, or only digits, also turns up as itself: `postgres` is a common
/// password.
const MIN_DISTINCT_WORD_BYTES: usize = 12;
/// What stands between a name and its value in env files, headers, JSON, TOML and Python.
const SEPARATORS: [&str; 7] = ["=", ": ", "=\"", "\":\"", "\": \"", "': '", " = \""];

/// Values that are known to be secret.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Those that are masked anywhere. Longest first, so one that holds another is masked whole.
    values: Vec<String>,
    words: Vec<SecretWord>,
}

/// A secret that could be an ordinary word, with the name that it was given under.
#[derive(Clone, PartialEq)]
struct SecretWord {
    name: String,
    word: String,
}

impl Secrets {
    /// Adds a secret to mask wherever it stands, unless it is too short to tell from other text.
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_BYTES {
            self.insert(secret);
            // As it would stand inside JSON text.
            let quoted = Value::from(secret).to_string();
            self.insert(&quoted[1..quoted.len() - 1]);
        }
    }

    fn insert(&mut self, secret: &str) {
        let order = |known: &String| {
            let longer_first = secret.len().cmp(&known.len());
            longer_first.then(known.as_str().cmp(secret))
        };
        if let Err(index) = self.values.binary_search_by(order) {
            self.values.insert(index, secret.to_owned());
        }
    }

    fn add_named(&mut self, name: &str, secret: &str) {
        let is_word =
            secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric);
        let distinct_length = if is_word {
            MIN_DISTINCT_WORD_BYTES
        } else {
            MIN_SECRET_BYTES
        };
        if secret.len() >= distinct_length {
            self.add(secret);
            return;
        }
        let word = SecretWord {
            name: name.to_owned(),
            word: secret.to_owned(),
        };
        if !secret.is_empty() && !self.words.contains(&word) {
            self.words.push(word);
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        for secret in &other.values {
            self.insert(secret);
        }
        for SecretWord { name, word } in &other.words {
            self.add_named(name, word);
        }
    }

    /// Adds a setting's `value` if its name says that it is secret, and any part that looks so.
    pub(crate) fn consider(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if is_secret_setting(name) && !is_plain_setting(value) {
            self.add_named(name, value);
            // "Bearer TOKEN" may come back as the token alone, and a key as some of its lines.
            let after_scheme = value.split_once(' ').map(|(_scheme, token)| token);
            for part in after_scheme.into_iter().chain(value.lines()) {
                if !part.contains(' ') {
                    self.add_named(name, part);
                }
            }
        }
        for span in credential_spans(value) {
            self.add_named(name, &value[span]);
        }
    }

    /// Adds the secrets in `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Header: VALUE` and
    /// URLs.
    pub(crate) fn consider_arguments(&mut self, arguments: &[String]) {
        // The flag before this argument, if it has no value yet.
        let mut open_flag = "";
        for argument in arguments {
            let is_flag = argument.starts_with('-');
            let name = if is_flag { "" } else { open_flag };
            self.consider(name, argument);
            self.consider_pair(argument);
            open_flag = "";
            if is_flag {
                match argument.split_once('=') {
                    Some((_flag, value)) => self.consider_pair(value),
                    None => open_flag = argument,
                }
            }
            if let Ok(url) = Url::parse(argument)
                && url.scheme().starts_with("http")
            {
                self.consider_url(&url);
            }
        }
    }

    fn consider_pair(&mut self, text: &str) {
        if let Some((name, value)) = text.split_once(['=', ':']) {
            self.consider(name, value);
        }
    }

    /// Adds the secrets in a URL's password, query and path. The address itself is no secret:
    /// results are full of links that start with it.
    pub(crate) fn consider_url(&mut self, url: &Url) {
        self.consider("password", url.password().unwrap_or_default());
        // A value can come back decoded, or as it was written.
        for (name, value) in url.query_pairs() {
            self.consider_parameter(&name, &value);
        }
        for pair in url.query().unwrap_or_default().split('&') {
            if let Some((name, value)) = pair.split_once('=') {
                self.consider_parameter(name, value);
            }
        }
        // Some services put the key in the path.
        for segment in url.path().split('/') {
            if looks_random(segment) {
                self.add(segment);
            }
        }
    }

    /// Only in a query is a plain `key` a secret.
    fn consider_parameter(&mut self, name: &str, value: &str) {
        let name = if name == "key" { "api_key" } else { name };
        self.consider(name, value);
    }

    /// Masks the secrets in an error or a log line, where masking too much does no harm.
    pub(crate) fn hide(&self, mut text: String) -> String {
        self.hide_in_text(&mut text);
        for SecretWord { word, .. } in &self.words {
            if word.len() >= MIN_SECRET_BYTES {
                replace(&mut text, word, MASK);
            }
        }
        text
    }

    /// Masks the secrets in data that a script will work on. One that could be an ordinary word is
    /// masked only beside its name.
    pub(crate) fn hide_in(&self, value: &mut Value) {
        if self.values.is_empty() && self.words.is_empty() {
            return;
        }
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(items) => {
                for item in items {
                    self.hide_in(item);
                }
            }
            Value::Object(fields) => self.hide_in_object(fields),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn hide_in_object(&self, fields: &mut Map<String, Value>) {
        let holds_secret = |key: &String| self.values.iter().any(|secret| key.contains(secret));
        if fields.keys().any(holds_secret) {
            for (key, field) in std::mem::take(fields) {
                fields.insert(self.hide(key), field);
            }
        }
        for (key, field) in fields {
            let is_this_field = |secret: &SecretWord| secret.name == *key && *field == secret.word;
            if self.words.iter().any(is_this_field) {
                *field = MASK.into();
            }
            self.hide_in(field);
        }
    }

    fn hide_in_text(&self, text: &mut String) {
        for secret in &self.values {
            replace(text, secret, MASK);
        }
        for SecretWord { name, word } in &self.words {
            if !text.contains(word) {
                continue;
            }
            // The password in a URL.
            replace(text, &format!(":{word}@"), &format!(":{MASK}@"));
            if !name.is_empty() {
                for separator in SEPARATORS {
                    let assignment = format!("{name}{separator}{word}");
                    replace(text, &assignment, &format!("{name}{separator}{MASK}"));
                }
            }
        }
    }
}

fn replace(text: &mut String, from: &str, to: &str) {
    if text.contains(from) {
        *text = text.replace(from, to);
    }
}

/// Masks whatever in free text is shaped like a credential.
pub(crate) fn mask_lookalikes(text: &str) -> String {
    let mut masked = String::new();
    let mut done = 0;
    for span in credential_spans(text) {
        masked.extend([&text[done..span.start], MASK]);
        done = span.end;
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secrets_of(settings: &[(&str, &str)]) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in settings {
            secrets.consider(name, value);
        }
        secrets
    }

    fn hidden_in(secrets: &Secrets, mut value: Value) -> Value {
        secrets.hide_in(&mut value);
        value
    }

    #[test]
    fn a_secret_that_holds_another_is_masked_whole() {
        let secrets = secrets_of(&[("A_TOKEN", "dummy-1"), ("B_TOKEN", "dummy-1-longer")]);
        assert_eq!(secrets.hide("dummy-1-longer".into()), MASK);
    }

    #[test]
    fn a_secret_is_masked_in_keys_in_json_text_and_without_its_scheme() {
        let secrets = secrets_of(&[("Authorization", "Token dummy\"1")]);
        let data = json!({"dummy\"1": [r#"{"a": "dummy\"1"}"#, 1]});
        let expected = json!({"[masked]": [r#"{"a": "[masked]"}"#, 1]});
        assert_eq!(hidden_in(&secrets, data), expected);
    }

    #[test]
    fn an_ordinary_word_is_masked_in_data_only_beside_its_name() {
        let mut secrets = Secrets::default();
        secrets.extend(&secrets_of(&[("DB_PASS", "postgres")]));
        let data = json!({"DB_PASS": "postgres", "a": "postgres://u:postgres@h DB_PASS=postgres"});
        let expected = json!({"DB_PASS": MASK, "a": "postgres://u:[masked]@h DB_PASS=[masked]"});
        assert_eq!(hidden_in(&secrets, data), expected);
        assert_eq!(secrets.hide("no postgres".into()), "no [masked]");
    }

    #[test]
    fn switches_paths_and_pointers_are_no_secrets() {
        for (name, value) in [
            ("USE_AUTH", "required"),
            ("GOOGLE_CREDENTIALS", "./service-account"),
            ("PRIVATE_KEY", "keys/server.pem"),
            ("SECRET_NAME", "production-1"),
        ] {
            assert_eq!(secrets_of(&[(name, value)]).hide(value.into()), value);
        }
    }

    #[test]
    fn a_command_line_gives_up_its_secrets_and_nothing_else() {
        let line = "--api-key dummy-1 --token=dummy-2 -e DB_PASSWORD=dummy-3 --header=X-Api-Key:dummy-4 \
                    https://example.test/dummyDUMMY5555555555555/mcp?key=dummy%2B6 --no-auth --region eu-west-1";
        let mut secrets = Secrets::default();
        secrets.consider_arguments(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        let hidden = secrets.hide(format!("{line} dummy+6"));
        assert!(!hidden.contains("dummy"), "{hidden}");
        assert!(
            hidden.contains("https://example.test/") && hidden.contains("--region eu-west-1"),
            "{hidden}"
        );
    }

    #[test]
    fn credentials_are_masked_inside_text() {
        for (text, masked) in [
            ("use ghp_0123456789abcdefghij now", "use [masked] now"),
            (
                "postgres://app:dummy@db/main",
                "postgres://app:[masked]@db/main",
            ),
            ("/x?api_key=dummy&page=2", "/x?api_key=[masked]&page=2"),
            (
                r#"{"password": "dummy", "a": 1}"#,
                r#"{"password": "[masked]", "a": 1}"#,
            ),
            (
                "a basic task-list, bearer of news",
                "a basic task-list, bearer of news",
            ),
        ] {
            assert_eq!(mask_lookalikes(text), masked);
        }
    }
}
