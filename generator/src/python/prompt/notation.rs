//! A notation for types that is shorter than Python's: `{a: str, b?: {c: "x"|"y"}}`.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::prose::{self, Prose};
use crate::model::{Extras, Field, Object, Type, TypeId, Variant};
use crate::python::literal;
use crate::python::types::TypeTable;

/// How many named types may be spelt out inside each other.
pub const DEPTH_LIMIT: usize = 6;

/// A signature or a type's definition, and the lines of prose under it.
#[derive(Serialize)]
pub struct NotedLine {
    pub line: String,
    pub notes: Vec<String>,
}

/// Writes the types of one table, and gathers the prose that belongs to them.
pub struct NotationWriter<'a> {
    table: &'a TypeTable,
    prose: Prose,
    /// The types to write by name.
    shared: HashSet<TypeId>,
    depth_limit: usize,
    /// How many more named types may be spelt out.
    allowance: usize,
    /// The named types that are being spelt out.
    open: Vec<TypeId>,
    /// Those written by name, in order.
    referred: Vec<TypeId>,
    /// The prose of what was written since this was last emptied.
    pub notes: Vec<String>,
}

impl<'a> NotationWriter<'a> {
    /// A writer that spells out at most `allowance` named types, `depth_limit` deep, with no prose.
    pub fn bounded(table: &'a TypeTable, depth_limit: usize, allowance: usize) -> Self {
        Self {
            table,
            prose: Prose::None,
            shared: HashSet::default(),
            depth_limit,
            allowance,
            open: Vec::new(),
            referred: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// A writer that spells out a named type only where `roots` lead to it once.
    pub fn sharing(table: &'a TypeTable, roots: Vec<TypeId>, prose: Prose) -> Self {
        let mut uses: HashMap<TypeId, usize> = HashMap::default();
        let mut shared = HashSet::default();
        let mut pending = roots;
        while let Some(id) = pending.pop() {
            let uses = uses.entry(id).or_default();
            *uses += 1;
            if *uses > 1 {
                shared.insert(id);
            }
            if *uses == 1 || table.name(id).is_none() {
                pending.extend(table.mentioned(id));
            }
        }
        Self {
            prose,
            shared,
            ..Self::bounded(table, DEPTH_LIMIT, usize::MAX)
        }
    }

    /// `Name = ...` for each type that was written by name, sorted.
    pub fn definitions(mut self) -> Vec<NotedLine> {
        let mut defined = HashSet::default();
        let mut definitions = Vec::new();
        while let Some(id) = self.referred.pop() {
            if let Some(name) = self.table.name(id)
                && defined.insert(id)
            {
                self.notes.clear();
                if self.prose == Prose::All {
                    let description = &self.table.model.node(id).description;
                    self.notes.extend(prose::lines(description));
                }
                let line = format!("{name} = {}", self.contents(id, ""));
                let notes = std::mem::take(&mut self.notes);
                definitions.push(NotedLine { line, notes });
            }
        }
        definitions.sort_by(|a, b| a.line.cmp(&b.line));
        definitions
    }

    /// `name: type` or `name?: type`. `owner` is the path to what holds the field, for its notes.
    pub fn field(&mut self, field: &Field, name: &str, owner: &str) -> String {
        let path = if owner.is_empty() {
            name.to_owned()
        } else {
            format!("{owner}.{name}")
        };
        if self.prose == Prose::All {
            self.note(&path, &field.notes.text(literal::value));
        }
        let mark = if field.required { "" } else { "?" };
        format!("{name}{mark}: {}", self.spell(field.ty, &path))
    }

    /// What a call returns, where a string is `Text`.
    pub fn result(&mut self, id: TypeId) -> String {
        let mut alternatives = Vec::new();
        for id in self.table.result_alternatives(id) {
            alternatives.push(match id {
                TypeId::STRING => "Text".to_owned(),
                _ => self.spell(id, "result"),
            });
        }
        alternatives.join("|")
    }

    /// A type's contents, or its name where they may not be spelt out.
    pub fn spell(&mut self, id: TypeId, path: &str) -> String {
        let Some(name) = self.table.name(id) else {
            return self.contents(id, path);
        };
        if self.shared.contains(&id)
            || self.open.contains(&id)
            || self.open.len() >= self.depth_limit
            || self.allowance == 0
        {
            self.referred.push(id);
            return name.to_owned();
        }
        self.allowance -= 1;
        self.note(path, &self.table.model.node(id).description);
        self.open.push(id);
        let contents = self.contents(id, path);
        self.open.pop();
        contents
    }

    fn contents(&mut self, id: TypeId, path: &str) -> String {
        let table = self.table;
        match &table.model[id] {
            Type::Enum(variants) => self.variants(variants, path),
            Type::List(inner) => format!("list[{}]", self.spell(*inner, path)),
            Type::Map(TypeId::ANY) => "dict".to_owned(),
            Type::Map(inner) => format!("dict[str, {}]", self.spell(*inner, path)),
            Type::Object(object) => self.object(object, path),
            Type::Union(_) | Type::Nullable(_) => {
                let members = table.defining_alternatives(id).into_iter();
                let members: Vec<_> = members.map(|member| self.spell(member, path)).collect();
                members.join("|")
            }
            _ => table.primitive(id).to_owned(),
        }
    }

    fn variants(&mut self, variants: &[Variant], path: &str) -> String {
        let mut literals = Vec::new();
        for variant in variants {
            let literal = literal::value(&variant.value);
            if !variant.description.is_empty() {
                let path = format!("{path} {literal}");
                self.note(path.trim_start(), &variant.description);
            }
            literals.push(literal);
        }
        literals.join("|")
    }

    fn object(&mut self, object: &Object, path: &str) -> String {
        let mut keys = Vec::new();
        for field in &object.fields {
            keys.push(self.field(field, &key(&field.name), path));
        }
        if let Extras::Allowed(_) = object.extras {
            keys.push("...".to_owned());
        }
        format!("{{{}}}", keys.join(", "))
    }

    fn note(&mut self, path: &str, text: &str) {
        if self.prose != Prose::All {
            return;
        }
        for (index, line) in prose::lines(text).enumerate() {
            if index == 0 && !path.is_empty() {
                self.notes.push(format!("{path}: {line}"));
            } else {
                self.notes.push(format!("  {line}"));
            }
        }
    }
}

/// A key, in quotes unless it is one plain word.
fn key(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        name.to_owned()
    } else {
        literal::string(name)
    }
}
