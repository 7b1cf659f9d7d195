//! Offers each type the names that a person might give it, as plain words.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Model, Object, Type, TypeId, distinct};
use crate::definition::Part;
use crate::names::{is_lower_case_words, singular, snake_case, spell_symbols};

/// Keeps names built from names from growing along a chain.
const WORDS_LIMIT: usize = 5;
/// Keys that say nothing without their owner's name.
const VAGUE: [&str; 25] = [
    "body",
    "config",
    "data",
    "detail",
    "details",
    "entry",
    "input",
    "item",
    "kind",
    "method",
    "mode",
    "object",
    "option",
    "options",
    "output",
    "params",
    "payload",
    "properties",
    "request",
    "response",
    "result",
    "settings",
    "type",
    "v",
    "value",
];

/// A tool's way into the model.
pub struct ToolTypes<'a> {
    pub tool: &'a str,
    pub arguments: Option<&'a Object>,
    pub result: Option<TypeId>,
}

#[derive(Clone, Debug, Default)]
pub struct Naming {
    /// From short to specific, as words to put in a language's case. Empty only if no tool uses the type.
    pub candidates: Vec<String>,
    /// Where it is first used.
    pub site: UsageSite,
}

#[derive(Clone, Debug, Default)]
pub struct UsageSite {
    /// A position among the roots.
    pub tool: usize,
    pub part: Option<Part>,
    /// The parameter that it is, or is inside.
    pub parameter: Option<String>,
}

/// One way to reach a type.
#[derive(Clone)]
struct Path<'a> {
    tool: usize,
    part: Part,
    parameter: Option<&'a str>,
    /// The words for what holds the key. Empty for the tool itself.
    owner: String,
    key: String,
    /// The last few keys before this one, for when the owner's name isn't enough.
    trail: String,
    /// The description of the field that leads here.
    said: &'a str,
}

pub fn offer_names(model: &mut Model, roots: &[ToolTypes]) {
    let mut pending = VecDeque::new();
    for (tool, root) in roots.iter().enumerate() {
        let path = |part, parameter, key, said| Path {
            tool,
            part,
            parameter,
            owner: String::new(),
            key,
            trail: String::new(),
            said,
        };
        for field in root
            .arguments
            .iter()
            .flat_map(|arguments| &arguments.fields)
            .filter(|field| !field.ty.is_primitive())
        {
            let parameter = Some(field.name.as_str());
            pending.push_back((
                field.ty,
                path(
                    Part::Input,
                    parameter,
                    words(&field.name),
                    &field.notes.description,
                ),
            ));
        }
        let extras = root.arguments.and_then(Object::extras_type);
        pending.extend(extras.map(|ty| (ty, path(Part::Input, None, "value".to_owned(), ""))));
        pending.extend(
            root.result
                .map(|ty| (ty, path(Part::Output, None, "result".to_owned(), ""))),
        );
    }
    pending.retain(|(id, _)| !id.is_primitive());

    let mut paths: Vec<Vec<Path>> = vec![Vec::new(); model.nodes.len()];
    while let Some((id, path)) = pending.pop_front() {
        // A list or a nullable has no name of its own, so each way to it is a way to what it holds.
        let is_wrapper = matches!(model[id], Type::List(_) | Type::Map(_) | Type::Nullable(_));
        if paths[id.0].is_empty() || (is_wrapper && paths[id.0].len() < 4) {
            pending.extend(
                steps(model, id, &path, roots[path.tool].tool)
                    .into_iter()
                    .filter(|(id, _)| !id.is_primitive()),
            );
        }
        paths[id.0].push(path);
    }

    let named_in = |id: TypeId| {
        Some((
            model.node(id).name.as_deref()?,
            paths[id.0].first()?.part == Part::Output,
        ))
    };
    let declared: HashSet<_> = model.ids().filter_map(named_in).collect();
    // A model that a tool both takes and gives can have a schema for each way.
    let has_twin =
        |id| named_in(id).is_some_and(|(name, is_output)| declared.contains(&(name, !is_output)));
    let name = |id: TypeId| {
        paths[id.0]
            .first()
            .map_or_else(Naming::default, |first| Naming {
                candidates: candidates(
                    model,
                    id,
                    &paths[id.0],
                    roots[first.tool].tool,
                    has_twin(id),
                ),
                site: UsageSite {
                    tool: first.tool,
                    part: Some(first.part),
                    parameter: first.parameter.map(str::to_owned),
                },
            })
    };
    let namings = model.ids().map(name).collect();
    let is_said = |id: &TypeId| {
        paths[id.0]
            .iter()
            .all(|path| path.said == model.node(*id).description)
    };
    let repeated: Vec<TypeId> = model
        .ids()
        .filter(|id| model.node(*id).name.is_none())
        .filter(is_said)
        .collect();
    repeated
        .iter()
        .for_each(|id| model.nodes[id.0].description.clear());
    model.namings = namings;
}

