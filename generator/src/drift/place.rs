//! A place in a call's arguments or in its result.

use std::fmt::Write;

use super::literal::literal;
use crate::definition::Part;

/// At how many places a definition that is used many times is compared. All the paths to it could
/// be too many to list.
pub const PLACE_LIMIT: usize = 8;

/// How many steps are shown at each end of a long path.
const END_STEPS: usize = 12;

/// A step from a value to one inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step<'a> {
    Field(&'a str),
    /// The keys that match this pattern.
    Matching(&'a str),
    /// The keys that an object doesn't list.
    OtherKeys,
    /// A position in a tuple.
    Position(usize),
    /// The items of a list, or those after a tuple's positions.
    Items,
}

pub type Path<'a> = Vec<Step<'a>>;

/// The places that a walk has reached, each with a mark of what was compared there. A place is an
/// index, and `None` is the root.
pub struct Trail<'a, Mark>(Vec<Visit<'a, Mark>>);

struct Visit<'a, Mark> {
    outer: Option<usize>,
    step: Option<Step<'a>>,
    depth: usize,
    mark: Mark,
}

impl<Mark> Default for Trail<'_, Mark> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a, Mark: PartialEq> Trail<'a, Mark> {
    pub fn add(&mut self, outer: Option<usize>, step: Option<Step<'a>>, mark: Mark) -> usize {
        let depth = self.depth(outer) + 1;
        self.0.push(Visit {
            outer,
            step,
            depth,
            mark,
        });
        self.0.len() - 1
    }

    pub fn depth(&self, place: Option<usize>) -> usize {
        place.map_or(0, |place| self.0[place].depth)
    }

    /// Whether this place or one around it has the mark, so that going on would be a cycle.
    pub fn has_passed(&self, place: Option<usize>, mark: &Mark) -> bool {
        self.outwards(place).any(|visit| visit.mark == *mark)
    }

    pub fn path(&self, place: Option<usize>) -> Path<'a> {
        let mut path: Path = self.outwards(place).filter_map(|it| it.step).collect();
        path.reverse();
        path
    }

    fn outwards(&self, place: Option<usize>) -> impl Iterator<Item = &Visit<'a, Mark>> {
        let visit = |place: Option<usize>| Some(&self.0[place?]);
        std::iter::successors(visit(place), move |inner| visit(inner.outer))
    }
}

/// A path as a person reads it, such as `arguments.edits[].text`.
pub fn written(part: Part, path: &[Step]) -> String {
    let mut text = String::from(match part {
        Part::Input => "arguments",
        Part::Output => "result",
    });
    for (index, step) in path.iter().enumerate() {
        if index < END_STEPS || index + END_STEPS >= path.len() {
            write_step(&mut text, *step);
        } else if index == END_STEPS {
            text.push_str(".(...)");
        }
    }
    text
}

fn write_step(text: &mut String, step: Step) {
    _ = match step {
        Step::Field(name) if is_plain(name) => write!(text, ".{name}"),
        Step::Field(name) => write!(text, "[{}]", literal(&name.into())),
        Step::Matching(pattern) => write!(text, "[matching {}]", literal(&pattern.into())),
        Step::OtherKeys => write!(text, ".*"),
        Step::Position(index) => write!(text, "[{index}]"),
        Step::Items => write!(text, "[]"),
    };
}

fn is_plain(name: &str) -> bool {
    let is_plain_char = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '$');
    (1..=128).contains(&name.len()) && name.chars().all(is_plain_char)
}
