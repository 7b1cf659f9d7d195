//! The shape of one result, from a bounded look at it.

use protoagent_generator::internal::Definition;
use serde_json::{Map, Value};

use super::keys::Judge;
use super::shape::{Kind, MAX_DEPTH, MAX_FIELDS, Shape};

/// How many values of one result are looked at, and how many of one list or map.
const MAX_VISITS: usize = 5000;
const MAX_SAMPLES: usize = 32;

pub(super) fn shape_of(value: &Value, tool: &Definition) -> Shape {
    Sight {
        judge: Judge::new(tool),
        visits_left: MAX_VISITS,
    }
    .value(value, MAX_DEPTH)
}

struct Sight<'a> {
    judge: Judge<'a>,
    visits_left: usize,
}

impl Sight<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Shape {
        let Some(visits_left) = self.visits_left.checked_sub(1) else {
            return Shape::default();
        };
        self.visits_left = visits_left;
        match value {
            Value::Null => Shape::of_kind(Kind::Null),
            Value::Bool(_) => Shape::of_kind(Kind::Boolean),
            Value::Number(number) => Shape::of_kind(if number.is_f64() {
                Kind::Number
            } else {
                Kind::Integer
            }),
            Value::String(_) => Shape::of_kind(Kind::String),
            Value::Array(items) if depth > 0 && !items.is_empty() => {
                let spread = items.iter().step_by(items.len().div_ceil(MAX_SAMPLES));
                Shape {
                    items: Some(self.sample(spread, depth - 1)),
                    ..Shape::of_kind(Kind::Array)
                }
            }
            Value::Array(_) => Shape::of_kind(Kind::Array),
            Value::Object(object) if depth > 0 && !object.is_empty() => {
                self.object(object, depth - 1)
            }
            Value::Object(_) => Shape::of_kind(Kind::Object),
        }
    }

    fn object(&mut self, object: &Map<String, Value>, depth: usize) -> Shape {
        let mut shape = Shape::of_kind(Kind::Object);
        let fields = if object.len() > MAX_FIELDS {
            Vec::new()
        } else {
            self.judge.fields(object)
        };
        if fields.is_empty() {
            shape.others = Some(self.sample(object.values(), depth));
        } else if fields.len() < object.len() {
            shape.others = Some(Box::default());
        }
        for (name, value) in fields {
            shape
                .properties
                .insert(name.clone(), self.value(value, depth));
            shape.required.insert(name.clone());
        }
        shape
    }

    fn sample<'v>(&mut self, values: impl Iterator<Item = &'v Value>, depth: usize) -> Box<Shape> {
        let mut shape = Box::<Shape>::default();
        // Half is kept back for whatever follows a long list.
        let reserve = self.visits_left / 2;
        for value in values.take(MAX_SAMPLES) {
            shape.merge(self.value(value, depth));
            if self.visits_left <= reserve {
                break;
            }
        }
        shape
    }
}
