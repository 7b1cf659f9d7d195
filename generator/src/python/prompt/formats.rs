//! Formats in the prompt's notation: the `<date>` of `str<date>`.

use crate::lists::distinct;
use crate::model::{Format, Model, Type, TypeId, reachable};
use crate::python::literal;

/// The formats of a parameter, a field or a result, as seen from one part of its type.
#[derive(Clone, Copy, Default)]
pub struct FormatsInside<'a> {
    all: &'a [Format],
    /// How many lists and maps are around that part.
    depth: usize,
}

impl<'a> FormatsInside<'a> {
    pub fn new(all: &'a [Format]) -> Self {
        Self { all, depth: 0 }
    }

    /// The same, as seen from the elements of a list or a map.
    pub fn of_elements(self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self
        }
    }

    /// The formats of the strings that a type is or holds, outside any object.
    pub fn of(self, model: &Model, id: TypeId) -> Vec<&'a Format> {
        let mut found = Vec::new();
        let Some(deepest) = self.all.iter().map(|format| format.depth).max() else {
            return found;
        };
        let mut types = vec![id];
        for depth in self.depth..=deepest {
            types = reachable(types, |id| match &model[id] {
                union @ (Type::Union(_) | Type::Nullable(_)) => union.children(),
                _ => Vec::new(),
            });
            if types.contains(&TypeId::STRING) || types.contains(&TypeId::ANY) {
                found.extend(self.all.iter().filter(|format| format.depth == depth));
            }
            let element = |id: &TypeId| match model[*id] {
                Type::List(element) | Type::Map(element) => Some(element),
                _ => None,
            };
            types = types.iter().filter_map(element).collect();
        }
        found
    }
}

/// What follows a type's word or name: `<date|date-time>`, or nothing.
pub fn suffix(formats: &[&Format]) -> String {
    if formats.is_empty() {
        return String::new();
    }
    let names = distinct(formats.iter().map(|format| format.name()));
    let names: Vec<_> = names.into_iter().map(quoted_unless_plain).collect();
    format!("<{}>", names.join("|"))
}

fn quoted_unless_plain(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_/+.".contains(c);
    if name.chars().all(is_plain) {
        name.to_owned()
    } else {
        literal::string(name)
    }
}
