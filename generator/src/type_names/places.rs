//! The place of each type in a tool's schemas, and what the lock has for it.
//!
//! A place is a path such as `arguments/labels/*`. It follows the values and not the schema, so
//! moving a part to `$defs` or letting it be null doesn't change it.
//!
//! An API's components are the exception, since most operations lead to many of them. Each has one
//! place, such as `components/Order`, in a table of the API's, which counts as a tool after the last.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use super::graph::{Holder, Link, NamedGraph, Site};
use super::member_steps::{KnownStep, MemberFinder};
use crate::lock::{ARGUMENTS, COMPONENTS, PlaceNames, RESULT, ToolNames};
use crate::model::{Type, TypeId};
use crate::pointer::with_step;

/// The last step of a union's own place. Its members' steps stand beside it.
const UNION: &str = "(any)";
/// At how many places in one tool the inside of a type is listed, unless its author named it.
/// Without a bound, shared types would double the places at each level.
const REPEAT_LIMIT: usize = 8;
/// The most bytes in a place. Without a bound, a chain of types would be quadratic.
const LENGTH_LIMIT: usize = 2000;

/// A type at a place.
pub struct Visit<'a> {
    pub tool: usize,
    pub place: String,
    /// Without its null.
    pub ty: TypeId,
    pub site: Site<'a>,
    /// The index of the visit that holds it, which is earlier. `None` if the tool does.
    pub parent: Option<usize>,
    pub link: Link<'a>,
    pub names: Option<&'a PlaceNames>,
    /// The names of what stood here before it became a union, or stopped being one.
    pub former_names: Option<&'a PlaceNames>,
    /// For a union, the variant of each member that it has ever had.
    pub variants: Vec<&'a str>,
    /// Whether it is a use of a component, whose names are at the component's own place.
    pub is_reference: bool,
}

/// The places of each tool that has names in the lock.
pub fn locked_visits<'a>(graph: &NamedGraph<'a>, locked: &'a [ToolNames]) -> Vec<Visit<'a>> {
    let mut all = Vec::new();
    // Components go first, so that their own places say how their members are named.
    let tool_count = graph.tools.len().min(locked.len());
    for tool in (tool_count..locked.len()).chain(0..tool_count) {
        let names = &locked[tool];
        if names.is_empty() {
            continue;
        }
        let start = all.len();
        for mut visit in walk(graph, tool, names, &|id| graph.is_component(id)) {
            visit.parent = visit.parent.map(|index| start + index);
            all.push(visit);
        }
    }
    all
}

/// The places of one tool, or of those of an API's components that are wanted, nearest first.
pub fn walk<'a>(
    graph: &NamedGraph<'a>,
    tool: usize,
    locked: &'a ToolNames,
    is_wanted: &dyn Fn(TypeId) -> bool,
) -> Vec<Visit<'a>> {
    let mut walker = Walker {
        graph,
        tool,
        locked,
        known_steps: known_steps(locked),
        repeats: HashMap::default(),
        pending: VecDeque::new(),
        visits: Vec::new(),
    };
    let site = Holder::Result(tool).inside();
    if let Some(api) = tool.checked_sub(graph.tools.len()) {
        for (key, &ty) in &graph.model.apis[api].components {
            if is_wanted(ty) {
                let place = place_after(COMPONENTS, Link::Field(key));
                walker.queue(place, ty, site, None, Link::Component);
            }
        }
    } else {
        for (link, ty) in graph.argument_links(tool) {
            let site = link.site_in(Holder::Arguments(tool));
            walker.queue(place_after(ARGUMENTS, link), ty, site, None, link);
        }
        if let Some(ty) = graph.tools[tool].result {
            walker.queue(RESULT.to_owned(), ty, site, None, Link::Result);
        }
    }
    while let Some(visit) = walker.pending.pop_front() {
        match &graph.model[visit.ty] {
            Type::Union(union) => walker.enter_union(visit, &union.members),
            _ => walker.enter(visit),
        }
    }
    walker.visits
}

/// The steps that follow each place in the lock.
fn known_steps(locked: &ToolNames) -> HashMap<&str, BTreeSet<&str>> {
    let mut steps: HashMap<&str, BTreeSet<&str>> = HashMap::default();
    for place in locked.keys().filter(|place| place.len() <= LENGTH_LIMIT) {
        let mut rest = place.as_str();
        while let Some((before, step)) = rest.rsplit_once('/') {
            steps.entry(before).or_default().insert(step);
            rest = before;
        }
    }
    steps
}

fn place_after(place: &str, link: Link) -> String {
    match link {
        // A mark keeps such a key apart from our own steps.
        Link::Field(key) if key == "*" || key.starts_with('(') => {
            format!("{place}/~{}", &with_step("", key)[1..])
        }
        Link::Field(key) => with_step(place, key),
        Link::Position(index) => format!("{place}/{index}"),
        Link::Rest | Link::Member | Link::Result | Link::Component => format!("{place}/*"),
    }
}

