//! The changes as a person reads them in a log.

use anstyle::{AnsiColor, Style};
use protoagent_generator::internal::{Change, ChangeKind};

use crate::cli::terminal::{count, one_line};

/// How many harmless changes of one tool are shown, and how many names in a list of tools.
const HARMLESS_LIMIT: usize = 8;
const NAME_LIMIT: usize = 20;

/// The tools that break, then the others, then a total. Every breaking change has a line.
pub(super) fn report(changes: &[Change], colour: bool) -> String {
    if changes.is_empty() {
        return "No changes.\n".to_owned();
    }
    let mut tools: Vec<&[Change]> = changes.chunk_by(|a, b| a.tool == b.tool).collect();
    tools.sort_by_key(|changes| !changes.iter().any(|change| change.breaking));

    let mut paragraphs = Vec::new();
    let (mut added, mut reworded) = (Vec::new(), Vec::new());
    for changes in &tools {
        let name = one_line(&changes[0].tool);
        if changes[0].kind == ChangeKind::ToolAdded {
            added.push(name);
        } else if changes.iter().all(is_rewording) {
            reworded.push(name);
        } else {
            paragraphs.push(format!("{name}\n{}", lines(changes, colour)));
        }
    }
    paragraphs.extend(names("New tools", &added));
    paragraphs.extend(names("Only descriptions changed", &reworded));
    paragraphs.push(total(changes, tools.len()));
    paragraphs.join("\n")
}

fn is_rewording(change: &Change) -> bool {
    change.kind == ChangeKind::Description
}

fn lines(changes: &[Change], colour: bool) -> String {
    let mut text = String::new();
    let (mut harmless, mut rewordings) = (0, 0);
    for change in changes {
        if is_rewording(change) {
            rewordings += 1;
            continue;
        }
        harmless += usize::from(!change.breaking);
        if change.breaking || harmless <= HARMLESS_LIMIT {
            text += &line(change, colour);
        }
    }
    if harmless > HARMLESS_LIMIT {
        let more = harmless - HARMLESS_LIMIT;
        text += &format!("  harmless   {more} more, which --json lists\n");
    }
    if rewordings > 0 {
        text += &format!(
            "  harmless   {} changed\n",
            count(rewordings, "description")
        );
    }
    text
}

fn line(change: &Change, colour: bool) -> String {
    let (verdict, style) = match (change.breaking, change.undecided) {
        (true, true) => ("undecided", AnsiColor::Yellow.on_default()),
        (true, false) => ("breaking", AnsiColor::Red.on_default()),
        (false, _) => ("harmless", Style::new()),
    };
    let style = if colour { style } else { Style::new() };
    let place = change.place.as_ref().map(|place| format!("{place}: "));
    let (place, message) = (place.unwrap_or_default(), &change.message);
    format!("  {style}{verdict:<9}{style:#}  {place}{message}\n")
}

fn names(heading: &str, names: &[String]) -> Option<String> {
    let shown = names[..names.len().min(NAME_LIMIT)].join(", ");
    match names.len() {
        0 => None,
        1..=NAME_LIMIT => Some(format!("{heading}: {shown}\n")),
        all => Some(format!(
            "{heading}: {shown} and {} more\n",
            all - NAME_LIMIT
        )),
    }
}

fn total(changes: &[Change], tools: usize) -> String {
    let breaking = changes.iter().filter(|change| change.breaking).count();
    let undecided = match changes.iter().filter(|change| change.undecided).count() {
        0 => String::new(),
        some => format!(" ({some} undecided)"),
    };
    format!(
        "{} in {}: {breaking} breaking{undecided}, {} harmless.\n",
        count(changes.len(), "change"),
        count(tools, "tool"),
        changes.len() - breaking,
    )
}
