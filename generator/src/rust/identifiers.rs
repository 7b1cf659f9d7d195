//! Any text as a Rust identifier.
//!
//! Identifiers are ASCII, since the lints against confusable ones can only be allowed for a whole
//! crate.

use std::sync::LazyLock;

use foldhash::HashSet;
use proc_macro2::{Ident, Span};

use crate::lock::{Language, Role, Rules};
use crate::names::{Scope, pascal_case, snake_case, spell_symbols};

/// How much of a text goes into its name.
const LENGTH_LIMIT: usize = 100;

/// Of every edition, reserved ones included.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn \
    for gen if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try \
    type typeof unsafe unsized use virtual where while yield";

/// Keywords that can't be raw identifiers.
const PATH_KEYWORDS: [&str; 3] = ["crate", "self", "super"];

/// The prelude, which a glob import would shadow for whoever includes the file.
const PRELUDE: &str = "AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Default DoubleEndedIterator Drop Eq Err \
    ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok \
    Option Ord PartialEq PartialOrd Result Self Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec";

/// What the file defines or imports, and its type parameters.
const OURS: &str = "BTreeMap Client D DEFINITIONS Deserialize Deserializer Dispatcher Error FieldReader FieldWriter \
    H Handler Integer Maybe Never Number S Serialize Serializer Text Value";

/// The client's own methods, and those of its traits that a tool's would hide or be hidden by.
pub const CLIENT_METHODS: [&str; 7] = [
    "clone",
    "clone_from",
    "from",
    "from_env",
    "into",
    "new",
    "try_into",
];

/// The scope of type names, with the prelude's and our own taken.
pub fn type_scope() -> Scope {
    Scope::reserving(PRELUDE.split(' ').chain(OURS.split(' ')))
}

pub fn type_name(text: &str) -> String {
    camel(text, "Type")
}

/// UpperCamelCase, after `prefix` if it would start with a digit.
pub fn camel(text: &str, prefix: &str) -> String {
    let mut name = String::new();
    for word in snake(text).split('_') {
        // Without it, `1.5` would read as `15`.
        if name.ends_with(|last: char| last.is_ascii_digit()) && starts_with_digit(word) {
            name.push('_');
        }
        name += &pascal_case(word);
    }
    if starts_with_digit(&name) {
        format!("{prefix}{name}")
    } else {
        name
    }
}

/// ASCII snake_case, which is never empty.
pub fn snake(text: &str) -> String {
    let mut ascii: String = text.chars().take(LENGTH_LIMIT).collect();
    // Transliterating would drop a DEL, which parts words as any other symbol does.
    if !ascii.is_ascii() {
        ascii = deunicode::deunicode_with_tofu(&ascii, " ");
    }
    let words = snake_case(&spell_symbols(&ascii));
    if words.is_empty() {
        "unnamed".to_owned()
    } else {
        words
    }
}

/// Distinct snake_case words for each spelling. None starts or ends with `_`, so [`member`] keeps
/// them distinct.
pub fn member_words<'a>(spellings: impl Iterator<Item = &'a str>) -> Vec<String> {
    let wanted: Vec<_> = spellings.map(|one| (one, snake(one))).collect();
    Scope::default().identifiers(&wanted, "_")
}

/// The field or method for some [`member_words`], beside the members named `taken`.
pub fn member(words: &str, taken: &[&str]) -> String {
    if PATH_KEYWORDS.contains(&words) || taken.contains(&words) {
        format!("{words}_")
    } else if starts_with_digit(words) {
        format!("_{words}")
    } else {
        words.to_owned()
    }
}

/// The inverse of [`member`].
pub fn words_of(member: &str) -> &str {
    member.trim_matches('_')
}

/// A distinct variant for each spelling.
pub fn variants<'a>(spellings: impl Iterator<Item = &'a str>) -> Vec<String> {
    let variant = |spelling| match spelling {
        "" => (spelling, "Empty".to_owned()),
        _ => (spelling, camel(spelling, "V")),
    };
    let wanted: Vec<_> = spellings.map(variant).collect();
    let mut names = Scope::default().identifiers(&wanted, "");
    for name in names.iter_mut().filter(|name| *name == "Self") {
        name.push('_');
    }
    names
}

/// A name as a token, which is raw if it is a keyword.
pub fn identifier(name: &str) -> Ident {
    static KEYWORD_SET: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    if KEYWORD_SET.contains(name) {
        Ident::new_raw(name, Span::call_site())
    } else {
        Ident::new(name, Span::call_site())
    }
}

/// What a names file may call things.
pub const RULES: Rules = Rules {
    language: Language::Rust,
    demand,
    identity: words_of,
};

fn demand(role: Role, name: &str) -> Option<&'static str> {
    let is_reserved = match role {
        Role::Function => PATH_KEYWORDS.contains(&name) || CLIENT_METHODS.contains(&name),
        Role::Member => PATH_KEYWORDS.contains(&name) || name == "_private",
        Role::Type => PRELUDE
            .split(' ')
            .chain(OURS.split(' '))
            .any(|one| one == name),
        Role::Variant => name == "Self",
    };
    match role {
        _ if is_reserved => Some("Rust or the bindings have something of that name"),
        Role::Function | Role::Member if !is_snake_case(name) => {
            Some("it must be in ASCII snake_case")
        }
        Role::Type | Role::Variant if !is_camel_case(name) => {
            Some("it must be in ASCII UpperCamelCase")
        }
        _ => None,
    }
}

fn is_snake_case(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    !starts_with_digit(name) && words_of(name).split('_').all(is_word)
}

/// An underscore may end a name, or stand between digits.
fn is_camel_case(name: &str) -> bool {
    let name = name.trim_end_matches('_');
    let is_between_digits = |(at, _): (usize, &str)| {
        name[..at].ends_with(|c: char| c.is_ascii_digit()) && starts_with_digit(&name[at + 1..])
    };
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.match_indices('_').all(is_between_digits)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::{identifier, member, member_words, variants};

    #[test]
    fn a_member_is_never_a_keyword_or_a_number() {
        let words = member_words(["type", "self", "2fa", "Größe", "extra"].into_iter());
        let members: Vec<_> = words
            .iter()
            .map(|one| identifier(&member(one, &["extra"])))
            .collect();
        assert_eq!(members, ["r#type", "self_", "_2fa", "grosse", "extra_"]);
    }

    #[test]
    fn variants_stay_apart() {
        let names = variants(["1.5", "15", "", "self", "a-b", "a_b"].into_iter());
        assert_eq!(names, ["V1_5", "V15", "Empty", "Self_", "AB", "AB2"]);
    }
}
