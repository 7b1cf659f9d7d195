//! The tools as a model reads them, cut down step by step until they fit a budget.

mod formats;
mod notation;
mod prose;
mod signatures;

use serde::Serialize;

use self::notation::NotedLine;
use self::prose::Prose;
use self::signatures::{Listing, may_return_text};
pub use self::signatures::{fields, mark, signature};
use super::function::{Function, response_helper};
use super::templates;
use super::types::PythonTypes;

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

/// What the budget cost.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum LeftOut {
    Details,
    Descriptions,
    Signatures,
}

/// What the template lays out.
#[derive(Default, Serialize)]
struct Page<'a> {
    tools: Vec<NotedLine>,
    types: Vec<NotedLine>,
    has_text: bool,
    has_observed: bool,
    has_formats: bool,
    has_destructive: bool,
    response_helper: Option<&'static str>,
    /// The tools with no signature here, apart from those in `destructive_names`.
    names: Vec<&'a str>,
    destructive_names: Vec<&'a str>,
    /// How many tools aren't even named.
    unnamed: usize,
    left_out: Option<LeftOut>,
    /// Whether there is room only for the shortest introduction.
    terse: bool,
}

impl<'a> Page<'a> {
    /// The same with these functions' names, the destructive ones apart.
    fn naming(mut self, functions: &[Function<'a>]) -> Self {
        for function in functions {
            if function.tool.definition().destructive {
                self.destructive_names.push(function.name);
            } else {
                self.names.push(function.name);
            }
        }
        self
    }
}

/// The most that can be said of the functions, up to `detail`, in `budget` characters.
pub fn write(
    types: &PythonTypes,
    functions: &[Function],
    detail: Detail,
    budget: Option<usize>,
) -> Prompt {
    let writer = PromptWriter {
        types,
        functions,
        budget,
    };
    let found = if detail == Detail::Names {
        writer.names_only(None)
    } else {
        writer
            .all_signatures(detail)
            .or_else(|| writer.some_signatures())
            .or_else(|| writer.names_only(Some(LeftOut::Signatures)))
    };
    found.unwrap_or(Prompt {
        text: String::new(),
        complete: functions.is_empty(),
    })
}

/// Each way to write a prompt. One that doesn't fit the budget gives `None`.
struct PromptWriter<'a> {
    types: &'a PythonTypes,
    functions: &'a [Function<'a>],
    budget: Option<usize>,
}

impl PromptWriter<'_> {
    fn all_signatures(&self, detail: Detail) -> Option<Prompt> {
        let no_prose = (Prose::None, Some(LeftOut::Descriptions));
        let steps: &[_] = if detail == Detail::Full {
            let summaries = (Prose::Summary, Some(LeftOut::Details));
            &[(Prose::All, None), summaries, no_prose]
        } else {
            &[(Prose::Summary, None), no_prose]
        };
        steps
            .iter()
            .find_map(|&(prose, left_out)| self.fit(self.page(self.functions, prose, left_out)))
    }

    /// The shortest signatures, so that as many tools as possible have one, and the others' names.
    fn some_signatures(&self) -> Option<Prompt> {
        let mut by_length: Vec<usize> = (0..self.functions.len()).collect();
        by_length.sort_by_cached_key(|&index| signature(self.types, &self.functions[index]).len());
        let in_catalog_order = |indexes: &[usize]| -> Vec<Function> {
            let mut indexes = indexes.to_vec();
            indexes.sort_unstable();
            indexes.iter().map(|&index| self.functions[index]).collect()
        };
        largest_that_fits(by_length.len(), |count| {
            let signed = in_catalog_order(&by_length[..count]);
            let others = in_catalog_order(&by_length[count..]);
            let page = self.page(&signed, Prose::None, Some(LeftOut::Signatures));
            self.fit(page.naming(&others))
        })
    }

    fn names_only(&self, left_out: Option<LeftOut>) -> Option<Prompt> {
        let all = self.functions.len();
        let names = |count: usize, terse, left_out| {
            let page = Page {
                unnamed: all - count,
                left_out,
                terse,
                ..Page::default()
            };
            page.naming(&self.functions[..count])
        };
        let without_marks = || Page {
            names: self.functions.iter().map(|one| one.name).collect(),
            terse: true,
            ..Page::default()
        };
        self.fit(names(all, false, left_out))
            .or_else(|| self.fit(names(all, true, left_out)))
            .or_else(|| self.fit(names(all, true, None)))
            .or_else(|| self.fit(without_marks()))
            .or_else(|| largest_that_fits(all, |count| self.fit(names(count, true, None))))
            .or_else(|| self.fit(names(0, true, None)))
    }

    fn page(&self, signed: &[Function], prose: Prose, left_out: Option<LeftOut>) -> Page<'_> {
        let listing = Listing::new(self.types, signed, prose);
        Page {
            tools: listing.functions,
            types: listing.types,
            has_formats: listing.has_formats,
            has_destructive: signed.iter().any(|one| one.tool.definition().destructive),
            response_helper: response_helper(signed),
            has_text: signed.iter().any(|one| may_return_text(self.types, one)),
            has_observed: signed.iter().any(|one| one.observed.is_some()),
            left_out,
            ..Page::default()
        }
    }

    fn fit(&self, page: Page) -> Option<Prompt> {
        let text = templates::PROMPT.render(&page);
        if let Some(budget) = self.budget
            && text.chars().count() > budget
        {
            return None;
        }
        let complete = page.tools.len() == self.functions.len();
        Some(Prompt { text, complete })
    }
}

/// The attempt with the highest count in `1..limit` that fits, given that lower counts fit more
/// easily.
fn largest_that_fits(limit: usize, attempt: impl Fn(usize) -> Option<Prompt>) -> Option<Prompt> {
    let mut counts = 1..limit;
    let mut best = None;
    while !counts.is_empty() {
        let middle = counts.start.midpoint(counts.end);
        match attempt(middle) {
            Some(prompt) => {
                best = Some(prompt);
                counts.start = middle + 1;
            }
            None => counts.end = middle,
        }
    }
    best
}
