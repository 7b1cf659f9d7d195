//! The names of a type's fields or variants, and the positions in its constructor.

use foldhash::HashSet;

use super::identifiers::{camel, member, member_words, variants, words_of};
use super::punctuation::spelt_variant;
use crate::json::unquoted;
use crate::lock::{PlaceNames, positions};
use crate::model::{Extras, Field, Model, Object, Type, TypeId, Variant, branch_labels};
use crate::names::Scope;
use crate::type_names::value_key;

/// What programs rely on in one type, besides its name.
#[derive(Debug, Default, PartialEq)]
pub struct MemberNames {
    /// One for each field, value or member.
    pub names: Vec<String>,
    /// The key at each position of a struct's constructor. Its field may have gone.
    pub order: Vec<String>,
    /// A second name for some of an enum's variants, by index.
    pub aliases: Vec<(usize, String)>,
}

/// The value of an object's field that goes without saying, such as a union's tag, and so is no
/// field of its struct.
///
/// A tool's own parameter stays: it is likely to get more values, and the constructor would have
/// to change.
pub fn implied<'a>(model: &'a Model, field: &Field) -> Option<&'a serde_json::Value> {
    model.constant(field.ty).filter(|_| field.required)
}

/// Whether an object's field is one of its struct: it isn't implied, and can be given.
pub fn is_written(model: &Model, field: &Field) -> bool {
    implied(model, field).is_none() && can_be_given(field)
}

pub fn can_be_given(field: &Field) -> bool {
    field.required || field.ty != TypeId::NEVER
}

pub fn written_fields<'a>(model: &Model, object: &'a Object) -> Vec<&'a Field> {
    let fields = object.fields.iter();
    fields.filter(|field| is_written(model, field)).collect()
}

/// The key of a union's member in the [`PlaceNames::variants`] that [`MemberNames`] reads.
pub fn member_key(member: TypeId) -> String {
    member.0.to_string()
}

impl MemberNames {
    /// For any type. Only objects, enums and unions have members.
    pub fn of_type(model: &Model, id: TypeId, locked: &PlaceNames) -> Self {
        match &model[id] {
            Type::Object(object) => {
                let has_extra = object.extras != Extras::Forbidden;
                Self::of_fields(&written_fields(model, object), has_extra, locked)
            }
            Type::Enum(values) => Self::of_values(values, locked),
            Type::Union(union) => Self::of_members(model, &union.members, locked),
            _ => Self::default(),
        }
    }

    pub fn of_fields(fields: &[&Field], has_extra: bool, locked: &PlaceNames) -> Self {
        let fixed = |field: &Field| locked.fields.get(&field.name);
        let fixed_words = fields
            .iter()
            .map(|field| fixed(field).map(|name| words_of(name)));
        let usual = member_words(fields.iter().map(|field| field.name.as_str()));
        let mut scope = Scope::reserving(locked.fields.values().map(|name| words_of(name)));
        let words = scope.keeping(fixed_words.zip(usual).collect(), "_");

        let taken: &[&str] = if has_extra { &["extra"] } else { &[] };
        let mut names = Vec::with_capacity(fields.len());
        for (field, words) in fields.iter().zip(words) {
            names.push(
                fixed(field)
                    .cloned()
                    .unwrap_or_else(|| member(&words, taken)),
            );
        }
        let required = fields.iter().filter(|field| field.required);
        let order = positions(&locked.order, required.map(|field| field.name.as_str()));
        Self {
            names,
            order: order.into_iter().map(str::to_owned).collect(),
            aliases: Vec::new(),
        }
    }

    pub fn of_values(values: &[Variant], locked: &PlaceNames) -> Self {
        let spellings: Vec<_> = values.iter().map(|one| unquoted(&one.value)).collect();
        let usual = Self::of_spellings(&spellings);
        if locked.variants.is_empty() && locked.variant_aliases.is_empty() {
            return usual;
        }

        let keys: Vec<_> = values.iter().map(|one| value_key(&one.value)).collect();
        let fixed = keys
            .iter()
            .map(|key| locked.variants.get(key).map(String::as_str));
        let mut scope = Scope::default();
        scope.reserve(
            locked
                .variants
                .values()
                .chain(locked.variant_aliases.values()),
        );
        let names = scope.keeping(fixed.zip(usual.names).collect(), "");
        let mut aliases = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            aliases.extend(
                locked
                    .variant_aliases
                    .get(key)
                    .map(|old| (index, old.clone())),
            );
        }
        Self {
            names,
            order: Vec::new(),
            aliases,
        }
    }

    /// A variant is named after its letters and digits. Where those say nothing, or the same as
    /// another's, its punctuation is spelt out, and that first name is an alias.
    fn of_spellings(spellings: &[String]) -> Self {
        let mut names = variants(spellings.iter().map(String::as_str));
        let mut scope = Scope::reserving(["Self"]);
        scope.reserve(&names);
        let mut aliases = Vec::new();
        for (index, spelling) in spellings.iter().enumerate() {
            if spelling.chars().all(char::is_alphanumeric) {
                continue;
            }
            let is_numbered = names[index].trim_end_matches('_') != camel(spelling, "V");
            let has_word = spelling.contains(char::is_alphanumeric);
            // A symbol from outside ASCII has a name already, unless it is `Unnamed`.
            let says_little = !has_word && (spelling.is_ascii() || names[index] == "Unnamed");
            if is_numbered || says_little {
                let spelt = spelt_variant(spelling);
                if scope.claim(&spelt) {
                    aliases.push((index, std::mem::replace(&mut names[index], spelt)));
                }
            }
        }
        Self {
            names,
            order: Vec::new(),
            aliases,
        }
    }

    pub fn of_members(model: &Model, members: &[TypeId], locked: &PlaceNames) -> Self {
        let objects = model.objects_among(members);
        let tag_key = tag_key(model, members);
        let mut labels = branch_labels(model, members);
        for (&member, label) in members.iter().zip(&mut labels) {
            if let Some(value) = tag_key.and_then(|key| tag_value(model, member, key)) {
                *label = value.to_owned();
            } else if objects == [member] && label.starts_with("by ") {
                *label = "object".to_owned();
            }
        }
        let usual = variants(labels.iter().map(String::as_str));
        // Two places of one union can leave it the same variant for two members.
        let mut given = HashSet::default();
        let fixed = members.iter().map(|member| {
            let name = locked.variants.get(&member_key(*member))?;
            given.insert(name).then_some(name.as_str())
        });
        let mut scope = Scope::default();
        scope.reserve(locked.variants.values());
        Self {
            names: scope.keeping(fixed.zip(usual).collect(), ""),
            ..Self::default()
        }
    }
}

/// The field that tells a union's objects apart, if it has several.
pub fn tag_key<'a>(model: &'a Model, members: &[TypeId]) -> Option<&'a str> {
    let objects = model.objects_among(members);
    if objects.len() > 1 {
        model.tag(&objects)
    } else {
        None
    }
}

/// A member's value for that field, if it is a string.
pub fn tag_value<'a>(model: &'a Model, member: TypeId, key: &str) -> Option<&'a str> {
    let field = model.object(member)?.field(key)?;
    model.constant(field.ty)?.as_str()
}
