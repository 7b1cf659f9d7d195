//! Proves that one schema takes all that another does, at any depth.
//!
//! A claim about what is inside a value is assumed while it is being proved. That ends cycles, and
//! it is sound, since each use of the assumption is about a smaller value.

use std::collections::VecDeque;

use serde_json::Value;

use super::gap::{Findings, Pair};
use super::search::{Bounded, Claim, Search};
use super::shape::{Kind, Shape};

impl<'a> Search<'a> {
    /// Whether it is sure that every value of `from` fits `to`.
    pub fn includes(&mut self, from: &[Shape<'a>], to: &[Shape<'a>]) -> Bounded<bool> {
        self.attempt(|this| this.compare(from, to))
    }

    /// The same for the values of one kind that fit some schemas.
    pub fn includes_kind(
        &mut self,
        kind: Kind,
        from: &[&'a Value],
        to: &[&'a Value],
    ) -> Bounded<bool> {
        if self.graph.classes(to).is_subset(&self.graph.classes(from)) {
            return Ok(true);
        }
        let mut own = vec![Shape::any(kind)];
        for schema in from {
            own = self.narrowed(own, schema)?;
        }
        let wanted = self.shapes(to)?;
        self.includes(&own, &wanted)
    }

    /// The same for two schemas of something inside the value that is being compared.
    pub fn includes_schema(&mut self, from: &'a Value, to: &'a Value) -> Bounded<bool> {
        let mut found = Findings::default();
        found.inside.push(Pair {
            step: None,
            from: vec![from],
            to: vec![to],
            doubt: None,
        });
        self.attempt(|_| Ok(found))
    }

    pub fn compare_pair(&mut self, pair: &Pair<'a>) -> Bounded<Findings<'a>> {
        let (from, to) = (self.shapes(&pair.from)?, self.shapes(&pair.to)?);
        self.compare(&from, &to)
    }

    fn attempt(&mut self, start: impl FnOnce(&mut Self) -> Bounded<Findings<'a>>) -> Bounded<bool> {
        let assumed_before = self.assumed_order.len();
        let proof = self.deeper(|this| {
            let found = start(this)?;
            Ok(found.gaps.is_empty() && this.prove_all(found.inside))
        });
        if matches!(proof, Ok(true)) {
            return Ok(true);
        }
        for claim in self.assumed_order.drain(assumed_before..) {
            self.assumed.remove(&claim);
        }
        // A proof that is only too deep has failed, and its caller may find another.
        self.spend(1)?;
        Ok(false)
    }

    fn prove_all(&mut self, pairs: Vec<Pair<'a>>) -> bool {
        // Each claim that was taken up, with the index of the one that needs it.
        let mut claims: Vec<(Claim, Option<usize>)> = Vec::new();
        let mut pending: VecDeque<_> = pairs.into_iter().map(|pair| (pair, None)).collect();
        while let Some((pair, needed_by)) = pending.pop_front() {
            let claim = self.claim(&pair);
            if self.is_granted(&claim) {
                continue;
            }
            let index = claims.len();
            claims.push((claim.clone(), needed_by));
            let Some(inside) = self.assume(claim, &pair) else {
                let mut failed = Some(index);
                while let Some((claim, needed_by)) = failed.map(|index| &claims[index]) {
                    self.unproved.insert(claim.clone());
                    failed = *needed_by;
                }
                return false;
            };
            pending.extend(inside.into_iter().map(|pair| (pair, Some(index))));
        }
        true
    }

    /// What is left to prove of a claim, unless it fails at once.
    fn assume(&mut self, claim: Claim, pair: &Pair<'a>) -> Option<Vec<Pair<'a>>> {
        if self.unproved.contains(&claim) {
            return None;
        }
        self.assumed.insert(claim.clone());
        self.assumed_order.push(claim);
        let found = self.compare_pair(pair).ok()?;
        found.gaps.is_empty().then_some(found.inside)
    }
}
