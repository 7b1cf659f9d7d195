//! Compares two shapes of objects, or two of arrays.

use std::collections::BTreeSet;

use serde_json::Value;

use super::gap::{Doubt, Findings, Gap, Loss, Pair};
use super::members::Member;
use super::scalars::compare_sizes;
use super::search::{Bounded, Search};
use super::shape::{Kind, Shape};
use super::values::{Fit, contains};
use crate::drift::place::Step;

const UNKNOWN_KEYS: Doubt = Some("it depends on which keys the patterns match");

impl<'a> Search<'a> {
    pub fn compare_objects(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let (required, wanted) = (from.required(), to.required());
        self.spend(required.len() + wanted.len())?;
        for name in wanted.difference(&required) {
            found.gaps.push(Gap {
                path: vec![Step::Field(name)],
                loss: Loss::Required,
                doubt: None,
            });
        }
        self.compare_keys(from, to, found)?;

        let least = from.min_size().max(required.len() as u64);
        let mut most = from.max_size();
        if to.max_size().is_some() || to.stated("propertyNames").next().is_some() {
            let all_keys = self.all_keys(from)?;
            let count = all_keys.as_ref().map(|keys| keys.len() as u64);
            most = most.into_iter().chain(count).min();
            if !self.has_wanted_names(from, to, all_keys)? {
                let rule = "a `propertyNames` that refuses other keys";
                found.add(Loss::Rule(rule.to_owned()), None);
            }
        }
        compare_sizes(from, to, (least, most), None, found);
        Ok(())
    }

    fn compare_keys(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let [own, other] = [from, to].map(|shape| shape.keys_of("patternProperties"));
        let are_unrelated = !own.is_subset(&other) && !other.is_subset(&own);
        let patterns = &own | &other;
        let names = &from.names() | &to.names();
        for name in names.into_iter().map(Some).chain([None]) {
            let keys = self.keys(name, &patterns)?;
            for key in &keys {
                let Member::Key { matched, .. } = key else {
                    continue;
                };
                let (step, is_guess) = match (name, &matched[..]) {
                    (Some(name), _) => (Step::Field(name), keys.len() > 1),
                    (None, []) => (Step::OtherKeys, false),
                    (None, [pattern]) => (Step::Matching(pattern), are_unrelated),
                    (None, _) => (Step::OtherKeys, true),
                };
                let mut pair = self.pair(from, to, key, step)?;
                pair.doubt = pair.doubt.or(UNKNOWN_KEYS.filter(|_| is_guess));
                found.inside.push(pair);
            }
        }
        Ok(())
    }

    /// Every key that an object can have, if they are all named.
    fn all_keys(&mut self, shape: &Shape<'a>) -> Bounded<Option<BTreeSet<&'a str>>> {
        if !self.forbids_key(shape, None)? {
            return Ok(None);
        }
        let mut keys = BTreeSet::new();
        for name in shape.names() {
            if !self.forbids_key(shape, Some(name))? {
                keys.insert(name);
            }
        }
        Ok(Some(keys))
    }

    fn has_wanted_names(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        all_keys: Option<BTreeSet<&str>>,
    ) -> Bounded<bool> {
        let wanted: Vec<&Value> = to.stated("propertyNames").collect();
        let own: Vec<&Value> = from.stated("propertyNames").collect();
        if self.includes_kind(Kind::String, &own, &wanted)? {
            return Ok(true);
        }
        let Some(all_keys) = all_keys else {
            return Ok(false);
        };
        for key in all_keys {
            if self.fit(&key.into(), &wanted)? != Fit::Yes {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn compare_arrays(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        found: &mut Findings<'a>,
    ) -> Bounded<()> {
        let positions = from.positions().max(to.positions());
        let mut most = from.max_size();
        for index in 0..=positions {
            let is_beyond = |max: Option<u64>| max.is_some_and(|max| index as u64 >= max);
            if is_beyond(most) || self.forbids_item(from, index)? {
                most = most.into_iter().chain([index as u64]).min();
                break;
            }
            // Beyond `maxItems`, that is the loss to name.
            if !is_beyond(to.max_size()) {
                let step = if index < positions {
                    Step::Position(index)
                } else {
                    Step::Items
                };
                let pair = self.pair(from, to, &Member::Item(index), step)?;
                found.inside.push(pair);
            }
        }
        compare_sizes(from, to, (from.min_size(), most), None, found);
        if to.is_unique() && !from.is_unique() && most.is_none_or(|most| most > 1) {
            found.add(Loss::Rule("`uniqueItems`".to_owned()), None);
        }
        for wanted in to.parts.iter().filter_map(|part| contains(part)) {
            if !self.has_wanted_items(from, wanted)? {
                let rule = "a `contains` that refuses other lists".to_owned();
                found.add(Loss::Rule(rule), Some("items aren't counted"));
            }
        }
        Ok(())
    }

    fn has_wanted_items(
        &mut self,
        from: &Shape<'a>,
        (wanted, min, max): (&'a Value, u64, u64),
    ) -> Bounded<bool> {
        let mut has_enough = min == 0;
        let mut has_few_enough = from.max_size().unwrap_or(u64::MAX) <= max;
        for (own, own_min, own_max) in from.parts.iter().filter_map(|part| contains(part)) {
            has_enough = has_enough || (own_min >= min && self.includes_schema(own, wanted)?);
            has_few_enough =
                has_few_enough || (own_max <= max && self.includes_schema(wanted, own)?);
        }
        Ok(has_enough && has_few_enough)
    }

    /// The most that `from` may allow for a member, and the least that `to` does.
    fn pair(
        &mut self,
        from: &Shape<'a>,
        to: &Shape<'a>,
        member: &Member,
        step: Step<'a>,
    ) -> Bounded<Pair<'a>> {
        let (own, wanted) = (self.inside(from, member)?, self.inside(to, member)?);
        let mut pair = Pair {
            step: Some(step),
            from: own.certain,
            to: wanted.certain,
            doubt: None,
        };
        let mut is_unsure = !own.possible.is_empty();
        for (owner, schema) in wanted.possible {
            let mut is_met = false;
            for rest in &from.unevaluated {
                is_met = is_met || self.evaluate_alike(rest.owner, owner)?;
            }
            if !is_met {
                pair.to.push(schema);
                is_unsure = true;
            }
        }
        pair.doubt = is_unsure.then_some("it depends on what other keywords have evaluated");
        Ok(pair)
    }
}
