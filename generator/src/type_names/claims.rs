//! Gives each name in the lock to one type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::graph::NamedGraph;
use super::places::Visit;
use super::shape::Shapes;
use crate::lists::counts;
use crate::lock::PlaceNames;

/// How a place has a name, from the weakest hold to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// It was the name of what stood there before.
    Former,
    Alias,
    Shared,
    Shown,
}

/// A name that the lock has at a place.
#[derive(Clone, Copy)]
pub struct Claim<'v> {
    pub name: &'v str,
    pub hold: Hold,
    pub visit: &'v Visit<'v>,
}

/// A name that the lock gives to places with different types.
#[derive(Clone, Debug)]
pub struct Contest {
    pub name: String,
    /// The tool's index and the place that keep it.
    pub winner: (usize, String),
    pub loser: (usize, String),
    /// Whether their types have parted. If not, it seems that a person gave the name twice.
    pub were_one: bool,
}

/// The claims that stand, in the order of the visits, and a contest for each type that lost a name.
pub fn settle<'v>(graph: &NamedGraph, visits: &'v [Visit<'v>]) -> (Vec<Claim<'v>>, Vec<Contest>) {
    let mut claims: Vec<Claim> = visits.iter().flat_map(claims_at).collect();
    let mut by_name: BTreeMap<&str, Vec<Claim>> = BTreeMap::new();
    for claim in &claims {
        by_name.entry(claim.name).or_default().push(*claim);
    }
    by_name.retain(|_, rivals| rivals.iter().any(|one| one.visit.ty != rivals[0].visit.ty));

    let mut owners = HashMap::default();
    let mut contests = Vec::new();
    for (name, rivals) in by_name {
        let ranked = strongest_of_each_type(&rivals, graph.shapes());
        let winner = ranked[0].visit;
        owners.insert(name, winner.ty);
        for loser in ranked[1..].iter().filter(|one| one.hold != Hold::Former) {
            let shape = recorded_shape(winner);
            let had_one_shape = shape.is_some() && shape == recorded_shape(loser.visit);
            contests.push(Contest {
                name: name.to_owned(),
                winner: (winner.tool, winner.place.clone()),
                loser: (loser.visit.tool, loser.visit.place.clone()),
                were_one: had_one_shape || ranked[0].hold != Hold::Shown,
            });
        }
    }
    claims.retain(|claim| {
        owners
            .get(claim.name)
            .is_none_or(|ty| *ty == claim.visit.ty)
    });
    (claims, contests)
}

fn claims_at<'v>(visit: &'v Visit<'v>) -> Vec<Claim<'v>> {
    let mut held = Vec::new();
    if let Some(names) = visit.names {
        held.extend(names.name.as_deref().map(|name| (name, Hold::Shown)));
        held.extend(names.shared.as_deref().map(|name| (name, Hold::Shared)));
        held.extend(names.aliases.iter().map(|name| (&**name, Hold::Alias)));
    }
    let former = visit
        .former_names
        .into_iter()
        .flat_map(PlaceNames::all_names);
    held.extend(former.map(|name| (name, Hold::Former)));
    let claim = |(name, hold)| Claim { name, hold, visit };
    held.into_iter().map(claim).collect()
}

fn recorded_shape<'v>(visit: &Visit<'v>) -> Option<&'v str> {
    visit.names?.shape.as_deref()
}

/// One claim for each type, the winner's first: it has the strongest hold, then hasn't changed,
/// then has the most places.
fn strongest_of_each_type<'v>(rivals: &[Claim<'v>], shapes: &Shapes) -> Vec<Claim<'v>> {
    let mut counts = counts(rivals.iter().map(|claim| claim.visit.ty));
    let mut ranked = rivals.to_vec();
    ranked.sort_by_cached_key(|Claim { hold, visit, .. }| {
        let is_unchanged = recorded_shape(visit) == Some(&shapes.of(visit.ty));
        Reverse((*hold, is_unchanged, counts[&visit.ty]))
    });
    ranked.retain(|claim| counts.remove(&claim.visit.ty).is_some());
    ranked
}
