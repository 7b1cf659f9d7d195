//! Tells a secret by its name, or by its shape.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::bytes::{Regex, RegexBuilder};
use reqwest::Url;

/// Last words that make a setting point to a secret, or describe one, without holding it.
const POINTERS: &str = "id ids name names file path dir folder url uri endpoint host port region \
    type mode method provider header prefix suffix scope scopes limit ttl user username domain \
    address account contract mint symbol audience issuer algorithm format length version expiry \
    lifetime timeout policy store backend location arn env var field param email project";
/// Last words that only say which of several a secret is, or how it is written.
const QUALIFIERS: &str = "prod production dev development staging test live value b64 base64";
/// The kinds of key that are sure to be secret. Others, such as `S3_KEY`, may be identifiers.
const SECRET_KEYS: &str = "api secret private access auth signing encryption master license \
    licence service admin app application client consumer subscription";
/// The kinds that are sure not to be.
const IDENTIFYING_KEYS: &str = "team board model routing queue cache s3 bucket feature flag";
/// Values that choose a way to sign in, or turn it on or off.
const MODES: &str = "true false 0 1 yes no on off enabled disabled required optional none default \
    basic bearer oauth oauth2 oidc jwt iam api_key apikey service_account";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether a setting holds a secret. Its name decides if its last word names one, as in
/// `GITHUB_TOKEN` and `TOKEN_PROD`. If it only sounds like one, the value must look like one too.
pub(super) fn is_secret_setting(name: &str, value: &str) -> bool {
    let name = name.to_snake_case();
    let mut words: Vec<&str> = name.split('_').collect();
    let is_qualifier = |word: &str| is_among(QUALIFIERS, word) || word.parse::<u32>().is_ok();
    while words.len() > 1 && words.last().is_some_and(|last| is_qualifier(last)) {
        words.pop();
    }
    let stem = words.join("_");
    let last = words.last().copied().unwrap_or_default();
    if last == "webhook" || stem.ends_with("webhook_url") {
        return value.contains("://");
    }
    if last == "header" && value.starts_with("Basic ") {
        return true;
    }
    if is_among(POINTERS, last) || is_plain_setting(value) {
        return false;
    }
    match words[..] {
        [.., kind, "key"] if is_among(SECRET_KEYS, kind) => true,
        [.., kind, "key"] if is_among(IDENTIFYING_KEYS, kind) => false,
        ["key"] | [.., "tokens"] => could_be_key(value),
        [.., "key"] => is_secret_name(&stem) && could_be_key(value),
        _ if is_secret_name(last) => is_secret_name(&stem),
        _ => {
            let mentions_credential =
                words.contains(&"token") || name.contains("api_key") || name.contains("apikey");
            (mentions_credential || is_secret_name(&stem)) && could_be_key(value)
        }
    }
}

/// Whether a value could be a key, as a word, a phrase, a path, an address or a short id can't.
fn could_be_key(value: &str) -> bool {
    let is_mixed = |text: &str| {
        let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
        let has_letters = has(u8::is_ascii_alphabetic);
        let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
        has_both_cases || (has_letters && has(u8::is_ascii_digit))
    };
    let is_location = value.contains([' ', '/', '.', ':', '@']);
    runs(value).any(|run| run.len() >= 16 && is_mixed(run))
        || (value.len() >= 12 && is_mixed(value) && !is_location)
}

/// The stretches of letters and digits in a value.
fn runs(value: &str) -> impl Iterator<Item = &str> {
    value.split(|character: char| !character.is_ascii_alphanumeric())
}

