//! Keeps secrets out of what is logged or handed on.

mod calls;
mod find;
mod hide;
mod issued;
mod recognise;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::Value;

pub(crate) use issued::IssuedSecrets;
pub(crate) use recognise::is_secret_name;
use recognise::{credential_spans, looks_random};

pub(crate) const MASK: &str = "[masked]";

/// Anything shorter would be found in too much that is not secret.
const MIN_SECRET_BYTES: usize = 6;
/// A shorter secret that is only letters, or only digits, also turns up as itself: `postgres` and
/// `shop_dev` are common passwords.
const MIN_DISTINCT_WORD_BYTES: usize = 12;

/// Values that are known to be secret.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Those that are masked anywhere. Longest first, so one that holds another is masked whole.
    values: Vec<String>,
    /// Those that are masked in data only beside their names.
    words: Vec<SecretWord>,
    /// The names of users, hosts and databases. A password that is also one is ordinary data.
    public: Vec<String>,
    /// One for each server that may be logged in to.
    issued: Vec<IssuedSecrets>,
    /// Clones share it, since a mask that one run got can reach another through the model.
    has_masked_result: Arc<AtomicBool>,
}

/// A secret that could be ordinary data, with the name that it was given under.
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
            // As it would stand inside JSON text: plainly, and from PHP, Go and Python.
            let quoted = Value::from(secret).to_string();
            let quoted = &quoted[1..quoted.len() - 1];
            self.insert(quoted);
            self.insert(&quoted.replace('/', "\\/"));
            self.insert(&with_escapes(quoted, |character| "&<>".contains(character)));
            self.insert(&with_escapes(quoted, |character| !character.is_ascii()));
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
        let is_in_word = |character: char| character.is_alphabetic() || "_-.".contains(character);
        let is_word = secret.chars().all(is_in_word) || secret.chars().all(char::is_numeric);
        if !is_word || secret.len() >= MIN_DISTINCT_WORD_BYTES {
            self.add(secret);
        }
        // Even a distinct one may turn out to be a public name as well.
        let word = SecretWord {
            name: name.to_owned(),
            word: secret.to_owned(),
        };
        if !secret.is_empty() && !looks_random(secret) && !self.words.contains(&word) {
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
        other.public.iter().for_each(|name| self.add_public(name));
        other.issued.iter().for_each(|issued| self.follow(issued));
    }

    /// Masks whatever these hold, now or later.
    pub(crate) fn follow(&mut self, issued: &IssuedSecrets) {
        if !self.issued.iter().any(|known| known.is_same_as(issued)) {
            self.issued.push(issued.clone());
        }
    }

    fn add_public(&mut self, name: &str) {
        if !self.public.iter().any(|known| known == name) {
            self.public.push(name.to_owned());
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        let has_none = |issued: &IssuedSecrets| issued.spellings().is_empty();
        self.values.is_empty() && self.words.is_empty() && self.issued.iter().all(has_none)
    }
}

/// The text with each character that `is_escaped` as JSON's `\u` escapes.
fn with_escapes(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if is_escaped(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                escaped += &format!("\\u{unit:04x}");
            }
        } else {
            escaped.push(character);
        }
    }
    escaped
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
    fn a_password_that_is_also_a_name_is_ordinary_data() {
        for settings in [
            &[(
                "DATABASE_URL",
                "postgresql://app:shop_dev_2024@db/shop_dev_2024",
            )][..],
            &[
                ("DB_PASSWORD", "shop_dev_2024"),
                ("DB_USER", "shop_dev_2024"),
            ],
        ] {
            let secrets = secrets_of(settings);
            let text = "no table shop_dev_2024.orders in u:shop_dev_2024@db";
            let expected = "no table shop_dev_2024.orders in u:[masked]@db";
            assert_eq!(hidden_in(&secrets, text.into()), expected);
            assert_eq!(secrets.hide(text.into()), expected);
        }
    }

    #[test]
    fn a_key_that_also_serves_as_a_user_name_stays_secret() {
        let key = "0123456789abcdef0123456789abcdef";
        let secrets = secrets_of(&[("API_TOKEN", key), ("API_USER", key)]);
        assert_eq!(hidden_in(&secrets, key.into()), MASK);
    }

    #[test]
    fn a_short_secret_is_left_alone_inside_a_longer_word() {
        let secrets = secrets_of(&[("DB_PASSWORD", "abc123"), ("PIN_SECRET", "12")]);
        let data = json!("fabc1234 abc123 PIN_SECRET=12 PIN_SECRET=123");
        let expected = "fabc1234 [masked] PIN_SECRET=[masked] PIN_SECRET=123";
        assert_eq!(hidden_in(&secrets, data), expected);
    }

    #[test]
    fn only_the_prose_of_a_definition_is_masked() {
        let definition = |prose: &str| {
            let choice = json!({"enum": ["dummy-key-1"], "default": prose, "title": prose});
            let properties = json!({"dummy-key-1": choice, "title": {"const": "dummy-key-1"}});
            let schema = json!({"properties": properties, "required": ["dummy-key-1"]});
            json!({"name": "dummy-key-1", "description": prose, "inputSchema": {"anyOf": [schema]}})
        };
        let mut masked = definition("dummy-key-1");
        secrets_of(&[("API_KEY", "dummy-key-1")]).hide_in_definition(&mut masked);
        assert_eq!(masked, definition(MASK));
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
