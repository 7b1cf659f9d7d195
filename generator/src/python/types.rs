//! Which types get a name in Python, and how each is written in an annotation.

use serde_json::Value;

use super::identifiers::{type_name, type_scope};
use super::{fit::fit, text};
use crate::catalog::{ResultKind, Tool};
use crate::model::{
    Model, Site, Type, TypeId, Variant, components, distinct, is_cyclic, reachable,
};
use crate::names::Scope;

/// About how many characters an enum or another type may take before it gets an alias. This also keeps
/// annotations shallow enough for CPython's parser, and stops shared types from doubling at each level.
const INLINE_ENUM: usize = 64;
const INLINE_OTHER: usize = 110;
const TYPICAL_NAME: usize = 16;

/// The Python types of a whole catalog.
#[derive(Debug)]
pub struct Types {
    pub declared: Table,
    pub observed: Table,
}

/// One model, fitted to Python and named.
#[derive(Debug)]
pub struct Table {
    pub model: Model,
    names: Vec<Option<String>>,
    widenings: Vec<(TypeId, &'static str)>,
}

/// What a function's return annotation is made of.
#[derive(Clone, Copy)]
pub enum Returns {
    Declared(TypeId),
    Text,
    /// Text that was observed to be the JSON of this type.
    ObservedText(TypeId),
    Observed(TypeId),
}

impl Returns {
    pub fn of(tool: &Tool) -> Self {
        match (tool.result_kind(), tool.observed()) {
            (ResultKind::Text, None) => Self::Text,
            (_, Some(ty)) if tool.returns_text() => Self::ObservedText(ty),
            (_, Some(ty)) => Self::Observed(ty),
            _ => Self::Declared(
                tool.result()
                    .filter(|ty| *ty != TypeId::NEVER)
                    .unwrap_or(TypeId::ANY),
            ),
        }
    }
}

impl Types {
    pub fn new(declared: &Model, observed: &Model, tools: &[Tool]) -> Self {
        let mut scope = type_scope(tools.iter().map(Tool::python_name));
        let arguments: Vec<_> = tools
            .iter()
            .flat_map(|tool| tool.arguments().children())
            .collect();
        let declared = Table::new(
            declared,
            &arguments,
            tools.iter().filter_map(Tool::result),
            &mut scope,
        );
        let observed = Table::new(
            observed,
            &[],
            tools.iter().filter_map(Tool::observed),
            &mut scope,
        );
        Self { declared, observed }
    }

    pub fn widenings(&self) -> impl Iterator<Item = (&Site, &'static str)> {
        let sites = self
            .declared
            .widenings
            .iter()
            .map(|(id, reason)| (&self.declared.model.naming(*id).site, *reason));
        sites.filter(|(site, _)| site.part.is_some())
    }
}

impl Table {
    fn new(
        model: &Model,
        arguments: &[TypeId],
        results: impl Iterator<Item = TypeId>,
        scope: &mut Scope,
    ) -> Self {
        let (model, widenings) = fit(model, arguments.iter().copied());
        let used = reachable(arguments.iter().copied().chain(results), |id| {
            mentioned(&model, id)
        });
        let needs_name = needs_name(&model, &used);
        let mut names = vec![None; model.nodes.len()];
        // Names that authors chose go first.
        for is_declared in [true, false] {
            let ids = used
                .iter()
                .filter(|id| needs_name[id.0] && model.node(**id).name.is_some() == is_declared);
            let candidates = |id: &TypeId| match &model.naming(*id).candidates[..] {
                [] => vec!["Value".to_owned()],
                candidates => candidates.iter().map(|words| type_name(words)).collect(),
            };
            let chosen = scope.distinctive(&ids.clone().map(candidates).collect::<Vec<_>>());
            ids.zip(chosen)
                .for_each(|(id, name)| names[id.0] = Some(name));
        }
        Self {
            model,
            names,
            widenings,
        }
    }

    pub fn name(&self, id: TypeId) -> Option<&str> {
        self.names[id.0].as_deref()
    }

    /// The types that a type's definition mentions.
    pub fn mentioned(&self, id: TypeId) -> Vec<TypeId> {
        mentioned(&self.model, id)
    }

    /// The types to write with `|` between them: each once, null last, and opening the unions that `opens` picks.
    pub fn alternatives(&self, id: TypeId, opens: impl Fn(TypeId) -> bool) -> Vec<TypeId> {
        if !matches!(self.model[id], Type::Union(_) | Type::Nullable(_)) {
            return vec![id];
        }
        let mut seen = foldhash::HashSet::default();
        let (mut pending, mut found) = (vec![id], Vec::new());
        while let Some(id) = pending.pop() {
            match &self.model[id] {
                _ if !seen.insert(id) => {}
                Type::Nullable(inner) => pending.extend([TypeId::NULL, *inner]),
                Type::Union(union) if opens(id) => pending.extend(union.members.iter().rev()),
                _ => found.push(id),
            }
        }
        found.retain(|id| *id != TypeId::INTEGER || !seen.contains(&TypeId::NUMBER));
        found.sort_by_key(|id| *id == TypeId::NULL);
        if seen.contains(&TypeId::ANY) {
            vec![TypeId::ANY]
        } else {
            found
        }
    }