/// Whether a value is only a few short words in lower case, joined by marks.
pub(super) fn is_phrase(value: &str) -> bool {
    runs(value).all(|run| run.len() < 12 && run.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// The names of a user, a host or a database in a setting. One as long as a key may be a key.
pub(super) fn public_names(name: &str, value: &str) -> Vec<String> {
    const NAMING: [&str; 8] = [
        "user", "uid", "db", "database", "catalog", "name", "host", "schema",
    ];
    let name = name.to_snake_case();
    let mut names = Vec::new();
    if NAMING.iter().any(|word| name.ends_with(word)) {
        names.push(value.to_owned());
    }
    if let Ok(url) = Url::parse(value.trim_start_matches("jdbc:"))
        && (url.password().is_some() || value.contains("password="))
    {
        let parts = [url.username(), url.host_str().unwrap_or_default()];
        let parts = parts.into_iter().chain(url.path().split('/'));
        names.extend(parts.map(str::to_owned));
    }
    let is_run_of_key = |run: &str| run.len() >= 16;
    names.retain(|name| {
        let mut runs = name.split(['_', '-', '.']);
        name.len() <= 30 && !looks_random(name) && !runs.any(is_run_of_key)
    });
    names
}

/// Whether a value is a mode, a path or a public address, and so no secret whatever its name.
fn is_plain_setting(value: &str) -> bool {
    const KEY_FILE_EXTENSIONS: [&str; 4] = ["json", "pem", "p12", "key"];
    let path = Path::new(value);
    let extension = path.extension().unwrap_or_default();
    let is_key_file = KEY_FILE_EXTENSIONS.iter().any(|known| extension == *known);
    // A key in base64 can start with a slash too, but it has capitals, and no such file exists.
    let is_absolute = path.is_absolute()
        && (!value.contains(char::is_uppercase) && !value.contains('+') || path.exists());
    let is_path = value.starts_with("./") || value.starts_with("~/") || is_absolute;
    let is_chain_address = value.len() == 42 && value.starts_with("0x");
    is_key_file || is_path || is_chain_address || is_among(MODES, value)
}

/// Whether text is long and mixes digits with both cases, as a key does and a name or id doesn't.
pub(super) fn looks_random(text: &str) -> bool {
    text.len() >= 20
        && runs(text).any(|run| run.len() >= 10)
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
    const ENDINGS: [&str; 5] = ["token", "password", "secret", "secretkey", "dbpass"];
    const LAST: [&str; 8] = [
        "pw", "pwd", "pass", "pat", "auth", "bearer", "jwt", "apikey",
    ];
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
        [.., last] if ENDINGS.iter().any(|ending| last.ends_with(ending)) => true,
        [.., last] if LAST.contains(&last) => true,
        _ => words.iter().any(|word| ANYWHERE.contains(word)),
    }
}

/// Where `text` has something shaped like a credential.
pub(super) fn credential_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Each pattern has one group, around the secret, which starts and ends between characters.
    // regex-lite searches too slowly for the serving thread.
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*))",
            r"\b((?:sk|rk|ghp|gho|ghs|ghu|ghr|github_pat|glpat|xox[a-z]|npm|hf|ntn)[-_][\w-]{16,})",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
            r"(?i:\bbearer) ([\w.~+/=-]{12,})",
            r"(?i:authorization(?u:.){1,4}basic) ([\w+/=]+)",
            r"://[^\s/:@]*:([^\s/@]+)@",
            r"^\w+:(\S+)@tcp\(",
            r#"(?i:password|passwd|secret|secret_?(?:access_?)?key|api[-_]?key|(?:\b|access_?|auth_?|api_?|refresh_?)token)(?:=\\?"?|\\?": ?\\?")([^\s&;"\\]+)"#,
        ];
        let compiled = RegexBuilder::new(&shapes.join("|")).unicode(false).build();
        compiled.expect("the patterns are constant, and tested")
    });
    SHAPES
        .captures_iter(text.as_bytes())
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_never_cut_inside_a_character() {
        let parts = [
            "é",
            "語",
            "\u{a0}",
            "\u{85}",
            " ",
            "@",
            "a:",
            "://",
            "@tcp(",
            "token=",
            "Bearer ",
            "basic ",
            "authorization",
            "dummydummydummy0",
            "sk-",
            "-----BEGIN PRIVATE KEY-----",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = 0;
        for _ in 0..2000 {
            let text = [(); 6].map(|()| random.choice(parts).unwrap()).concat();
            for span in credential_spans(&text) {
                assert!(text.get(span).is_some(), "{text}");
                found += 1;
            }
        }
        assert!(found > 500);
    }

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
    fn a_setting_that_only_sounds_like_a_secret_is_none() {
        for (name, value) in [
            ("TOKEN_PROD", "abc"),
            ("APIKEY_2", "abc"),
            ("STRIPE_SECRET_KEY", "abc"),
            ("Cookie", "a=b"),
            ("SLACK_WEBHOOK_URL", "https://example.test/a"),
            ("OPENAI_KEY", "dummy-key-12345"),
            ("TOKEN_GITLAB", "dummy0dummy0dummy0"),
            ("MAPS_KEY", "dummy/base64+dummydummydummy0=="),
        ] {
            assert!(is_secret_setting(name, value), "{name}");
        }
        for (name, value) in [
            ("TOKEN_FILE", "dummy-key-12345"),
            ("SECRET_NAME", "dummy-key-12345"),
            ("API_KEY_HEADER", "X-Api-Key"),
            ("BASE_URL", "dummy-key-12345"),
            ("COOKIE_DOMAIN", "shop.example.test"),
            ("COOKIE_SAMESITE", "strict"),
            ("TOKEN_ADDRESS", "0xAbC123dEf4567890"),
            ("BASE_TOKEN", &format!("0x{}", "aB1c".repeat(10))),
            ("TEAM_KEY", "ENG-01"),
            ("S3_KEY", "reports/2024.csv"),
            ("CACHE_KEY", "user:42:profile"),
            ("PASSWORD_RESET_PAGE", "https://example.test/reset"),
        ] {
            assert!(!is_secret_setting(name, value), "{name}");
        }
    }
}
