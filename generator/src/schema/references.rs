//! Turns every kind of reference into a plain pointer to an entry of `$defs`.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use serde_json::Value;

use super::dialect::Draft;
use super::keywords::{Holds, holds};
use super::resolve::{Index, Place, Unresolved, split_fragment, unescape};
use super::{DEFINITIONS, Fault, Origin, Schema, address};
use crate::names::Scope;

/// A definition is copied for each dynamic scope that reaches it, so their number is bounded.
const DYNAMIC_SCOPE_LIMIT: usize = 64;

/// Each dynamic anchor's name, and the outermost resource that has it.
type DynamicScope<'a> = BTreeMap<&'a str, usize>;

/// What a reference is resolved against.
#[derive(Clone, Copy)]
pub struct Context {
    resource: usize,
    /// `None` past the limit.
    scope: Option<usize>,
}

pub struct References<'a> {
    root: &'a Value,
    index: Index<'a>,
    strict: bool,
    scopes: Vec<DynamicScope<'a>>,
    /// The scope that results from entering a resource in another scope.
    entered: HashMap<(usize, usize), Option<usize>>,
    links: HashMap<(usize, Option<usize>), String>,
    keys: Scope,
    suggestions_left: usize,
    /// Targets that have a key in `$defs`, and are still to be written.
    pub pending: VecDeque<(String, Place<'a>, Context)>,
    pub origins: BTreeMap<String, Origin>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value, draft: Draft, strict: bool, has_references: bool) -> Self {
        let mut index = Index::new(root, if draft == Draft::UpTo4 { "id" } else { "$id" });
        if has_references {
            index.scan();
        }
        Self {
            root,
            index,
            strict,
            scopes: vec![DynamicScope::new()],
            entered: HashMap::default(),
            links: HashMap::default(),
            keys: Scope::default(),
            // Each one searches all the definitions.
            suggestions_left: 20,
            pending: VecDeque::new(),
            origins: BTreeMap::new(),
        }
    }

    pub fn root_context(&mut self) -> Context {
        let context = self.enter_resource(0, Some(0));
        self.links
            .insert((address(self.root), context.scope), "#".to_owned());
        context
    }

    pub fn enter(&mut self, schema: &Value, outer: Context) -> Context {
        match self.index.resource_at(schema, outer.resource) {
            resource if resource == outer.resource => outer,
            resource => self.enter_resource(resource, outer.scope),
        }
    }

    fn enter_resource(&mut self, resource: usize, outer: Option<usize>) -> Context {
        let anchors = self.index.dynamic_anchors(resource);
        let Some(outer) = outer.filter(|_| !anchors.is_empty()) else {
            return Context {
                resource,
                scope: outer,
            };
        };
        let scope = *self.entered.entry((resource, outer)).or_insert_with(|| {
            let mut scope: DynamicScope = anchors.keys().map(|name| (*name, resource)).collect();
            scope.extend(&self.scopes[outer]);
            self.scopes
                .iter()
                .position(|known| *known == scope)
                .or_else(|| {
                    (self.scopes.len() < DYNAMIC_SCOPE_LIMIT).then(|| {
                        self.scopes.push(scope);
                        self.scopes.len() - 1
                    })
                })
        });
        Context { resource, scope }
    }

    /// The reference that stands in for a subschema, if something else refers to it.
    pub fn moved(&mut self, schema: &'a Value, pointer: &str, context: Context) -> Option<String> {
        let place = || Place {
            schema,
            pointer: pointer.to_owned(),
            resource: context.resource,
        };
        self.index
            .is_target(schema)
            .then(|| self.link_to(place(), context))
    }

    /// The plain form of a reference, or a fault's message and help.
    pub fn link(
        &mut self,
        keyword: &str,
        reference: &str,
        from: Context,
    ) -> Result<String, (String, String)> {
        let mut place = match self.index.resolve(from.resource, reference) {
            Ok(place) => place,
            Err(Unresolved::Outside) => {
                let help = "no file or URL is ever loaded: copy that schema into `$defs` and refer to it there";
                return Err((
                    format!("the reference {reference:?} points outside the schema"),
                    help.to_owned(),
                ));
            }
            Err(Unresolved::Dangling) => {
                let moved = self.index.resolve_moved(reference).filter(|_| !self.strict);
                moved.ok_or_else(|| self.dangling(reference))?
            }
        };
        let anchor = split_fragment(reference).1;
        if keyword != "$ref"
            && self
                .index
                .dynamic_anchors(place.resource)
                .contains_key(anchor)
        {
            let Some(scope) = from.scope else {
                let message = format!(
                    "the schema has more than the limit of {DYNAMIC_SCOPE_LIMIT} dynamic scopes"
                );
                return Err((message, "use `$ref` here".to_owned()));
            };
            if let Some(&outermost) = self.scopes[scope].get(anchor) {
                place = self.index.dynamic_anchors(outermost)[anchor].clone();
            }
        }
        let context = self.enter_resource(place.resource, from.scope);
        Ok(self.link_to(place, context))
    }

    fn dangling(&mut self, reference: &str) -> (String, String) {
        self.suggestions_left = self.suggestions_left.saturating_sub(1);
        let help = match (self.suggestions_left > 0)
            .then(|| self.index.nearest(reference))
            .flatten()
        {
            Some(nearest) => format!("did you mean {nearest:?}?"),
            None => "add the definition, or write its schema here".to_owned(),
        };
        (
            format!("the reference {reference:?} points to nothing"),
            help,
        )
    }

    fn link_to(&mut self, place: Place<'a>, context: Context) -> String {
        let link = self
            .links
            .entry((address(place.schema), context.scope))
            .or_insert_with(|| {
                let mut steps = place.pointer.rsplit('/');
                let last = unescape(steps.next().unwrap_or_default());
                let is_definition =
                    matches!(steps.next(), Some("$defs" | "definitions" | "schemas"));
                // A key that needs no escaping in a pointer or a URI.
                let key = self.keys.numbered(
                    &last.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
                    "_",
                );
                let origin = Origin {
                    pointer: place.pointer.clone(),
                    name: is_definition.then_some(last),
                };
                self.origins.insert(key.clone(), origin);
                self.pending.push_back((key.clone(), place, context));
                format!("{DEFINITIONS}{key}")
            });
        link.clone()
    }
}

