//! Lists and tuples.

use serde_json::Value;

use super::Lowering;
use super::terms::list;
use crate::lookup::Lookup;
use crate::model::{Tuple, Type, TypeId};

impl<'a> Lowering<'a> {
    pub(super) fn array(&mut self, parts: &[&'a Value]) -> Type {
        let counts = |keyword: &'static str| {
            parts
                .iter()
                .filter_map(move |part| part.find(keyword)?.as_u64())
        };
        let most = counts("maxItems")
            .min()
            .map_or(usize::MAX, |count| count.try_into().unwrap_or(usize::MAX));
        let least = counts("minItems")
            .max()
            .map_or(0, |count| count.try_into().unwrap_or(usize::MAX));
        let length = parts
            .iter()
            .map(|part| list(part.at("prefixItems")).len())
            .max()
            .unwrap_or(0)
            .min(most);

        let mut rest: Vec<&Value> = parts.iter().filter_map(|part| part.find("items")).collect();
        // Which elements other keywords evaluate is plain only where there are none.
        if let ([only], true) = (parts, rest.is_empty())
            && ["contains", "if", "anyOf", "oneOf", "allOf", "$ref"]
                .iter()
                .all(|keyword| only.find(keyword).is_none())
        {
            rest.extend(only.find("unevaluatedItems"));
        }
        let is_closed = length == most || rest.iter().any(|part| **part == false);
        if length == 0 {
            return Type::List(if is_closed {
                TypeId::NEVER
            } else {
                self.request_all(rest)
            });
        }
        if length.saturating_mul(parts.len() - 1) > self.fuel {
            return Type::List(TypeId::ANY);
        }
        let at = |position: usize| {
            parts
                .iter()
                .filter_map(move |part| part.at("prefixItems").get(position).or(part.find("items")))
        };
        Type::Tuple(Tuple {
            items: (0..length)
                .map(|position| self.request_all(at(position)))
                .collect(),
            required: least.min(length),
            rest: (!is_closed).then(|| self.request_all(rest)),
        })
    }
}
