//! Compares the constraints of strings and numbers, and the sizes of any value.

use std::collections::BTreeSet;

use super::gap::{Doubt, Findings, Loss};
use super::patterns::matches_everything;
use super::shape::Shape;
use crate::drift::literal::{listed, literal};
use crate::drift::number::{End, Number};

/// Pairs of formats in which the second takes all that the first does.
const WIDER_FORMATS: [(&str, &str); 4] = [
    ("int32", "int64"),
    ("float", "double"),
    ("uri", "uri-reference"),
    ("iri", "iri-reference"),
];

pub fn compare_strings(from: &Shape, to: &Shape, found: &mut Findings) {
    let patterns = from.texts("pattern");
    let doubt = (!patterns.is_empty()).then_some("a pattern may limit the length already");
    compare_sizes(from, to, (from.min_size(), from.max_size()), doubt, found);

    let mut wanted = to.texts("pattern");
    wanted.retain(|pattern| !matches_everything(pattern));
    if !wanted.is_subset(&patterns) {
        let doubt = doubt.and(Some("patterns aren't compared"));
        found.add(changed_texts("pattern", &patterns, &wanted), doubt);
    }
    compare_formats(from, to, found);
}

pub fn compare_numbers(from: &Shape, to: &Shape, found: &mut Findings) {
    for end in End::BOTH {
        if from.bound(end) < to.stated_bound(end) {
            let written = |shape: &Shape| {
                let bound = shape.stated_bound(end)?;
                let note = if bound.is_exclusive {
                    " (exclusive)"
                } else {
                    ""
                };
                Some(format!("{}{note}", end.inward(bound.inward)))
            };
            let loss = Loss::Constraint {
                name: end.keywords()[0],
                from: written(from),
                to: written(to).unwrap_or_default(),
            };
            found.add(loss, None);
        }
    }

    let mut steps: Vec<Number> = from.steps().collect();
    let doubt = (steps.len() > 1).then_some("several steps aren't combined");
    steps.extend(from.is_integer().then_some(Number::Whole(1)));
    let is_met = |wanted| {
        steps
            .iter()
            .any(|it| it.is_multiple_of(wanted) == Some(true))
    };
    if !to.steps().all(is_met) {
        let written = |shape: &Shape| listed(shape.steps().map(|step| step.to_string()));
        let loss = Loss::Constraint {
            name: "multipleOf",
            from: Some(written(from)).filter(|text| !text.is_empty()),
            to: written(to),
        };
        found.add(loss, doubt);
    }
    compare_formats(from, to, found);
}

/// `sizes` are the least and the most that `from` allows, by any of its keywords.
pub fn compare_sizes(
    from: &Shape,
    to: &Shape,
    sizes: (u64, Option<u64>),
    doubt: Doubt,
    found: &mut Findings,
) {
    let Some([min_keyword, max_keyword]) = to.kind.size_keywords() else {
        return;
    };
    let mut add = |name, from: Option<u64>, to: u64| {
        let (from, to) = (from.map(|size| size.to_string()), to.to_string());
        found.add(Loss::Constraint { name, from, to }, doubt);
    };
    let (least, most) = sizes;
    if least < to.min_size() {
        let stated = Some(from.min_size()).filter(|min| *min > 0);
        add(min_keyword, stated, to.min_size());
    }
    if let Some(max) = to.max_size()
        && most.is_none_or(|most| most > max)
    {
        add(max_keyword, from.max_size(), max);
    }
}

fn compare_formats(from: &Shape, to: &Shape, found: &mut Findings) {
    let (formats, wanted) = (from.texts("format"), to.texts("format"));
    let is_met = |wanted: &&str| {
        let mut own = formats.iter();
        own.any(|format| format == wanted || WIDER_FORMATS.contains(&(format, wanted)))
    };
    if !wanted.iter().all(is_met) {
        let doubt = Some("what a format means is up to the tool");
        found.add(changed_texts("format", &formats, &wanted), doubt);
    }
}

fn changed_texts(name: &'static str, from: &BTreeSet<&str>, to: &BTreeSet<&str>) -> Loss {
    let written = |texts: &BTreeSet<&str>| listed(texts.iter().map(|&it| literal(&it.into())));
    Loss::Constraint {
        name,
        from: (!from.is_empty()).then(|| written(from)),
        to: written(to),
    }
}