/// The ways on from a type.
fn steps<'a>(model: &'a Model, id: TypeId, path: &Path<'a>, tool: &str) -> Vec<(TypeId, Path<'a>)> {
    let key = model
        .node(id)
        .name
        .as_deref()
        .map_or_else(|| path.key.clone(), words);
    let renamed = |key: String| Path {
        key,
        ..path.clone()
    };
    let element = |suffix| {
        renamed(match singular(&key) {
            // `result` alone is the whole result.
            Some(one) if one == "result" => format!("{one} {suffix}"),
            Some(one) => one,
            None => last_words(&join(&key, suffix)),
        })
    };
    match &model[id] {
        Type::Nullable(inner) => vec![(*inner, path.clone())],
        Type::List(inner) => vec![(*inner, element("item"))],
        Type::Map(inner) => vec![(*inner, element("value"))],
        Type::Tuple(_) => model[id]
            .children()
            .into_iter()
            .map(|item| (item, element("item")))
            .collect(),
        Type::Object(object) => {
            let trail = last_words(&join(&path.trail, &key));
            let owner = match model.node(id).name {
                None if is_vague(&key) && path.owner.is_empty() => words(tool),
                None if is_vague(&key) => path.owner.clone(),
                _ => key,
            };
            let inside = |key, said| Path {
                owner: owner.clone(),
                key,
                trail: trail.clone(),
                said,
                ..path.clone()
            };
            let fields = object
                .fields
                .iter()
                .filter(|field| !field.ty.is_primitive());
            let fields = fields.map(|field| {
                (
                    field.ty,
                    inside(words(&field.name), &field.notes.description),
                )
            });
            fields
                .chain(
                    object
                        .extras_type()
                        .map(|ty| (ty, inside("value".to_owned(), ""))),
                )
                .collect()
        }
        Type::Union(union) => {
            let groups = union.groups.iter().map(|group| (*group, path.clone()));
            let objects = union
                .members
                .iter()
                .filter(|member| model.object(**member).is_some())
                .count();
            let members = union
                .members
                .iter()
                .zip(model.branch_labels(&union.members))
                .map(|(member, label)| {
                    let key = match model.object(*member).filter(|_| objects > 1) {
                        Some(_) if label.starts_with("by ") => format!("{key} {label}"),
                        Some(_) if !label.ends_with(&key) && label != "object" => {
                            format!("{label} {key}")
                        }
                        Some(_) if label != "object" => label,
                        _ => key.clone(),
                    };
                    (*member, renamed(last_words(&key)))
                });
            groups.chain(members).collect()
        }
        _ => Vec::new(),
    }
}

fn candidates(
    model: &Model,
    id: TypeId,
    paths: &[Path],
    tool: &str,
    has_twin: bool,
) -> Vec<String> {
    let tool = words(tool);
    if let Some(name) = &model.node(id).name {
        let way = if paths[0].part == Part::Output {
            "output"
        } else {
            "input"
        };
        let specific = if has_twin {
            join(&words(name), way)
        } else {
            words(name)
        };
        let names = [
            Some(name.clone()),
            has_twin.then(|| specific.clone()),
            Some(join(&tool, &specific)),
        ];
        return names.into_iter().flatten().collect();
    }
    let key = shared_key(paths, model.object(id));
    let owner = if paths.iter().all(|path| path.owner == paths[0].owner) {
        paths[0].owner.as_str()
    } else {
        ""
    };
    let mut names = Vec::new();
    // An enum's key is a word such as `state`, which is too little in a large catalog.
    if !is_vague(&key)
        && (!matches!(model[id], Type::Enum(_)) || key.contains(' ') || paths.len() > 1)
    {
        names.push(key.clone());
    }
    // One tool's name would mislead the readers of the others.
    if paths.iter().any(|path| path.tool != paths[0].tool) && names.is_empty() && owner.is_empty() {
        let first_field = model.object(id).and_then(|object| object.fields.first());
        names.extend(first_field.map(|field| join(&words(&field.name), &key)));
    }
    names.extend((!owner.is_empty()).then(|| join(owner, &key)));
    names.push(join(&tool, &key));
    names.push(join(&tool, &join(&paths[0].owner, &key)));
    names.push(join(&tool, &join(&paths[0].trail, &key)));

    // The plain name is left to what the type holds.
    let suffix = match &model[id] {
        Type::Union(union)
            if union
                .members
                .iter()
                .filter(|member| model.object(**member).is_some())
                .count()
                < 2 =>
        {
            let is_nameable =
                |member: &TypeId| matches!(model[*member], Type::Object(_) | Type::Enum(_));
            if union.members.iter().any(is_nameable) {
                " choice"
            } else {
                ""
            }
        }
        Type::Nullable(_) => " or null",
        _ => "",
    };
    distinct(names.into_iter().map(|name| name + suffix))
}

