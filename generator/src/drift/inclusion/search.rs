//! What one comparison remembers, and how much more it may do.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::gap::Pair;
use super::patterns::Patterns;
use super::shape::Shape;
use crate::drift::graph::Graph;

/// How deep the functions that call themselves may go, together.
const DEPTH_LIMIT: usize = 96;

/// The work or the depth ran out.
pub struct TooComplex;

pub type Bounded<T> = Result<T, TooComplex>;

/// That all which fits the first classes fits the second.
pub type Claim = (BTreeSet<usize>, BTreeSet<usize>);

pub struct Search<'a> {
    pub graph: &'a Graph<'a>,
    fuel: usize,
    depth: usize,
    /// By the addresses of the schemas.
    pub shapes: HashMap<Vec<usize>, Rc<[Shape<'a>]>>,
    /// Whether no value fits these classes, looking this deep.
    pub emptiness: HashMap<(BTreeSet<usize>, usize), bool>,
    /// The claims that are proved, or that a proof under way will have to make good.
    pub assumed: HashSet<Claim>,
    /// The same in their order, so that a proof that fails can take its own back.
    pub assumed_order: Vec<Claim>,
    pub unproved: HashSet<Claim>,
    pub patterns: Patterns<'a>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph<'a>, fuel: usize) -> Self {
        Self {
            graph,
            fuel,
            depth: 0,
            shapes: HashMap::default(),
            emptiness: HashMap::default(),
            assumed: HashSet::default(),
            assumed_order: Vec::new(),
            unproved: HashSet::default(),
            patterns: Patterns::default(),
        }
    }

    pub fn spend(&mut self, cost: usize) -> Bounded<()> {
        self.fuel = self.fuel.saturating_sub(cost);
        if self.has_fuel() {
            Ok(())
        } else {
            Err(TooComplex)
        }
    }

    pub fn has_fuel(&self) -> bool {
        self.fuel > 0
    }

    /// Does work that may lead back to its caller.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Bounded<T>) -> Bounded<T> {
        self.spend(1)?;
        if self.depth == DEPTH_LIMIT {
            return Err(TooComplex);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub fn claim(&self, pair: &Pair) -> Claim {
        (self.graph.classes(&pair.from), self.graph.classes(&pair.to))
    }

    /// Whether a claim needs no more proof.
    pub fn is_granted(&self, claim: &Claim) -> bool {
        claim.1.is_subset(&claim.0) || self.assumed.contains(claim)
    }
}
