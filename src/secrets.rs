//! Recognises secrets, and keeps them out of what is logged or handed on.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex_lite::Regex;
use serde_json::Value;

pub(crate) const MASK: &str = "[masked]";

/// Anything shorter is more likely an ordinary word, which masking would corrupt wherever it appears.
const MIN_SECRET_BYTES: usize = 8;

/// Values that are known to be secret.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_BYTES {
            self.0.push(secret.to_owned());
            // As it would stand inside JSON text.
            let quoted = Value::from(secret).to_string();
            self.0.push(quoted[1..quoted.len() - 1].to_owned());
            self.0.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
            self.0.dedup();
        }
    }

    /// Adds `value` if its name says that it is secret, and otherwise any part of it that looks so.
    pub(crate) fn consider(&mut self, name: &str, value: &str) {
        if is_secret_name(name) && !std::path::Path::new(value).is_absolute() {
            self.add(value);
            // "Bearer TOKEN" may come back as the token alone.
            self.add(value.split_once(' ').map_or("", |(_scheme, token)| token));
        }
        secret_spans(value).for_each(|span| self.add(&value[span]));
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|secret| self.add(secret));
    }

    pub(crate) fn hide(&self, mut text: String) -> String {
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        text
    }

    pub(crate) fn hide_in(&self, value: &mut Value) {
        match value {
            _ if self.0.is_empty() => {}
            Value::String(text) => *text = self.hide(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => {
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.hide(key), field)).collect();
                fields.values_mut().for_each(|field| self.hide_in(field));
            }
            _ => {}
        }
    }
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
    const HARMLESS_KEYS: [&str; 10] =
        ["issue", "project", "space", "epic", "sort", "public", "primary", "partition", "object", "parent"];
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    match words[..] {
        [.., kind, "token"] if HARMLESS_TOKENS.contains(&kind) => false,
        [.., kind, "key"] => !HARMLESS_KEYS.contains(&kind),
        [.., last] if last.ends_with("token") || last.ends_with("password") || LAST.contains(&last) => true,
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
    SHAPES.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_their_words() {
        for name in ["password", "apiKey", "X-API-Key", "GITHUB_TOKEN", "client_secret", "Authorization", "--token"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["max_tokens", "pageToken", "author", "key", "issue_key", "path", "", "secretary"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn credentials_are_masked_inside_text() {
        for (text, masked) in [
            ("use ghp_0123456789abcdefghij now", "use [masked] now"),
            ("postgres://app:dummy@db/main", "postgres://app:[masked]@db/main"),
            ("/x?api_key=dummy&page=2", "/x?api_key=[masked]&page=2"),
            (r#"{"password": "dummy", "a": 1}"#, r#"{"password": "[masked]", "a": 1}"#),
            ("a basic task-list, bearer of news", "a basic task-list, bearer of news"),
        ] {
            assert_eq!(mask_lookalikes(text), masked);
        }
    }
}