    /// What a call's result is made of. A string among them arrives as `Text`, so no alias may hide one.
    pub fn result_alternatives(&self, id: TypeId) -> Vec<TypeId> {
        let opened = self.alternatives(id, |_| true);
        if opened.contains(&TypeId::STRING) {
            opened
        } else {
            self.alternatives(id, |id| self.name(id).is_none())
        }
    }

    pub fn annotation(&self, id: TypeId) -> String {
        if id.is_primitive() {
            return self.primitive(id).to_owned();
        }
        self.spell(
            &self.alternatives(id, |id| self.name(id).is_none()),
            None,
            "str",
        )
        .join(" | ")
    }

    pub fn result_annotation(&self, id: TypeId) -> String {
        self.spell(&self.result_alternatives(id), None, "Text")
            .join(" | ")
    }

    /// What an alias stands for, to be written with `|` between.
    pub fn alias_parts(&self, alias: TypeId) -> Vec<String> {
        self.spell(
            &self.alternatives(alias, |id| id == alias || self.name(id).is_none()),
            Some(alias),
            "str",
        )
    }

    fn spell(
        &self,
        alternatives: &[TypeId],
        defining: Option<TypeId>,
        string: &str,
    ) -> Vec<String> {
        let mut literals: Vec<&Value> = Vec::new();
        let mut parts = Vec::new();
        for &id in alternatives {
            parts.push(
                match (
                    &self.model[id],
                    self.name(id).filter(|_| Some(id) != defining),
                ) {
                    (_, Some(name)) => name.to_owned(),
                    (Type::Enum(variants), _) => {
                        literals.extend(variants.iter().map(|variant| &variant.value));
                        continue;
                    }
                    (Type::List(inner), _) => format!("list[{}]", self.annotation(*inner)),
                    (Type::Map(inner), _) => format!("dict[str, {}]", self.annotation(*inner)),
                    (Type::String, _) => string.to_owned(),
                    (other, _) => primitive(other).to_owned(),
                },
            );
        }

        if !literals.is_empty() {
            parts.insert(
                0,
                format!(
                    "Literal[{}]",
                    distinct(literals)
                        .into_iter()
                        .map(text::literal)
                        .collect::<Vec<_>>()
                        .join(", ")
                ),
            );
        }
        if parts.len() > 1 {
            distinct(parts)
        } else {
            parts
        }
    }

    /// The word for a type with no parts.
    pub fn primitive(&self, id: TypeId) -> &'static str {
        primitive(&self.model[id])
    }
}

fn primitive(ty: &Type) -> &'static str {
    match ty {
        Type::Never => "Never",
        Type::Null => "None",
        Type::Boolean => "bool",
        Type::Integer => "int",
        Type::Number => "float",
        Type::String => "str",
        _ => "Any",
    }
}

/// A `TypedDict` doesn't mention the type of its other keys.
fn mentioned(model: &Model, id: TypeId) -> Vec<TypeId> {
    model.object(id).map_or_else(
        || model[id].children(),
        |object| object.fields.iter().map(|field| field.ty).collect(),
    )
}

fn needs_name(model: &Model, used: &[TypeId]) -> Vec<bool> {
    // Where an annotation is in quotes, a type checker reads no escapes or further quotes in it.
    let is_awkward = |variant: &Variant| {
        let is_awkward = |c| matches!(c, '"' | '\'' | '\\') || text::is_invisible(c);
        !variant.description.is_empty()
            || variant
                .value
                .as_str()
                .is_some_and(|value| value.contains(is_awkward))
    };
    let always = |id: TypeId| match &model[id] {
        Type::Object(_) => true,
        Type::Enum(variants) if variants.iter().any(is_awkward) => true,
        _ => model.node(id).name.is_some(),
    };
    let mut named: Vec<bool> = model.ids().map(always).collect();
    let spelt_out = |id: TypeId| {
        if always(id) {
            Vec::new()
        } else {
            model[id].children()
        }
    };
    let mut lengths = vec![TYPICAL_NAME; named.len()];
    for component in components(named.len(), used.iter().copied(), spelt_out) {
        let is_cyclic = is_cyclic(&component, spelt_out);
        for id in component.into_iter().filter(|id| !always(*id)) {
            let (length, limit) = match &model[id] {
                Type::Enum(variants) => {
                    // No string here needs an escape, or the enum would be named anyway.
                    let length = |value: &Value| {
                        value
                            .as_str()
                            .map_or_else(|| text::literal(value).len(), |text| text.len() + 2)
                    };
                    (
                        variants
                            .iter()
                            .map(|variant| length(&variant.value) + 2)
                            .sum(),
                        INLINE_ENUM,
                    )
                }
                Type::Nullable(inner) => (lengths[inner.0], usize::MAX),
                other => (
                    other
                        .children()
                        .iter()
                        .map(|child| lengths[child.0])
                        .sum::<usize>()
                        + 6,
                    INLINE_OTHER,
                ),
            };
            named[id.0] = length > limit || (is_cyclic && limit != usize::MAX);
            lengths[id.0] = if named[id.0] { TYPICAL_NAME } else { length };
        }
    }
    named
}
