//! Finds the values that one schema allows and another may refuse.
//!
//! If it finds none, there are none. The reverse can't hold for every schema, so a gap may come
//! with a doubt. Throughout, `from` may be taken as wider than it is, and `to` as narrower.

mod conditions;
mod containers;
mod expand;
mod gap;
mod members;
mod patterns;
mod proof;
mod scalars;
mod search;
mod shape;
mod unions;
mod values;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use serde_json::Value;

pub use self::gap::{Doubt, Gap, Loss};
use self::gap::{Findings, Pair};
use self::members::Member;
use self::search::{Bounded, Claim, Search};
use self::shape::{Kind, Shape};
use super::graph::Graph;
use super::place::{PLACE_LIMIT, Path, Trail};
use crate::schema::address;

/// The values that a caller sends or gets.
pub struct Values<'a> {
    /// All of these hold.
    pub schemas: Vec<&'a Value>,
    /// Whether they are a tool's arguments, which are always an object.
    pub are_arguments: bool,
    /// The only arguments that the host lets through.
    pub declared: Option<&'a BTreeSet<String>>,
}

/// What `from` allows and `to` may refuse, outermost first.
pub fn gaps<'a>(graph: &'a Graph<'a>, from: &Values<'a>, to: &Values<'a>) -> Vec<Gap<'a>> {
    let mut search = Search::new(graph, fuel_for(graph));
    let mut walk = Walk::default();
    let at_root = search.compare_roots(from, to);
    walk.take(at_root, None, None);
    while let Some((pair, outer)) = walk.pending.pop_front() {
        if let Some(place) = walk.enter(&mut search, &pair, outer) {
            let found = search.compare_pair(&pair);
            let has_failed = found.is_err();
            walk.take(found, Some(place), pair.doubt);
            if has_failed && !search.has_fuel() {
                break;
            }
        }
    }
    walk.gaps
}

/// The schemas of one field, if the schema is of one kind of object.
pub fn field<'a>(graph: &'a Graph<'a>, schema: &'a Value, name: &str) -> Option<Vec<&'a Value>> {
    let mut search = Search::new(graph, fuel_for(graph));
    let shapes = search
        .narrowed(vec![Shape::any(Kind::Object)], schema)
        .ok()?;
    let [shape] = &shapes[..] else { return None };
    let key = Member::Key {
        name: Some(name),
        matched: Vec::new(),
    };
    Some(search.inside(shape, &key).ok()?.certain)
}

fn fuel_for(graph: &Graph) -> usize {
    500_000 + 64 * graph.size()
}

impl<'a> Search<'a> {
    fn compare_roots(&mut self, from: &Values<'a>, to: &Values<'a>) -> Bounded<Findings<'a>> {
        let is_same = self.graph.classes(&from.schemas) == self.graph.classes(&to.schemas);
        if is_same && from.declared == to.declared {
            return Ok(Findings::default());
        }
        let (from, to) = (self.root_shapes(from)?, self.root_shapes(to)?);
        self.compare(&from, &to)
    }

    /// Where a value's fields are listed, however it refers to them. Or else where it is itself.
    fn written_at(&mut self, schemas: &[&'a Value]) -> Vec<usize> {
        let shapes = self.shapes(schemas).unwrap_or_default();
        let objects = shapes.iter().filter(|shape| shape.kind == Kind::Object);
        let mut places: Vec<&Value> = objects.flat_map(|it| it.stated("properties")).collect();
        _ = self.spend(shapes.len() + places.len());
        if places.is_empty() {
            places.extend(schemas);
        }
        places.into_iter().map(address).collect()
    }

    fn root_shapes(&mut self, values: &Values<'a>) -> Bounded<Vec<Shape<'a>>> {
        let mut shapes = self.shapes(&values.schemas)?.to_vec();
        if values.are_arguments {
            shapes.retain(|shape| shape.kind == Kind::Object);
            for shape in &mut shapes {
                shape.declared = values.declared;
            }
        }
        Ok(shapes)
    }
}

/// Goes through the places in a value, breadth first, so that a gap has its shortest paths.
#[derive(Default)]
struct Walk<'a> {
    trail: Trail<'a, Claim>,
    /// Each with the place around it.
    pending: VecDeque<(Pair<'a>, Option<usize>)>,
    /// By what is compared, and where each side of it is written.
    visits: HashMap<(Claim, [Vec<usize>; 2]), usize>,
    gaps: Vec<Gap<'a>>,
}

impl<'a> Walk<'a> {
    /// The place of a pair, unless it has nothing new to tell.
    fn enter(
        &mut self,
        search: &mut Search<'a>,
        pair: &Pair<'a>,
        outer: Option<usize>,
    ) -> Option<usize> {
        let claim = search.claim(pair);
        if search.is_granted(&claim) {
            return None;
        }
        // If this was the last of the fuel, the comparison says so.
        _ = search.spend(self.trail.depth(outer) / 8);
        if self.trail.has_passed(outer, &claim) {
            return None;
        }
        let written_at = [&pair.from, &pair.to].map(|schemas| search.written_at(schemas));
        let visits = self.visits.entry((claim.clone(), written_at)).or_default();
        *visits += 1;
        (*visits <= PLACE_LIMIT).then(|| self.trail.add(outer, pair.step, claim))
    }

    fn take(&mut self, found: Bounded<Findings<'a>>, place: Option<usize>, doubt: Doubt) {
        let mut all = Findings::default();
        match found {
            Ok(found) => all.merge(found, doubt),
            Err(_) => all.add(Loss::TooComplex, Some("it takes too much work")),
        }
        for mut gap in all.gaps {
            let outer: Path = self.trail.path(place);
            gap.path = [outer, gap.path].concat();
            self.gaps.push(gap);
        }
        let inside = all.inside.into_iter();
        self.pending.extend(inside.map(|pair| (pair, place)));
    }
}
