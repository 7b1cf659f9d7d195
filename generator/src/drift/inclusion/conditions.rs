//! Compares what holds for some values only: `not`, `oneOf`, `if` and dependencies.

use std::slice;

use foldhash::HashSet;
use serde_json::Value;

use super::expand::applies_in_place;
use super::gap::{Doubt, Findings, Loss};
use super::search::{Bounded, Search};
use super::shape::{Kind, Shape};
use crate::diagnostic::quoted;
use crate::json::{entries, items};

const CONDITIONAL: Doubt = Some("it applies only under a condition");

impl<'a> Search<'a> {
    pub fn compare_conditions(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        self.compare_exclusions(from, to, found)?;
        let shared = self.graph.classes(&from.parts);
        for part in &to.parts {
            if shared.contains(&self.graph.class(part)) {
                continue;
            }
            if let Some(test) = part.get("if") {
                self.compare_outcomes(from, part, test, found)?;
            }
            if to.kind == Kind::Object {
                self.compare_dependent_names(from, part, found)?;
                self.compare_dependent_schemas(from, part, found)?;
            }
        }
        Ok(())
    }

    fn compare_exclusions(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        self.spend((from.excluded.len() + to.excluded.len()) / 4)?;
        let own = from.excluded.iter().map(|it| self.graph.class(it.schema));
        let own: HashSet<usize> = own.collect();
        for exclusion in &to.excluded {
            if own.contains(&self.graph.class(exclusion.schema))
                || self.avoids(from, exclusion.schema)?
            {
                continue;
            }
            if exclusion.is_branch {
                found.add(
                    Loss::Overlap,
                    Some("they aren't told apart by a type or a tag"),
                );
            } else {
                let rule = "a `not` that refuses other values".to_owned();
                found.add(Loss::Rule(rule), Some("it may refuse nothing that is sent"));
            }
        }
        Ok(())
    }

    /// Whether it is sure that no value of the shape fits the schema.
    fn avoids(&mut self, shape: &Shape<'a>, schema: &'a Value) -> Bounded<bool> {
        // With its exclusions, comparing the overlap could lead back to this question.
        let mut wider = shape.clone();
        wider.excluded.clear();
        let overlap = self.narrowed(vec![wider], schema)?;
        if self.inhabited(&overlap)?.is_empty() {
            return Ok(true);
        }
        let mut excluded = Vec::new();
        for exclusion in &shape.excluded {
            excluded.extend(self.narrowed(vec![Shape::any(shape.kind)], exclusion.schema)?);
        }
        self.includes(&overlap, &excluded)
    }

    /// Compares the values that pass a test with its `then`, and the others with its `else`.
    fn compare_outcomes(
        &mut self,
        from: &Shape<'a>,
        owner: &'a Value,
        test: &'a Value,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let any = vec![Shape::any(from.kind)];
        let mut passing = self.narrowed(vec![from.clone()], test)?;
        let mut failing = from.clone();
        let tested = self.narrowed(any.clone(), test)?;
        let may_fail = owner.get("else").is_some()
            && self.exclude(&mut failing, test, false)
            && !self.includes(slice::from_ref(from), &tested)?;
        let mut failing = Vec::from_iter(may_fail.then_some(failing));

        for part in &from.parts {
            let Some(own_test) = part.get("if") else {
                continue;
            };
            if let Some(then) = part.get("then")
                && self.includes_kind(from.kind, &[test], &[own_test])?
            {
                passing = self.narrowed(passing, then)?;
            }
            if let Some(otherwise) = part.get("else")
                && self.includes_kind(from.kind, &[own_test], &[test])?
            {
                failing = self.narrowed(failing, otherwise)?;
            }
        }
        for (shapes, keyword) in [(passing, "then"), (failing, "else")] {
            if let Some(outcome) = owner.get(keyword) {
                self.compare_under_condition(&shapes, outcome, found)?;
            }
        }
        Ok(())
    }

    fn compare_dependent_names(
        &mut self,
        from: &Shape<'a>,
        owner: &'a Value,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        for (trigger, wanted) in entries(&owner["dependentRequired"]) {
            if self.forbids_key(from, Some(trigger))? {
                continue;
            }
            let rules = from.stated("dependentRequired");
            let demanded = rules.flat_map(|rules| items(&rules[trigger]));
            let mut present = from.required();
            present.extend(demanded.filter_map(Value::as_str).chain([trigger]));
            self.spend(present.len() + items(wanted).len())?;
            for name in items(wanted).iter().filter_map(Value::as_str) {
                if !present.contains(name) {
                    let rule = format!("a rule that {} needs {}", quoted(trigger), quoted(name));
                    found.add(Loss::Rule(rule), None);
                }
            }
        }
        Ok(())
    }

    fn compare_dependent_schemas(
        &mut self,
        from: &Shape<'a>,
        owner: &'a Value,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        for (trigger, wanted) in entries(&owner["dependentSchemas"]) {
            if self.forbids_key(from, Some(trigger))? {
                continue;
            }
            let mut triggered = vec![from.clone()];
            for own in from
                .stated("dependentSchemas")
                .filter_map(|all| all.get(trigger))
            {
                triggered = self.narrowed(triggered, own)?;
            }
            self.compare_under_condition(&triggered, wanted, found)?;
        }
        Ok(())
    }

    fn compare_under_condition(
        &mut self,
        from: &[Shape<'a>],
        wanted: &'a Value,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let to = self.shapes(&[wanted])?;
        let inner = self.deeper(|this| this.compare(from, &to))?;
        found.merge(inner, CONDITIONAL);
        Ok(())
    }

    /// Whether two schemas allow the same values and evaluate the same members of each: they are
    /// laid out alike, and differ only in how they spell what is inside a value.
    pub fn evaluate_alike(&mut self, one: &'a Value, other: &'a Value) -> Bounded<bool> {
        let (one, other) = (self.graph.resolved(one), self.graph.resolved(other));
        if self.graph.class(one) == self.graph.class(other) {
            return Ok(true);
        }
        let (links, mut unmatched) = (self.graph.links(one), self.graph.links(other));
        self.spend(1 + links.len() * (1 + unmatched.len() / 16))?;
        if links.len() != unmatched.len() || self.graph.label(one) != self.graph.label(other) {
            return Ok(false);
        }
        'links: for (link, inner) in links {
            for (index, (other_link, other_inner)) in unmatched.iter().enumerate() {
                let is_match = if link != *other_link {
                    false
                } else if applies_in_place(link.0) || link.0 == "not" {
                    self.deeper(|this| this.evaluate_alike(inner, other_inner))?
                } else {
                    self.includes_schema(inner, other_inner)?
                        && self.includes_schema(other_inner, inner)?
                };
                if is_match {
                    unmatched.swap_remove(index);
                    continue 'links;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}
