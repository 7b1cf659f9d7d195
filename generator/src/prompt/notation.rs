//! A notation for signatures that is shorter than Python's: `name(a: str, b?: {c: "x"|"y"}) -> Text`.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::Prose;
use crate::catalog::Tool;
use crate::model::{Extras, Field, Type, TypeId};
use crate::python::{Returns, Table, Types, extras_name, text};

/// How many named types may be spelt out inside each other.
const DEPTH_LIMIT: usize = 6;
/// The most characters of a signature in an error message, and of a summary.
const SIGNATURE_LIMIT: usize = 700;
const SUMMARY_LIMIT: usize = 160;

/// A signature or a type's definition, and the lines of prose under it.
#[derive(Serialize)]
pub struct Entry {
    line: String,
    notes: Vec<String>,
}

pub struct Listing {
    pub tools: Vec<Entry>,
    /// The types that are used more than once.
    pub types: Vec<Entry>,
    pub has_text: bool,
    pub has_observed: bool,
}

impl Listing {
    pub fn new(types: &Types, tools: &[&Tool], prose: Prose) -> Self {
        let declared = tools
            .iter()
            .flat_map(|tool| tool.arguments().children().into_iter().chain(tool.result()));
        let mut declared = Writer::sharing(&types.declared, declared, prose);
        let mut observed = Writer::sharing(
            &types.observed,
            tools.iter().filter_map(|tool| tool.observed()),
            prose,
        );
        let mut entries = Vec::new();
        for tool in tools {
            let description = &tool.definition().description;
            declared.notes = match prose {
                Prose::None => Vec::new(),
                Prose::Summary => summary(description).into_iter().collect(),
                Prose::All => lines(description).collect(),
            };
            let line = function(tool, &mut declared, &mut observed);
            entries.push(Entry {
                line,
                notes: std::mem::take(&mut declared.notes),
            });
        }
        Self {
            types: declared
                .definitions()
                .into_iter()
                .chain(observed.definitions())
                .collect(),
            has_text: entries.iter().any(|entry| {
                entry
                    .line
                    .rsplit("->")
                    .next()
                    .is_some_and(|returns| returns.contains("Text"))
            }),
            has_observed: tools.iter().any(|tool| tool.observed().is_some()),
            tools: entries,
        }
    }
}

/// One line, with nested types spelt out as deep as fits.
pub fn signature(types: &Types, tool: &Tool) -> String {
    let at_depth = |depth| {
        function(
            tool,
            &mut Writer::bounded(&types.declared, depth),
            &mut Writer::bounded(&types.observed, depth),
        )
    };
    let fitting = (1..=DEPTH_LIMIT)
        .rev()
        .map(at_depth)
        .find(|line| line.len() <= SIGNATURE_LIMIT);
    fitting.unwrap_or_else(|| shortened(&at_depth(0), 2 * SIGNATURE_LIMIT))
}

fn function(tool: &Tool, declared: &mut Writer, observed: &mut Writer) -> String {
    let (arguments, names) = (tool.arguments(), tool.python_parameters());
    let parameters = arguments
        .fields
        .iter()
        .zip(names)
        .map(|(field, (_, name))| declared.field(field, name, ""));
    let mut parameters: Vec<String> = parameters.collect();
    parameters.extend(
        arguments
            .extras_type()
            .map(|ty| format!("**{}: {}", extras_name(names), declared.spell(ty, ""))),
    );
    let returns = match Returns::of(tool) {
        Returns::Declared(ty) => declared.result(ty),
        Returns::Text => "Text".to_owned(),
        Returns::ObservedText(ty) => format!("Text[{}] (observed)", observed.spell(ty, "")),
        Returns::Observed(ty) => format!("{} (observed)", observed.result(ty)),
    };
    format!(
        "{}({}) -> {returns}",
        tool.python_name(),
        parameters.join(", ")
    )
}

struct Writer<'a> {
    table: &'a Table,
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
    notes: Vec<String>,
}

impl<'a> Writer<'a> {
    fn bounded(table: &'a Table, depth_limit: usize) -> Self {
        let (shared, open, referred, notes) = Default::default();
        Self {
            table,
            prose: Prose::None,
            shared,
            depth_limit,
            allowance: SIGNATURE_LIMIT / 8,
            open,
            referred,
            notes,
        }
    }

    /// A writer that spells out a type only where `roots` lead to it once.
    fn sharing(table: &'a Table, roots: impl Iterator<Item = TypeId>, prose: Prose) -> Self {
        let mut uses: HashMap<TypeId, usize> = HashMap::default();
        let mut pending: Vec<TypeId> = roots.collect();
        while let Some(id) = pending.pop() {
            let uses = uses.entry(id).or_default();
            *uses += 1;
            if *uses == 1 || table.name(id).is_none() {
                pending.extend(table.mentioned(id));
            }
        }
        let shared = uses
            .into_iter()
            .filter(|(_, uses)| *uses > 1)
            .map(|(id, _)| id)
            .collect();
        Self {
            prose,
            shared,
            allowance: usize::MAX,
            ..Self::bounded(table, DEPTH_LIMIT)
        }
    }

