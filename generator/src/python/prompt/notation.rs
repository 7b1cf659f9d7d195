//! A notation for types that is shorter than Python's: `{a: str<date>, b?: {c: "x"|"y"}}`.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::formats::{self, FormatsInside};
use super::prose::{self, Prose};
use crate::lists::distinct;
use crate::model::{Extras, Field, Formats, Object, Type, TypeId, Variant, reachable};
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

/// Where a type is written.
#[derive(Clone, Copy, Default)]
struct Position<'a> {
    /// The path that its notes are listed under.
    path: &'a str,
    /// What has been said of it there.
    description: &'a str,
    formats: FormatsInside<'a>,
}

impl<'a> Position<'a> {
    fn new(path: &'a str, description: &'a str, formats: &'a Formats) -> Self {
        Self {
            path,
            description,
            formats: FormatsInside::new(formats.as_slice()),
        }
    }

    fn of_elements(self) -> Self {
        Self {
            formats: self.formats.of_elements(),
            ..self
        }
    }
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
    /// The prose of what was written since it was last taken, a note for each path and text.
    notes: Vec<Vec<String>>,
    has_written_format: bool,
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
            has_written_format: false,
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

    /// Whether any type that it wrote has a format.
    pub fn has_written_format(&self) -> bool {
        self.has_written_format
    }

    /// The lines of prose of what was written since the last call.
    pub fn take_notes(&mut self) -> Vec<String> {
        let notes = std::mem::take(&mut self.notes);
        // The members of a union often describe a field that they share in the same words.
        distinct(&notes).into_iter().flatten().cloned().collect()
    }

    /// `Name = ...` for each type that was written by name, sorted.
    pub fn definitions(&mut self) -> Vec<NotedLine> {
        let mut defined = HashSet::default();
        let mut definitions = Vec::new();
        while let Some(id) = self.referred.pop() {
            if let Some(name) = self.table.name(id)
                && defined.insert(id)
            {
                let description = &self.table.model.node(id).description;
                if self.prose == Prose::All {
                    self.notes.push(prose::lines(description).collect());
                }
                let position = Position {
                    description,
                    ..Position::default()
                };
                let line = format!("{name} = {}", self.contents(id, position));
                let notes = self.take_notes();
                definitions.push(NotedLine { line, notes });
            }
        }
        definitions.sort_by(|a, b| a.line.cmp(&b.line));
        definitions
    }

    /// `name: type` or `name?: type`. `is_described` says that its tool's description holds its own.
    pub fn parameter(&mut self, field: &Field, name: &str, is_described: bool) -> String {
        self.field(field, name, name, is_described)
    }

    /// What a call returns, where a string is `Text`. `description` is the tool's.
    pub fn result(&mut self, id: TypeId, description: &str, formats: &Formats) -> String {
        let position = Position::new("result", description, formats);
        let mut alternatives = Vec::new();
        for id in self.table.result_alternatives(id) {
            alternatives.push(match id {
                TypeId::STRING => self.with_formats("Text", id, position),
                _ => self.spell_at(id, position),
            });
        }
        alternatives.join("|")
    }

    /// A type's contents, or its name where they may not be spelt out.
    pub fn spell(&mut self, id: TypeId, formats: &Formats) -> String {
        self.spell_at(id, Position::new("", "", formats))
    }

    fn field(&mut self, field: &Field, name: &str, path: &str, is_described: bool) -> String {
        let position = Position::new(path, &field.notes.description, &field.formats);
        if self.prose == Prose::All {
            let mut notes = field.notes.clone();
            if is_described || self.is_described_by_definition(field) {
                notes.description.clear();
            }
            for format in position.formats.of(&self.table.model, field.ty) {
                notes.forget_format(format);
            }
            self.note(path, &notes.text(literal::value));
        }
        let mark = if field.required { "" } else { "?" };
        format!("{name}{mark}: {}", self.spell_at(field.ty, position))
    }

    /// Whether a field's description is that of a type which it has by name.
    fn is_described_by_definition(&self, field: &Field) -> bool {
        let table = self.table;
        let written = reachable([field.ty], |id| match table.name(id) {
            Some(_) => Vec::new(),
            None => table.mentioned(id),
        });
        written.into_iter().any(|id| {
            table.name(id).is_some()
                && self.shared.contains(&id)
                && table.model.node(id).description == field.notes.description
        })
    }

    fn spell_at(&mut self, id: TypeId, position: Position) -> String {
        let table = self.table;
        let Some(name) = table.name(id) else {
            return self.contents(id, position);
        };
        if self.shared.contains(&id)
            || self.open.contains(&id)
            || self.open.len() >= self.depth_limit
            || self.allowance == 0
        {
            self.referred.push(id);
            // Formats belong to a use of a type, so its definition has none.
            return self.with_formats(name, id, position);
        }
        self.allowance -= 1;
        let description = &table.model.node(id).description;
        if description != position.description.trim() {
            self.note(position.path, description);
        }
        self.open.push(id);
        let contents = self.contents(id, position);
        self.open.pop();
        contents
    }

    fn contents(&mut self, id: TypeId, position: Position) -> String {
        let table = self.table;
        let inside = position.of_elements();
        match &table.model[id] {
            Type::Enum(variants) => self.variants(variants, position.path),
            Type::List(inner) => format!("list[{}]", self.spell_at(*inner, inside)),
            Type::Map(TypeId::ANY) => self.with_formats("dict", id, position),
            Type::Map(inner) => format!("dict[str, {}]", self.spell_at(*inner, inside)),
            Type::Object(object) => self.object(object, position.path),
            Type::Union(_) | Type::Nullable(_) => {
                let mut members = Vec::new();
                for member in table.defining_alternatives(id) {
                    members.push(self.spell_at(member, position));
                }
                members.join("|")
            }
            _ => self.with_formats(table.primitive(id), id, position),
        }
    }

    /// The word for a type, and the formats of its strings.
    fn with_formats(&mut self, word: &str, id: TypeId, position: Position) -> String {
        let found = position.formats.of(&self.table.model, id);
        self.has_written_format |= !found.is_empty();
        format!("{word}{}", formats::suffix(&found))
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

    fn object(&mut self, object: &Object, owner: &str) -> String {
        let mut keys = Vec::new();
        for field in &object.fields {
            let name = key(&field.name);
            let path = if owner.is_empty() {
                name.clone()
            } else {
                format!("{owner}.{name}")
            };
            keys.push(self.field(field, &name, &path, false));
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
        let mut note = Vec::new();
        for (index, line) in prose::lines(text).enumerate() {
            if index == 0 && !path.is_empty() {
                note.push(format!("{path}: {line}"));
            } else {
                note.push(format!("  {line}"));
            }
        }
        self.notes.push(note);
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
