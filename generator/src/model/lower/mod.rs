//! Lowers one normalised schema to a graph of types.
//!
//! A type is asked for by the [`Term`]s that must all hold for it. It gets its id at once and is built
//! later from a queue, which ties recursive types and keeps the stack flat. Combinations of terms can
//! multiply, so building them burns fuel in proportion to the schema's size, and without fuel they are `Any`.

mod arrays;
mod kinds;
mod objects;
mod terms;

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use self::kinds::Kinds;
use self::terms::{Flat, Term, has_structure, is_annotated_only};
use super::{Node, Object, Type, TypeId, Variant, primitives};
use crate::lookup::Lookup;
use crate::schema::{Origin, Schema, address};

/// The most combinations that several unions in one schema are multiplied out to.
const PRODUCT_LIMIT: usize = 64;

pub struct Lowered<'a, Root> {
    pub(super) nodes: Vec<Node>,
    pub(super) root: Root,
    /// The parts of the schema whose type is wider than their structure, and why.
    pub widenings: Vec<(&'a Value, &'static str)>,
}

/// A tool's arguments, as one object whatever unions its schema has at the root. `None` if no object is valid.
pub fn lower_arguments<'a>(schema: &'a Schema) -> Option<Lowered<'a, Object>> {
    let mut lowering = Lowering::new(schema, false);
    let root = lowering.arguments()?;
    Some(lowering.finish(root))
}

pub fn lower_result<'a>(schema: &'a Schema) -> Lowered<'a, TypeId> {
    let mut lowering = Lowering::new(schema, true);
    let root = lowering.request_all([&schema.value]);
    lowering.finish(root)
}

struct Lowering<'a> {
    schema: &'a Schema,
    /// Whether `properties` or `items` with no `type` means an object or a list. To the letter it doesn't,
    /// and a caller may rely on that, but a result typed as "this object or anything else" is no use.
    infers_types: bool,
    origins: HashMap<usize, &'a Origin>,
    nodes: Vec<Node>,
    requested: HashMap<Vec<(usize, u8)>, TypeId>,
    pending: VecDeque<(TypeId, Vec<Term<'a>>)>,
    /// Where a chain of schemas that only pass on to the next one ends.
    chain_ends: HashMap<usize, &'a Value>,
    fuel: usize,
    widenings: Vec<(&'a Value, &'static str)>,
}

impl<'a> Lowering<'a> {
    fn new(schema: &'a Schema, infers_types: bool) -> Self {
        Self {
            schema,
            infers_types,
            origins: schema
                .definitions()
                .map(|(part, origin)| (address(part), origin))
                .collect(),
            nodes: primitives(),
            requested: HashMap::default(),
            pending: VecDeque::new(),
            chain_ends: HashMap::default(),
            fuel: 2000 + 32 * schema.size,
            widenings: Vec::new(),
        }
    }

