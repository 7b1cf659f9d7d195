//! What one schema allows and another may refuse.

use serde_json::Value;

use crate::drift::place::{Path, Step};

/// Schemas that all hold for one value. None at all allows any value.
pub type Schemas<'a> = Vec<&'a Value>;

/// Why a loss isn't certain, as words that follow "can't decide:".
pub type Doubt = Option<&'static str>;

/// Values at one place that `from` allows and `to` may refuse.
#[derive(Debug)]
pub struct Gap<'a> {
    pub path: Path<'a>,
    pub loss: Loss,
    pub doubt: Doubt,
}

/// How `to` refuses them. Each text is ready to show.
#[derive(Debug)]
pub enum Loss {
    /// It allows no value here.
    Forbidden,
    /// It wants this field.
    Required,
    /// It lacks a type.
    Type { from: String, to: String },
    /// It lacks these values.
    Values(String),
    /// It allows only these values, where `from` has no list.
    Unlisted(String),
    /// It has no counterpart of this member of a union.
    Alternative(String),
    /// It has a constraint that `from` lacks, or a tighter one.
    Constraint {
        name: &'static str,
        from: Option<String>,
        to: String,
    },
    /// It has a rule that doesn't follow from `from`.
    Rule(String),
    /// They may fit two branches of its `oneOf`.
    Overlap,
    /// The comparison was given up.
    TooComplex,
}

/// The schemas on each side for a value inside another.
pub struct Pair<'a> {
    pub step: Option<Step<'a>>,
    pub from: Schemas<'a>,
    pub to: Schemas<'a>,
    pub doubt: Doubt,
}

/// What comparing the schemas of one value gives, with paths that start at that value.
#[derive(Default)]
pub struct Findings<'a> {
    pub gaps: Vec<Gap<'a>>,
    /// What is left to compare.
    pub inside: Vec<Pair<'a>>,
}

impl<'a> Findings<'a> {
    pub fn add(&mut self, loss: Loss, doubt: Doubt) {
        let path = Path::new();
        self.gaps.push(Gap { path, loss, doubt });
    }

    /// Takes in other findings, which are no more certain than `doubt` lets them be.
    pub fn merge(&mut self, mut other: Findings<'a>, doubt: Doubt) {
        for gap in &mut other.gaps {
            gap.doubt = gap.doubt.or(doubt);
        }
        for pair in &mut other.inside {
            pair.doubt = pair.doubt.or(doubt);
        }
        self.gaps.append(&mut other.gaps);
        self.inside.append(&mut other.inside);
    }
}