/// The words for a shape that goes by several keys: `billing address` and `shipping address` give `address`.
fn shared_key(paths: &[Path], object: Option<&Object>) -> String {
    let keys = distinct(paths.iter().map(|path| path.key.as_str()));
    let backwards = |key: &str| key.rsplit(' ').map(str::to_owned).collect::<Vec<_>>();
    let mut ending = backwards(keys[0]);
    for key in &keys[1..] {
        ending.truncate(
            ending
                .iter()
                .zip(backwards(key))
                .take_while(|(ours, theirs)| *ours == theirs)
                .count(),
        );
    }
    ending.reverse();
    let ending = ending.join(" ");
    match keys[..] {
        [only] => only.to_owned(),
        _ if !is_vague(&ending) => ending,
        [one, other] if !keys.iter().any(|key| is_vague(key) || key.contains(' ')) => {
            format!("{one} or {other}")
        }
        _ if let Some([only]) = object.map(|object| &object.fields[..]) => {
            format!("with {}", words(&only.name))
        }
        _ => {
            let mut uses: HashMap<&str, usize> = HashMap::default();
            paths
                .iter()
                .for_each(|path| *uses.entry(&path.key).or_default() += 1);
            keys.iter()
                .rev()
                .max_by_key(|key| (!is_vague(key), uses[**key]))
                .map_or(ending, |key| (*key).to_owned())
        }
    }
}

impl Model {
    /// Words for what sets each member of a union apart: its tag's value, its name, `by` a field that only it
    /// has, or its kind. They can repeat.
    pub fn branch_labels(&self, members: &[TypeId]) -> Vec<String> {
        let mut uses: HashMap<(&str, Option<&Value>), usize> = HashMap::default();
        for field in members
            .iter()
            .filter_map(|member| self.object(*member))
            .flat_map(|object| &object.fields)
        {
            *uses
                .entry((&field.name, self.constant(field.ty)))
                .or_default() += 1;
        }
        let label = |id: TypeId| {
            let own = self
                .object(id)
                .into_iter()
                .flat_map(|object| &object.fields);
            let own: Vec<_> = own
                .filter(|field| uses[&(field.name.as_str(), self.constant(field.ty))] == 1)
                .collect();
            let tag = own
                .iter()
                .find_map(|field| self.constant(field.ty)?.as_str());
            let named = tag.or(self.node(id).name.as_deref()).map(words);
            named
                .or_else(|| Some(format!("by {}", words(&own.first()?.name))))
                .unwrap_or_else(|| kind(&self[id]).to_owned())
        };
        members.iter().copied().map(label).collect()
    }
}

fn kind(ty: &Type) -> &'static str {
    match ty {
        Type::Boolean => "boolean",
        Type::Integer => "integer",
        Type::Number => "number",
        Type::String => "string",
        Type::Enum(_) => "known",
        Type::List(_) => "list",
        Type::Tuple(_) => "tuple",
        Type::Map(_) => "map",
        Type::Object(_) => "object",
        Type::Any | Type::Never | Type::Null | Type::Union(_) | Type::Nullable(_) => "value",
    }
}

fn is_vague(key: &str) -> bool {
    key.len() < 2
        || key.starts_with(|c: char| c.is_ascii_digit())
        || key.split(' ').all(|word| VAGUE.contains(&word))
}

/// Lower-case words with a space between, from the start of a text of any length.
fn words(text: &str) -> String {
    const MAX_CHARS: usize = 64;
    if text.len() <= MAX_CHARS && is_lower_case_words(text, b'_') {
        return text.replace('_', " ");
    }
    let start: String = text.chars().take(MAX_CHARS).collect();
    let words = snake_case(&spell_symbols(&start)).replace('_', " ");
    if words.is_empty() {
        "value".to_owned()
    } else {
        words
    }
}

fn last_words(text: &str) -> String {
    text.rmatch_indices(' ')
        .nth(WORDS_LIMIT - 1)
        .map_or(text, |(at, _)| &text[at + 1..])
        .to_owned()
}

/// Two runs of words, without saying twice what ends one and starts the other.
fn join(first: &str, second: &str) -> String {
    let is_space = |byte: &u8| *byte == b' ';
    let start = second.as_bytes().split(is_space).next().unwrap_or_default();
    if first.is_empty() {
        return second.to_owned();
    } else if !start.is_empty() && !first.as_bytes().split(is_space).any(|word| word == start) {
        return [first, " ", second].concat();
    }
    let (first, second): (Vec<_>, Vec<_>) = (
        first.split_whitespace().collect(),
        second.split_whitespace().collect(),
    );
    let overlap = (0..=first.len().min(second.len()))
        .rev()
        .find(|&count| first.ends_with(&second[..count]));
    [&first[..], &second[overlap.unwrap_or(0)..]]
        .concat()
        .join(" ")
}
