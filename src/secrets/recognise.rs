//! Tells a secret by its name, or by its shape.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex_lite::Regex;

/// Whether a setting is named like a secret. Its name is freer than an argument's: `TOKEN_PROD`
/// holds a secret, and `SECRET_NAME` only points to one.
pub(super) fn is_secret_setting(name: &str) -> bool {
    const POINTERS: [&str; 22] = [
        "id", "name", "file", "path", "dir", "url", "uri", "endpoint", "host", "region", "type",
        "mode", "method", "provider", "header", "prefix", "scope", "scopes", "limit", "ttl",
        "user", "username",
    ];
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    let is_pointer = words.last().is_some_and(|last| POINTERS.contains(last));
    let is_webhook = name == "webhook_url" || name.ends_with("_webhook_url");
    let mentions_credential =
        words.contains(&"token") || name.contains("api_key") || name.contains("apikey");
    is_webhook || (!is_pointer && (mentions_credential || is_secret_name(&name)))
}

/// Whether a value is a switch or the path of a file, and so no secret whatever its name.
pub(super) fn is_plain_setting(value: &str) -> bool {
    const SWITCHES: [&str; 6] = ["true", "false", "enabled", "disabled", "required", "none"];
    const KEY_FILE_EXTENSIONS: [&str; 4] = ["json", "pem", "p12", "key"];
    let path = Path::new(value);
    let extension = path.extension().unwrap_or_default();
    let is_key_file = KEY_FILE_EXTENSIONS.iter().any(|known| extension == *known);
    // A key in base64 can start with a slash too, but no such file exists.
    let is_path =
        value.starts_with("./") || value.starts_with("~/") || (path.is_absolute() && path.exists());
    is_key_file || is_path || SWITCHES.contains(&value)
}

/// Whether text is long and mixes digits with both cases, as a key does and a name or id doesn't.
pub(super) fn looks_random(text: &str) -> bool {
    text.len() >= 20
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
        && text.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Whether a key, variable, header or flag is named like a secret. `max_tokens` and `page_token`
/// are not.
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
        [.., last] if last.ends_with("token") || last.ends_with("password") => true,
        [.., last] if LAST.contains(&last) => true,
        _ => words.iter().any(|word| ANYWHERE.contains(word)),
    }
}

/// Where `text` has something shaped like a credential.
pub(super) fn credential_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Each pattern has one group, around the secret. regex-lite compiles them several times faster
    // than regex does, and a one-off command uses them only a few times.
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
    fn a_setting_that_only_points_to_a_secret_is_none() {
        for name in ["TOKEN_PROD", "APIKEY_2", "SLACK_WEBHOOK_URL"] {
            assert!(is_secret_setting(name), "{name}");
        }
        for name in ["TOKEN_FILE", "SECRET_NAME", "API_KEY_HEADER", "BASE_URL"] {
            assert!(!is_secret_setting(name), "{name}");
        }
    }
}