    fn definitions(&mut self) -> Vec<Entry> {
        let mut defined = HashSet::default();
        let mut entries = Vec::new();
        while let Some(id) = self.referred.pop() {
            if let (Some(name), true) = (self.table.name(id), defined.insert(id)) {
                self.notes = lines(&self.table.model.node(id).description)
                    .filter(|_| self.prose == Prose::All)
                    .collect();
                let line = format!("{name} = {}", self.contents(id, ""));
                entries.push(Entry {
                    line,
                    notes: std::mem::take(&mut self.notes),
                });
            }
        }
        entries.sort_by(|a, b| a.line.cmp(&b.line));
        entries
    }

    fn field(&mut self, field: &Field, name: &str, owner: &str) -> String {
        let path = if owner.is_empty() {
            name.to_owned()
        } else {
            format!("{owner}.{name}")
        };
        if self.prose == Prose::All {
            self.note(&path, &field.notes.text(text::literal));
        }
        format!(
            "{name}{}: {}",
            if field.required { "" } else { "?" },
            self.spell(field.ty, &path)
        )
    }

    fn note(&mut self, path: &str, text: &str) {
        if self.prose == Prose::All {
            let note = |(at, line)| {
                if at == 0 && !path.is_empty() {
                    format!("{path}: {line}")
                } else {
                    format!("  {line}")
                }
            };
            self.notes.extend(lines(text).enumerate().map(note));
        }
    }

    fn result(&mut self, id: TypeId) -> String {
        let alternatives = self.table.result_alternatives(id);
        let spell = |id| {
            if id == TypeId::STRING {
                "Text".to_owned()
            } else {
                self.spell(id, "result")
            }
        };
        alternatives
            .into_iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join("|")
    }

    fn spell(&mut self, id: TypeId, path: &str) -> String {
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
            Type::Enum(variants) => {
                let literals: Vec<_> = variants
                    .iter()
                    .map(|variant| text::literal(&variant.value))
                    .collect();
                for (variant, literal) in variants
                    .iter()
                    .zip(&literals)
                    .filter(|(variant, _)| !variant.description.is_empty())
                {
                    self.note(
                        format!("{path} {literal}").trim_start(),
                        &variant.description,
                    );
                }
                literals.join("|")
            }
            Type::List(inner) => format!("list[{}]", self.spell(*inner, path)),
            Type::Map(TypeId::ANY) => "dict".to_owned(),
            Type::Map(inner) => format!("dict[str, {}]", self.spell(*inner, path)),
            Type::Object(object) => {
                let mut keys: Vec<_> = object
                    .fields
                    .iter()
                    .map(|field| self.field(field, &key(&field.name), path))
                    .collect();
                keys.extend(matches!(object.extras, Extras::Allowed(_)).then(|| "...".to_owned()));
                format!("{{{}}}", keys.join(", "))
            }
            Type::Union(_) | Type::Nullable(_) => {
                let alternatives =
                    table.alternatives(id, |inner| inner == id || table.name(inner).is_none());
                alternatives
                    .into_iter()
                    .map(|inner| self.spell(inner, path))
                    .collect::<Vec<_>>()
                    .join("|")
            }
            _ => table.primitive(id).to_owned(),
        }
    }
}

fn key(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        name.to_owned()
    } else {
        text::string(name)
    }
}

/// A description's lines that aren't blank, with nothing in them that a reader of the prompt couldn't see.
fn lines(description: &str) -> impl Iterator<Item = String> {
    let visible = |line: &str| line.replace(text::is_invisible, " ").trim_end().to_owned();
    text::tidy_lines(description)
        .into_iter()
        .map(visible)
        .filter(|line| !line.is_empty())
}

/// The first sentence, which may be wrapped over several lines.
fn summary(description: &str) -> Option<String> {
    let mut lines = lines(description);
    let mut text = lines.next()?;
    for line in lines.take_while(|line| line.trim_start().starts_with(char::is_lowercase)) {
        text = text + " " + line.trim_start();
        if text.len() > 4 * SUMMARY_LIMIT {
            break;
        }
    }
    let is_end = |at: &usize| {
        !["e.g", "i.e", "etc", " vs"]
            .iter()
            .any(|short| text[..*at].ends_with(short))
    };
    let end = text
        .match_indices(". ")
        .map(|(at, _)| at)
        .find(is_end)
        .map_or(text.len(), |at| at + 1);
    Some(shortened(&text[..end], SUMMARY_LIMIT))
}

fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!(
            "{}…",
            text[..end]
                .rsplit_once(' ')
                .map_or(&text[..end], |(words, _)| words)
        ),
        None => text.to_owned(),
    }
}
