//! Random schemas and edits, with the `jsonschema` crate as the judge of each value.
//!
//! `DRIFT_SEEDS=100000` tries more of them.

mod edits;
mod schemas;

use std::ops::Range;

use fastrand::Rng;
use protoagent_generator::internal::{Change, ChangeKind, Part, Tool, ToolList, changes};
use serde_json::Value;

use self::edits::{mutate, refactor};
use self::schemas::{root, sample};
use crate::support::{list, returning, taking};

const SAMPLES: usize = 60;

fn seeds() -> Range<u64> {
    0..std::env::var("DRIFT_SEEDS").map_or(600, |count| count.parse().unwrap())
}

fn list_with(part: Part, schema: &Value) -> ToolList {
    match part {
        Part::Input => list(&taking(schema)),
        Part::Output => list(&returning(schema)),
    }
}

fn only_tool(list: &ToolList) -> Option<&Tool> {
    list.module.catalog().get("t")
}

fn normal_form(tool: &Tool, part: Part) -> &Value {
    match part {
        Part::Input => tool.arguments_schema(),
        Part::Output => tool.result_schema().unwrap(),
    }
}

/// Says whether a value is valid. The host also refuses arguments that a tool doesn't declare.
fn judge(tool: &Tool, part: Part) -> impl Fn(&Value) -> bool {
    let validator = jsonschema::draft202012::new(normal_form(tool, part)).unwrap();
    move |value| {
        let is_let_through = match (part, value.as_object(), tool.declared_arguments()) {
            (Part::Input, None, _) => false,
            (Part::Input, Some(call), Some(names)) => call.keys().all(|key| names.contains(key)),
            _ => true,
        };
        is_let_through && validator.is_valid(value)
    }
}

/// A moved parameter is left out, so that it can't stand in for a gap that was missed.
fn refuses_values(change: &Change) -> bool {
    change.breaking && change.kind != ChangeKind::PythonPosition
}

#[derive(Debug, Default)]
struct Counts {
    /// Edits with changes, of which none breaks.
    harmless: u64,
    /// The valid values that were tried on those.
    valid_samples: u64,
    breaking: u64,
    /// Breaking edits for which some sample shows the harm.
    shown: u64,
}

fn assert_sound(part: Part) {
    let mut counts = Counts::default();
    for seed in seeds() {
        let rng = &mut Rng::with_seed(seed);
        let one = root(rng);
        let mut other = one.clone();
        for _ in 0..rng.usize(1..3) {
            mutate(rng, &mut other);
        }
        if rng.bool() {
            refactor(rng, &mut other);
        }
        let lists = [&one, &other].map(|schema| list_with(part, schema));
        for (old, new) in [(&lists[0], &lists[1]), (&lists[1], &lists[0])] {
            let (Some(old_tool), Some(new_tool)) = (only_tool(old), only_tool(new)) else {
                continue;
            };
            let (sender, receiver) = match part {
                Part::Input => (old_tool, new_tool),
                Part::Output => (new_tool, old_tool),
            };
            let (sent, received) = (normal_form(sender, part), normal_form(receiver, part));
            let mut values = Vec::from_iter((0..SAMPLES).map(|_| sample(rng, sent, sent, 4)));
            values.retain(judge(sender, part));
            let is_taken = judge(receiver, part);
            let refused = values.iter().find(|value| !is_taken(value));

            let found = changes(old, new);
            if found.iter().any(refuses_values) {
                counts.breaking += 1;
                counts.shown += u64::from(refused.is_some());
            } else if let Some(value) = refused {
                panic!("seed {seed}: {value} fits\n{sent}\nand not\n{received}\nyet: {found:#?}");
            } else if !found.is_empty() {
                counts.harmless += 1;
                counts.valid_samples += values.len() as u64;
            }
        }
    }
    let tried = seeds().end;
    println!("{counts:?}");
    assert!(counts.harmless > tried / 5, "{counts:?}");
    assert!(counts.valid_samples > 10 * counts.harmless, "{counts:?}");
    assert!(counts.breaking > tried / 5, "{counts:?}");
    assert!(counts.shown > counts.breaking / 3, "{counts:?}");
}

#[test]
fn if_nothing_breaks_every_call_that_was_valid_still_is() {
    assert_sound(Part::Input);
}

#[test]
fn if_nothing_breaks_every_new_result_was_valid_before() {
    assert_sound(Part::Output);
}

#[test]
fn a_refactoring_is_no_change() {
    let mut compared = 0;
    for seed in seeds() {
        let rng = &mut Rng::with_seed(seed);
        let old = root(rng);
        let mut new = old.clone();
        refactor(rng, &mut new);
        let part = if rng.bool() {
            Part::Input
        } else {
            Part::Output
        };
        let lists = [&old, &new].map(|schema| list_with(part, schema));
        // A schema that contradicts itself is read as it was meant, and that goes by its spelling.
        let is_read_as_written = |list| only_tool(list).is_some_and(|it| it.warnings().is_empty());
        if lists.iter().all(is_read_as_written) {
            let mut found = changes(&lists[0], &lists[1]);
            // Parameters follow the order of the branches that require them, so those do move.
            found.retain(|change| change.kind != ChangeKind::PythonPosition);
            // What is left unevaluated is followed only through unions that keep their layout.
            found.retain(|change| !(change.undecided && change.message.contains("have evaluated")));
            assert!(found.is_empty(), "seed {seed}:\n{old}\n{new}\n{found:#?}");
            compared += 1;
        }
    }
    assert!(compared > seeds().end / 2, "{compared}");
}
