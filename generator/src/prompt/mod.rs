//! The tools as a model reads them.

mod notation;

use serde::Serialize;

pub(crate) use self::notation::signature;
use self::notation::{Entry, Listing};
use crate::catalog::Tool;
use crate::python::{Types, render};

/// How much a prompt says of each tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Function names alone.
    Names,
    /// Parameter and result types, and the first sentence of each description.
    Signatures,
    /// Types, and every description, default and constraint.
    Full,
}

/// Text for a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// The same for the same tools, in any order.
    pub text: String,
    /// Whether every tool got at least its signature.
    pub complete: bool,
}

/// How much is said beside a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prose {
    None,
    Summary,
    All,
}

#[derive(Default, Serialize)]
struct Page<'a> {
    tools: Vec<Entry>,
    types: Vec<Entry>,
    has_text: bool,
    has_observed: bool,
    /// The tools with no signature here.
    names: Vec<&'a str>,
    /// How many tools aren't even named.
    unnamed: usize,
    /// What the budget cost: `details`, `descriptions` or `signatures`.
    left_out: Option<&'static str>,
    /// Whether there is no room for an introduction.
    terse: bool,
}

pub(crate) fn write(
    types: &Types,
    tools: &[&Tool],
    detail: Detail,
    budget: Option<usize>,
) -> Prompt {
    let fitting = |page: Page| {
        let text = render("prompt", &page);
        let complete = page.names.is_empty() && page.unnamed == 0;
        budget
            .is_none_or(|budget| text.chars().count() <= budget)
            .then_some(Prompt { text, complete })
    };
    let listed = |tools: &[&Tool], prose, left_out| {
        let Listing {
            tools,
            types,
            has_text,
            has_observed,
        } = Listing::new(types, tools, prose);
        Page {
            tools,
            types,
            has_text,
            has_observed,
            left_out,
            ..Page::default()
        }
    };
    let steps: &[_] = match detail {
        Detail::Full => &[
            (Prose::All, None),
            (Prose::Summary, Some("details")),
            (Prose::None, Some("descriptions")),
        ],
        Detail::Signatures => &[(Prose::Summary, None), (Prose::None, Some("descriptions"))],
        Detail::Names => &[],
    };
    let names: Vec<&str> = tools.iter().map(|tool| tool.python_name()).collect();

    // The shortest signatures go first, so that as many tools as possible have one.
    let some_signatures = || {
        let mut order: Vec<usize> = (0..if steps.is_empty() { 0 } else { tools.len() }).collect();
        order.sort_by_cached_key(|&at| signature(types, tools[at]).len());
        most(order.len(), |count| {
            let (mut signed, mut others) = (order[..count].to_vec(), order[count..].to_vec());
            signed.sort_unstable();
            others.sort_unstable();
            let page = listed(
                &signed.iter().map(|&at| tools[at]).collect::<Vec<_>>(),
                Prose::None,
                Some("signatures"),
            );
            fitting(Page {
                names: others.iter().map(|&at| names[at]).collect(),
                ..page
            })
        })
    };
    let named = |count: usize, terse, left_out| {
        fitting(Page {
            names: names[..count].to_vec(),
            unnamed: names.len() - count,
            terse,
            left_out,
            ..Page::default()
        })
    };
    let left_out = (detail != Detail::Names).then_some("signatures");
    (steps
        .iter()
        .find_map(|&(prose, left_out)| fitting(listed(tools, prose, left_out))))
    .or_else(some_signatures)
    .or_else(|| named(names.len(), false, left_out))
    .or_else(|| named(names.len(), true, left_out))
    .or_else(|| named(names.len(), true, None))
    .or_else(|| most(names.len(), |count| named(count, true, None)))
    .or_else(|| named(0, true, None))
    .unwrap_or(Prompt {
        text: String::new(),
        complete: tools.is_empty(),
    })
}

/// The attempt with the highest count in `1..limit` that succeeds, given that lower counts succeed more easily.
fn most(limit: usize, attempt: impl Fn(usize) -> Option<Prompt>) -> Option<Prompt> {
    let (mut low, mut high, mut best) = (1, limit, None);
    while low < high {
        let middle = low.midpoint(high);
        match attempt(middle) {
            Some(prompt) => (low, best) = (middle + 1, Some(prompt)),
            None => high = middle,
        }
    }
    best
}