    fn finish<Root>(mut self, root: Root) -> Lowered<'a, Root> {
        while let Some((id, terms)) = self.pending.pop_front() {
            self.nodes[id.0] = self.build(&terms);
        }
        Lowered {
            nodes: self.nodes,
            root,
            widenings: self.widenings,
        }
    }

    fn burn(&mut self, fuel: usize) {
        self.fuel = self.fuel.saturating_sub(fuel);
    }

    fn add(&mut self, ty: Type) -> TypeId {
        self.nodes.push(ty.into());
        TypeId(self.nodes.len() - 1)
    }

    fn any_of(&mut self, members: Vec<TypeId>) -> TypeId {
        if members.len() == 1 {
            members[0]
        } else {
            self.add(Type::union(members))
        }
    }

    fn request_all(&mut self, parts: impl IntoIterator<Item = &'a Value>) -> TypeId {
        self.request(parts.into_iter().map(Term::Whole).collect())
    }

    fn request(&mut self, mut terms: Vec<Term<'a>>) -> TypeId {
        self.burn(terms.len());
        for term in &mut terms {
            if let Term::Whole(part) = term {
                *part = self.chain_end(part);
            }
        }
        terms.retain(
            |term| !matches!(term, Term::Whole(part) | Term::Own(part) if is_annotated_only(part)),
        );
        match terms[..] {
            [] => return TypeId::ANY,
            [Term::Whole(part)] if let Some(id) = plain_scalar(part) => return id,
            _ => {}
        }
        let mut key: Vec<_> = terms.iter().map(Term::key).collect();
        key.sort_unstable();
        key.dedup();
        *self.requested.entry(key).or_insert_with(|| {
            let id = TypeId(self.nodes.len());
            self.nodes.push(Type::Any.into());
            self.pending.push_back((id, terms));
            id
        })
    }

    fn build(&mut self, terms: &[Term<'a>]) -> Node {
        let flat = match terms {
            _ if self.fuel > 0 => Some(self.flatten(terms, usize::MAX)),
            [Term::Whole(_)] => Some(self.flatten(terms, 2)).filter(Flat::is_simple),
            _ => None,
        };
        let Some(flat) = flat else {
            self.widenings.push((
                terms[0].part(),
                "its combinations are too many to write out, so it takes any value",
            ));
            return Type::union(vec![TypeId::ANY]).into();
        };
        let excludes_some = |part: &&&Value| {
            part.at("not")
                .as_object()
                .is_some_and(|excluded| !excluded.is_empty())
        };
        self.widenings.extend(
            flat.parts
                .iter()
                .filter(excludes_some)
                .map(|part| (*part, "a type can't express `not`")),
        );
        let ty = if flat.choices.is_empty() {
            self.build_kinds(&flat)
        } else {
            self.distribute(&flat)
        };
        let source = self.source(terms, &flat);
        let description = source.and_then(|part| {
            part.find("description")
                .or(part.find("const").and(part.find("title")))
        });
        Node {
            name: source.and_then(|part| self.declared_name(part, &ty)),
            description: description
                .and_then(Value::as_str)
                .unwrap_or_default()
                .trim()
                .to_owned(),
            ty,
        }
    }

    /// `A and (B or C)` as `(A and B) or (A and C)`.
    fn distribute(&mut self, flat: &Flat<'a>) -> Type {
        let (first, others) = (flat.choices[0], &flat.choices[1..]);
        let product = flat.choices.iter().fold(1_usize, |product, choice| {
            product.saturating_mul(choice.branches().len())
        });
        let mut shared: Vec<Term> = flat.parts.iter().map(|part| Term::Own(part)).collect();
        shared.retain(|term| terms::says_something_itself(term.part()));
        shared.extend(flat.loose.iter().map(|choice| Term::Loose(*choice)));
        if product <= PRODUCT_LIMIT {
            shared.extend(others.iter().map(|choice| Term::OneOf(*choice)));
        } else if let Some(second) = others.first() {
            self.widenings.push((
                second.owner,
                "its unions have too many combinations, so only the first is kept apart",
            ));
            shared.extend(others.iter().map(|choice| Term::Loose(*choice)));
        }
        let members = first.branches().iter().map(|branch| match self.fuel {
            0 if !shared.is_empty() => TypeId::ANY,
            _ => self.request([shared.as_slice(), &[Term::Whole(branch)]].concat()),
        });
        Type::union(members.collect())
    }

    fn build_kinds(&mut self, flat: &Flat<'a>) -> Type {
        let stated = Kinds::stated(&flat.parts);
        if let Some(values) = self.constants(&flat.parts) {
            let values = values
                .into_iter()
                .filter(|value| stated.unwrap_or(Kinds::ALL).admits(value))
                .collect();
            return self.enumeration(flat.parts[0], values);
        }
        let implied = Kinds::implied(&flat.parts);
        let kinds = match stated {
            Some(kinds) => kinds,
            None if implied == Kinds::NONE => return Type::union(vec![TypeId::ANY]),
            None if self.infers_types => implied,
            None => Kinds::ALL,
        };
        let mut shapes = Vec::new();
        shapes.extend(kinds.has(Kinds::OBJECT).then(|| self.object(flat)));
        shapes.extend(kinds.has(Kinds::ARRAY).then(|| self.array(&flat.parts)));
        let scalars = kinds.scalars();
        if scalars.is_empty() && shapes.len() == 1 {
            return shapes.remove(0);
        }
        Type::union(
            shapes
                .into_iter()
                .map(|shape| self.add(shape))
                .chain(scalars)
                .collect(),
        )
    }

    /// The values that every `enum` and `const` allows, if there is any such keyword.
    fn constants(&mut self, parts: &[&'a Value]) -> Option<Vec<Value>> {
        let lists = parts.iter().flat_map(|part| {
            let listed = part
                .find("enum")
                .and_then(Value::as_array)
                .map(Vec::as_slice);
            listed
                .into_iter()
                .chain(part.find("const").map(std::slice::from_ref))
        });
        let lists: Vec<&[Value]> = lists.collect();
        self.burn(lists.iter().map(|list| list.len()).sum());
        let mut values = super::distinct(lists.first()?.iter().map(kinds::canonical));
        for list in &lists[1..] {
            let allowed: HashSet<Value> = list.iter().map(kinds::canonical).collect();
            values.retain(|value| allowed.contains(value));
        }
        Some(values)
    }

    fn enumeration(&mut self, part: &'a Value, values: Vec<Value>) -> Type {
        let has_both_booleans = values.contains(&true.into()) && values.contains(&false.into());
        let mut variants = Vec::new();
        let mut others = Vec::new();
        for value in values {
            match value {
                Value::Null => others.push(TypeId::NULL),
                Value::Bool(_) if has_both_booleans => others.push(TypeId::BOOLEAN),
                Value::Array(_) | Value::Object(_) => {
                    self.widenings.push((
                        part,
                        "a constant that is a list or an object is typed as any list or object",
                    ));
                    others.push(self.add(if value.is_array() {
                        Type::List(TypeId::ANY)
                    } else {
                        Type::Map(TypeId::ANY)
                    }));
                }
                value => variants.push(Variant {
                    value,
                    description: String::new(),
                }),
            }
        }
        if !variants.is_empty() {
            if others.is_empty() {
                return Type::Enum(variants);
            }
            others.insert(0, self.add(Type::Enum(variants)));
        }
        Type::union(others)
    }

    /// The schema whose name and description are the type's.
    fn source(&self, terms: &[Term<'a>], flat: &Flat<'a>) -> Option<&'a Value> {
        let mut whole = terms
            .iter()
            .filter(|term| matches!(term, Term::Whole(_)))
            .map(Term::part);
        let asked = whole.next().filter(|_| whole.next().is_none());
        let mut shaping = flat
            .parts
            .iter()
            .copied()
            .filter(|part| has_structure(part, &["type", "$ref", "allOf"]));
        let sole = shaping.next().filter(|_| shaping.next().is_none());
        let is_named = |part: &&Value| {
            self.origins.contains_key(&address(part)) || part.find("title").is_some()
        };
        asked.filter(is_named).or(sole.filter(is_named)).or(asked)
    }

    fn declared_name(&self, part: &Value, ty: &Type) -> Option<String> {
        let origin = self.origins.get(&address(part));
        let defined = origin
            .and_then(|origin| origin.name.as_deref())
            .filter(|name| !is_serial(name));
        // Generators title every field after its own name, which says something only of an object.
        let is_titled_type =
            defined.is_some() || matches!(ty, Type::Object(_)) || part.find("properties").is_some();
        let title = part.find("title").and_then(Value::as_str).filter(|title| {
            is_titled_type
                && title.len() <= 48
                && title.split_whitespace().count() <= 5
                && title.contains(char::is_alphabetic)
        });
        // A name such as `app__models__User` or `io.example.User` ends with the one that people use.
        let short = |name: &str| {
            name.rsplit("__")
                .next()
                .unwrap_or(name)
                .rsplit(['.', ':'])
                .next()
                .map(str::to_owned)
        };
        let defined = defined.map(|name| {
            short(name)
                .filter(|name| name.starts_with(char::is_uppercase))
                .unwrap_or(name.to_owned())
        });
        defined.or(title.map(str::to_owned))
    }
}

/// Whether a generator made the name up, as zod does `__schema0`.
fn is_serial(name: &str) -> bool {
    let stem = name.trim_matches(|c: char| !c.is_alphabetic());
    stem.is_empty()
        || (stem != name && ["schema", "def", "ref"].contains(&stem.to_ascii_lowercase().as_str()))
}

/// Most schemas are a string, a number or a boolean, with nothing more to their type.
fn plain_scalar(part: &Value) -> Option<TypeId> {
    let id = match part.find("type")?.as_str()? {
        "string" => TypeId::STRING,
        "integer" => TypeId::INTEGER,
        "number" => TypeId::NUMBER,
        "boolean" => TypeId::BOOLEAN,
        "null" => TypeId::NULL,
        _ => return None,
    };
    (!has_structure(part, &["type"])).then_some(id)
}
