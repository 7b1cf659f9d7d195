//! Tells serde how identifiers are spelt on the wire: by one `rename_all` where that fits, and else one by one.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;

/// A value of `rename_all`, and what serde makes of an identifier under it.
type Rule = (&'static str, fn(&str) -> String);

pub const FIELD_RULES: &[Rule] = &[
    ("camelCase", |field| lower_first(&capitalise_words(field))),
    ("PascalCase", capitalise_words),
    ("kebab-case", |field| field.replace('_', "-")),
];

pub const VARIANT_RULES: &[Rule] = &[
    ("snake_case", |variant| separate_words(variant)),
    ("SCREAMING_SNAKE_CASE", |variant| separate_words(variant).to_ascii_uppercase()),
    ("kebab-case", |variant| separate_words(variant).replace('_', "-")),
    ("camelCase", lower_first),
];

pub struct Renaming {
    /// The container's serde option, if it needs one.
    pub all: Option<TokenStream>,
    /// The same for each member.
    pub each: Vec<Option<TokenStream>>,
}

impl Renaming {
    pub fn new<'a>(members: impl Iterator<Item = (&'a Ident, &'a str)>, rules: &[Rule]) -> Self {
        let members: Vec<(String, &str)> = members.map(|(name, wire)| (name.unraw().to_string(), wire)).collect();
        let misfits = |apply: fn(&str) -> String| members.iter().filter(|(name, wire)| apply(name) != *wire).count();
        let unruled = misfits(str::to_owned);
        let tried = rules.iter().filter(|_| unruled > 0).map(|rule| (misfits(rule.1), rule));
        let best = tried.min_by_key(|(count, _)| *count).filter(|(count, _)| *count < unruled).map(|(_, rule)| rule);
        let apply = best.map_or(str::to_owned as fn(&str) -> String, |(_, apply)| *apply);
        Self {
            all: best.map(|(name, _)| quote!(rename_all = #name)),
            each: members.iter().map(|(name, wire)| (apply(name) != *wire).then(|| quote!(rename = #wire))).collect(),
        }
    }
}

/// A `serde` attribute with the options that are there, if any is.
pub fn serde_attribute(options: impl IntoIterator<Item = Option<TokenStream>>) -> Option<TokenStream> {
    let mut options = options.into_iter().flatten().peekable();
    options.peek().is_some().then(|| quote!(#[serde(#(#options),*)]))
}

fn lower_first(name: &str) -> String {
    let mut name = name.to_owned();
    name.get_mut(..1).map(str::make_ascii_lowercase);
    name
}

fn capitalise_words(field: &str) -> String {
    let words = field.split('_').filter_map(|word| word.split_at_checked(1));
    words.map(|(initial, rest)| initial.to_ascii_uppercase() + rest).collect()
}

fn separate_words(variant: &str) -> String {
    let mut words = String::new();
    for letter in variant.chars() {
        words.extend((letter.is_ascii_uppercase() && !words.is_empty()).then_some('_'));
        words.push(letter.to_ascii_lowercase());
    }
    words
}