/// A fault for each ring of definitions that hold nothing but a reference to the next.
pub fn bare_cycles(schema: &Schema) -> Vec<Fault> {
    let is_bare = |part: &Value| {
        let mut keywords = part
            .as_object()
            .into_iter()
            .flat_map(|keywords| keywords.keys());
        keywords.all(|keyword| {
            matches!(
                holds(keyword),
                Holds::Reference | Holds::Annotation | Holds::Definitions
            )
        })
    };
    let starts = schema
        .definitions()
        .map(|(part, origin)| (part, origin.pointer.as_str()));
    let starts: Vec<_> = starts.chain([(&schema.value, "")]).collect();
    let pointers: HashMap<_, _> = starts
        .iter()
        .map(|(part, pointer)| (address(part), *pointer))
        .collect();
    let mut reached_by = HashMap::default();
    let mut faults = Vec::new();
    for (walk, (start, _)) in starts.iter().enumerate() {
        let mut next = Some(*start);
        while let Some(part) = next.filter(|part| is_bare(part)) {
            if let Some(earlier) = reached_by.get(&address(part)) {
                if *earlier == walk {
                    faults.push(Fault {
                        pointer: format!("{}/$ref", pointers[&address(part)]),
                        message: "this reference leads back to itself, and never to a schema"
                            .to_owned(),
                        help: "give one of the definitions in the cycle a type".to_owned(),
                    });
                }
                break;
            }
            reached_by.insert(address(part), walk);
            next = schema.target(part);
        }
    }
    faults
}
