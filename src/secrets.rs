//! Recognises secrets, and keeps them out of what is logged or handed on.

use std::path::Path;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex_lite::Regex;
use reqwest::Url;
use serde_json::Value;

pub(crate) const MASK: &str = "[masked]";

/// Anything shorter would be found in too much that is not secret.
const MIN_SECRET_BYTES: usize = 6;
/// A shorter run of only letters, or only digits, also turns up as itself: `postgres` is a common password.
const MIN_DISTINCT_WORD_BYTES: usize = 12;

/// Values that are known to be secret.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Longest first, so that one that holds another is masked whole.
    values: Vec<String>,
    /// Those that could be ordinary words, each with the name that it was given under.
    words: Vec<(String, String)>,
}

impl Secrets {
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
            secret
                .len()
                .cmp(&known.len())
                .then(known.as_str().cmp(secret))
        };
        if let Err(place) = self.values.binary_search_by(order) {
            self.values.insert(place, secret.to_owned());
        }
    }

    /// Adds a setting's `value` if its name says that it is secret, and any part of it that looks so.
    pub(crate) fn consider(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if is_secret_setting(name) && !is_plain_setting(value) {
            self.add_named(name, value);
            // "Bearer TOKEN" may come back as the token alone, and a key as some of its lines.
            let token = value
                .split_once(' ')
                .map(|(_scheme, token)| token)
                .filter(|token| !token.contains(' '));
            let lines = value.lines().filter(|line| !line.contains(' '));
            token
                .into_iter()
                .chain(lines)
                .for_each(|part| self.add_named(name, part));
        }
        secret_spans(value).for_each(|span| self.add_named(name, &value[span]));
    }

    /// Finds `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE` and `Header: VALUE`.
    pub(crate) fn consider_arguments(&mut self, arguments: &[String]) {
        let mut flag = "";
        for argument in arguments {
            let is_flag = argument.starts_with('-');
            self.consider(if is_flag { "" } else { flag }, argument);
            let unflagged = argument
                .split_once('=')
                .filter(|_| is_flag)
                .map(|(_, value)| value);
            let pairs = [Some(argument.as_str()), unflagged].into_iter().flatten();
            for (name, value) in pairs.filter_map(|pair| pair.split_once(['=', ':'])) {
                self.consider(name, value);
            }
            if let Some(url) = Url::parse(argument)
                .ok()
                .filter(|url| url.scheme().starts_with("http"))
            {
                self.consider_url(&url);
            }
            flag = if is_flag && unflagged.is_none() {
                argument
            } else {
                ""
            };
        }
    }

    /// The address itself is no secret: results are full of links that start with it.
    pub(crate) fn consider_url(&mut self, url: &Url) {
        self.consider("password", url.password().unwrap_or_default());
        let as_written = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='));
        for (name, value) in url
            .query_pairs()
            .chain(as_written.map(|(name, value)| (name.into(), value.into())))
        {
            self.consider(if name == "key" { "api_key" } else { &name }, &value);
        }
        // Some services put the key in the path. A name or an id doesn't mix digits with both cases.
        let has = |part: &str, kind: fn(&u8) -> bool| part.as_bytes().iter().any(kind);
        let kinds = [
            u8::is_ascii_digit,
            u8::is_ascii_lowercase,
            u8::is_ascii_uppercase,
        ];
        let is_random = |part: &&str| part.len() >= 20 && kinds.iter().all(|kind| has(part, *kind));
        url.path()
            .split('/')
            .filter(is_random)
            .for_each(|part| self.add(part));
    }

    fn add_named(&mut self, name: &str, secret: &str) {
        let is_word =
            secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric);
        if secret.len()
            >= if is_word {
                MIN_DISTINCT_WORD_BYTES
            } else {
                MIN_SECRET_BYTES
            }
        {
            self.add(secret);
        } else if !secret.is_empty()
            && !self
                .words
                .iter()
                .any(|known| known.0 == name && known.1 == secret)
        {
            self.words.push((name.to_owned(), secret.to_owned()));
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.values.iter().for_each(|secret| self.insert(secret));
        other
            .words
            .iter()
            .for_each(|(name, word)| self.add_named(name, word));
    }

    /// For errors and logs, where masking too much does no harm.
    pub(crate) fn hide(&self, mut text: String) -> String {
        self.hide_in_data(&mut text);
        let words = self
            .words
            .iter()
            .filter(|(_, word)| word.len() >= MIN_SECRET_BYTES);
        words.for_each(|(_, word)| replace(&mut text, word, MASK));
        text
    }

    /// For what a script will work on. A secret that could be an ordinary word is masked only beside its name.
    pub(crate) fn hide_in(&self, value: &mut Value) {
        match value {
            _ if self.values.is_empty() && self.words.is_empty() => {}
            Value::String(text) => self.hide_in_data(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => {
                if fields
                    .keys()
                    .any(|key| self.values.iter().any(|secret| key.contains(secret)))
                {
                    *fields = std::mem::take(fields)
                        .into_iter()
                        .map(|(key, field)| (self.hide(key), field))
                        .collect();
                }
                for (key, field) in fields {
                    if self
                        .words
                        .iter()
                        .any(|(name, word)| name == key && field == word)
                    {
                        *field = MASK.into();
                    }
                    self.hide_in(field);
                }
            }
            _ => {}
        }
    }

    fn hide_in_data(&self, text: &mut String) {
        self.values
            .iter()
            .for_each(|secret| replace(text, secret, MASK));
        for (name, word) in &self.words {
            if text.contains(word) {
                replace(text, &format!(":{word}@"), &format!(":{MASK}@"));
                for link in ["=", ": ", "=\"", "\":\"", "\": \"", "': '", " = \""]
                    .iter()
                    .filter(|_| !name.is_empty())
                {
                    replace(
                        text,
                        &format!("{name}{link}{word}"),
                        &format!("{name}{link}{MASK}"),
                    );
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

/// A setting's name is freer than an argument's: `TOKEN_PROD` holds a secret, and `SECRET_NAME` only points to one.
fn is_secret_setting(name: &str) -> bool {
    const POINTERS: [&str; 22] = [
        "id", "name", "file", "path", "dir", "url", "uri", "endpoint", "host", "region", "type",
        "mode", "method", "provider", "header", "prefix", "scope", "scopes", "limit", "ttl",
        "user", "username",
    ];
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    let is_pointer = words.last().is_some_and(|last| POINTERS.contains(last));
    let is_qualified =
        words.contains(&"token") || name.contains("api_key") || name.contains("apikey");
    name == "webhook_url"
        || name.ends_with("_webhook_url")
        || (!is_pointer && (is_qualified || is_secret_name(&name)))
}

/// A switch, or the path of a file. A key in base64 can start with a slash too, but doesn't exist.
fn is_plain_setting(value: &str) -> bool {
    let path = Path::new(value);
    let is_key_file = path
        .extension()
        .is_some_and(|kind| ["json", "pem", "p12", "key"].iter().any(|it| kind == *it));
    let is_path =
        value.starts_with("./") || value.starts_with("~/") || (path.is_absolute() && path.exists());
    is_key_file
        || is_path
        || ["true", "false", "enabled", "disabled", "required", "none"].contains(&value)
}

/// Whether a key, variable, header or flag is named like a secret. `max_tokens` and `page_token` are not.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 9] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "secrets",
        "credential",
        "credentials",
        "authorization",
        "cookie",
    ];
    const LAST: [&str; 7] = ["pwd", "pass", "pat", "auth", "bearer", "jwt", "apikey"];
    const HARMLESS_TOKENS: [&str; 5] = ["page", "next", "continuation", "sync", "progress"];
    const HARMLESS_KEYS: [&str; 10] = [
        "issue",
        "project",
        "space",
        "epic",
        "sort",
        "public",
        "primary",
        "partition",
        "object",
        "parent",
    ];
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    match words[..] {
        [.., kind, "token"] if HARMLESS_TOKENS.contains(&kind) => false,
        [.., kind, "key"] => !HARMLESS_KEYS.contains(&kind),
        [.., last]
            if last.ends_with("token") || last.ends_with("password") || LAST.contains(&last) =>
        {
            true
        }
        _ => words.iter().any(|word| ANYWHERE.contains(word)),
    }
}

/// Masks whatever in free text is shaped like a credential.
pub(crate) fn mask_lookalikes(text: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for span in secret_spans(text) {
        masked.extend([&text[done..span.start], MASK]);
        done = span.end;
    }
    masked + &text[done..]
}

fn secret_spans(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*))",
            r"\b((?:sk|rk|ghp|gho|ghs|ghu|ghr|github_pat|glpat|xox[a-z]|npm|hf|ntn)[-_][\w-]{16,})",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
            r"(?i:\bbearer) ([\w.~+/=-]{12,})",
            r"(?i:authorization.{1,4}basic) ([\w+/=]+)",
            r"://[^\s/:@]*:([^\s/@]+)@",
            r#"(?i:password|passwd|secret|secret_?(?:access_?)?key|api[-_]?key|(?:\b|access_?|auth_?|api_?|refresh_?)token)(?:=\\?"?|\\?": ?\\?")([^\s&"\\]+)"#,
        ];
        Regex::new(&shapes.join("|")).expect("the patterns are constant, and tested")
    });
    SHAPES
        .captures_iter(text)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_their_words() {
        for name in [
            "password",
            "apiKey",
            "X-API-Key",
            "GITHUB_TOKEN",
            "client_secret",
            "Authorization",
            "--token",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "max_tokens",
            "pageToken",
            "author",
            "key",
            "issue_key",
            "path",
            "",
            "secretary",
        ] {
            assert!(!is_secret_name(name), "{name}");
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
