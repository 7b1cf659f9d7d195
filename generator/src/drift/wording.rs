//! Says a gap between two schemas as a change from the old one to the new.

use super::change::ChangeKind;
use super::inclusion::{Gap, Loss};
use super::place::Step;

/// Which schema refuses the values of a gap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The new one.
    Narrower,
    /// The old one.
    Wider,
}

/// A change that has a gap in both directions gets the same words for each.
pub fn describe(gap: &Gap, direction: Direction) -> (ChangeKind, String) {
    let either = |narrower: &str, wider: &str| match direction {
        Direction::Narrower => narrower.to_owned(),
        Direction::Wider => wider.to_owned(),
    };
    let was_and_is = |from: &str, to: &str| match direction {
        Direction::Narrower => format!("was {from}, and is now {to}"),
        Direction::Wider => format!("was {to}, and is now {from}"),
    };
    let can_be = either("can no longer be", "can now be");
    let has = either("now has", "no longer has");
    match &gap.loss {
        Loss::Forbidden => {
            let subject = match gap.path.last() {
                Some(Step::OtherKeys) => "keys that aren't listed are",
                Some(Step::Matching(_)) => "such keys are",
                Some(Step::Items) => "these items are",
                Some(Step::Field(_) | Step::Position(_)) => "is",
                None => "values are",
            };
            let allowed = either("no longer allowed", "now allowed");
            (ChangeKind::Allowed, format!("{subject} {allowed}"))
        }
        Loss::Required => (
            ChangeKind::Required,
            either("is now required", "is now optional"),
        ),
        Loss::Type { from, to } => (ChangeKind::Type, was_and_is(from, to)),
        Loss::Values(values) => (ChangeKind::Values, format!("{can_be} {values}")),
        Loss::Unlisted(values) => {
            let limited = either("is now limited to", "is no longer limited to");
            (ChangeKind::Values, format!("{limited} {values}"))
        }
        Loss::Alternative(name) => (ChangeKind::Union, format!("{can_be} {name}")),
        Loss::Constraint { name, from, to } => {
            let message = match from {
                Some(from) => format!("`{name}` {}", was_and_is(from, to)),
                None => format!("{has} `{name}` {to}"),
            };
            (ChangeKind::Constraint, message)
        }
        Loss::Rule(rule) => (ChangeKind::Constraint, format!("{has} {rule}")),
        Loss::Overlap => {
            let message = either(
                "a value may now fit two branches of `oneOf`, which refuses it",
                "a value that fitted two branches of `oneOf` may now be allowed",
            );
            (ChangeKind::Union, message)
        }
        Loss::TooComplex => (ChangeKind::TooComplex, TOO_COMPLEX.to_owned()),
    }
}

pub const TOO_COMPLEX: &str = "has changed, and isn't fully compared";