fn member_place(place: &str, step: &str) -> String {
    match step {
        "" => place.to_owned(),
        step => format!("{place}/{step}"),
    }
}

struct Walker<'g, 'a> {
    graph: &'g NamedGraph<'a>,
    tool: usize,
    locked: &'a ToolNames,
    known_steps: HashMap<&'a str, BTreeSet<&'a str>>,
    repeats: HashMap<TypeId, usize>,
    /// Visits whose places may still get a last step.
    pending: VecDeque<Visit<'a>>,
    visits: Vec<Visit<'a>>,
}

impl<'a> Walker<'_, 'a> {
    fn queue(
        &mut self,
        place: String,
        ty: TypeId,
        site: Site<'a>,
        parent: Option<usize>,
        link: Link<'a>,
    ) {
        let ty = self.graph.core(ty);
        if place.len() <= LENGTH_LIMIT {
            self.pending.push_back(Visit {
                tool: self.tool,
                place,
                ty,
                site,
                parent,
                link,
                names: None,
                former_names: None,
                variants: Vec::new(),
                is_reference: self.graph.is_component(ty) && !matches!(link, Link::Component),
            });
        }
    }

    fn enter(&mut self, mut visit: Visit<'a>) {
        if !matches!(visit.link, Link::Member) {
            visit.former_names = self.locked.get(&member_place(&visit.place, UNION));
            let known = self.known_members(&visit.place);
            if known.iter().any(|one| !one.step.is_empty())
                && let Some(step) = self.finder().former_step(visit.ty, &known)
            {
                visit.place = member_place(&visit.place, &step);
            }
        }
        visit.names = self.locked.get(&visit.place);
        if self.is_listed_inside(&visit, &visit.place) {
            for (link, ty) in self.graph.links(visit.ty) {
                let place = place_after(&visit.place, link);
                let site = self.site_inside(&visit, link);
                self.queue(place, ty, site, Some(self.visits.len()), link);
            }
        }
        self.visits.push(visit);
    }

    fn enter_union(&mut self, mut visit: Visit<'a>, members: &[TypeId]) {
        let position = std::mem::take(&mut visit.place);
        visit.place = member_place(&position, UNION);
        visit.names = self.locked.get(&visit.place);
        if self.is_listed_inside(&visit, &position) {
            let known = self.known_members(&position);
            let steps = self.finder().steps(members, &known);
            if !steps.iter().any(String::is_empty) {
                visit.former_names = self.locked.get(&position);
            }
            let variants = known.iter().filter_map(|one| one.names?.variant.as_deref());
            visit.variants = variants.collect();
            let site = self.site_inside(&visit, Link::Member);
            for (&member, step) in members.iter().zip(steps) {
                let place = member_place(&position, &step);
                self.queue(place, member, site, Some(self.visits.len()), Link::Member);
            }
        }
        self.visits.push(visit);
    }

    fn finder(&self) -> MemberFinder<'_> {
        MemberFinder {
            model: self.graph.model,
            shapes: self.graph.shapes(),
        }
    }

    /// The members that the lock has at a position, and the type that stood there alone.
    fn known_members(&self, position: &str) -> Vec<KnownStep<'a>> {
        let steps = self.known_steps.get(position).into_iter().flatten();
        let (mut members, inner): (Vec<&str>, Vec<&str>) =
            steps.copied().partition(|step| step.starts_with('('));
        members.retain(|step| *step != UNION);
        if !inner.is_empty() || self.locked.contains_key(position) {
            members.push("");
        }
        let known = |step| KnownStep {
            step,
            names: self.locked.get(&member_place(position, step)),
        };
        members.into_iter().map(known).collect()
    }

    /// Counts a place of a type, and says whether to go on into it.
    fn is_listed_inside(&mut self, visit: &Visit, place: &str) -> bool {
        let id = visit.ty;
        if !self.graph.is_named(id) {
            return true;
        }
        let limit = match self.graph.model.node(id).name {
            _ if visit.is_reference => 0,
            Some(_) => 1,
            None => REPEAT_LIMIT,
        };
        let repeats = self.repeats.entry(id).or_default();
        *repeats += 1;
        let mut known = self.known_steps.get(place).into_iter().flatten();
        *repeats <= limit || known.any(|step| *step != UNION)
    }

    fn site_inside(&self, visit: &Visit<'a>, link: Link<'a>) -> Site<'a> {
        if self.graph.is_named(visit.ty) {
            link.site_in(Holder::Type(visit.ty))
        } else {
            visit.site
        }
    }
}
