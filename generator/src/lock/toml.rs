//! The text of a names file. An update keeps its comments and whatever it doesn't change.

use std::ops::Range;

use serde::Deserialize;
use toml_edit::{Document, DocumentMut, Item, Table, TableLike};

use super::entries::{FUNCTION, Language, Lock, PlaceNames, Section};
use crate::diagnostic::Diagnostic;

/// The version of the format.
const VERSION: i64 = 1;

const OPENING: &str = "\
# The names and positions in generated code. `protoagent-tools generate` adds to this file.
# To rename something, edit its name here and generate again.
";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    python: Section,
    #[serde(default)]
    rust: Section,
}

/// Reads the text of the file `label`. One with nothing in it fixes no name.
pub fn parse(label: &str, text: &str) -> Result<Lock, Diagnostic> {
    let fault = |span: Option<Range<usize>>, message: &str| {
        Diagnostic::at(label, text, span.unwrap_or_default(), message.trim_end())
    };
    let document =
        Document::parse(text.to_owned()).map_err(|error| fault(error.span(), error.message()))?;
    if document.is_empty() {
        return Ok(Lock::default());
    }
    let Some(version) = document.get("version") else {
        let help = format!("start it with `version = {VERSION}`");
        return Err(fault(None, "this names file has no version").with_help(help));
    };
    if let Some(other) = version.as_integer().filter(|found| *found != VERSION) {
        let message = format!(
            "this file is in version {other} of the format, and this release reads version {VERSION}"
        );
        return Err(fault(version.span(), &message).with_help("upgrade protoagent-tools"));
    }
    let Contents { python, rust, .. } = toml_edit::de::from_document(document)
        .map_err(|error| fault(error.span(), error.message()))?;
    Ok(Lock { python, rust })
}

/// Where each path of keys leads in a text that parses, or as near as it can be followed.
pub fn locate(text: &str, paths: &[Vec<String>]) -> Vec<Range<usize>> {
    let document = Document::parse(text).ok();
    let span = |path: &Vec<String>| {
        let mut item = document.as_ref()?.as_item();
        let mut span = None;
        for key in path {
            let Some(inner) = item.get(key) else { break };
            item = inner;
            span = item.span().or(span);
        }
        span
    };
    let spans = paths.iter().map(span);
    spans.map(Option::unwrap_or_default).collect()
}

/// A text that reads as `old`, changed to read as `new`, which has all of its places.
pub fn updated(text: &str, old: &Lock, new: &Lock) -> String {
    let mut document: DocumentMut = text.parse().expect("it was read as `old`");
    if document.is_empty() {
        let opening = format!("{OPENING}{text}\nversion = {VERSION}\n");
        document = opening.parse().expect("it has only comments and a version");
    }
    for language in Language::ALL {
        for (tool, places) in new.section(language) {
            let old_places = old.section(language).get(tool);
            if old_places == Some(places) {
                continue;
            }
            let section = table_in(document.as_item_mut(), language.key());
            let tool_table = table_in(section, tool);
            for (place, names) in places {
                let old_names = old_places.and_then(|places| places.get(place));
                if old_names != Some(names) {
                    let before = as_table(old_names.unwrap_or(&PlaceNames::default()));
                    update(table_in(tool_table, place), &before, &as_table(names));
                }
            }
        }
        sort(&mut document, language);
    }
    document.sort_values();
    document.to_string()
}

/// The table under `key`, which is made if need be.
fn table_in<'a>(parent: &'a mut Item, key: &str) -> &'a mut Item {
    let parent = parent.as_table_like_mut().expect("it was read as a table");
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).expect("it is there now")
}

fn as_table(names: &PlaceNames) -> Table {
    let document = toml_edit::ser::to_document(names).expect("it holds only strings");
    document.into_table()
}

/// Changes in `written` what differs between two tables. Inner tables get a line for each key.
fn update(written: &mut Item, before: &dyn TableLike, after: &dyn TableLike) {
    for (key, value) in after.iter() {
        let old = before.get(key);
        if old.is_some_and(|old| old.to_string() == value.to_string()) {
            continue;
        }
        if let Some(members) = value.as_table_like() {
            let is_new = written.get(key).is_none();
            let inner = table_in(written, key);
            if is_new && let Some(table) = inner.as_table_mut() {
                table.set_dotted(true);
            }
            let none = Table::new();
            let old_members = old.and_then(Item::as_table_like).unwrap_or(&none);
            update(inner, old_members, members);
        } else {
            set(written, key, value.clone());
        }
    }
    let written = written.as_table_like_mut().expect("it was read as a table");
    for (key, _) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        written.remove(key);
    }
}

/// Keeps the comments around the value that is replaced.
fn set(table: &mut Item, key: &str, mut new: Item) {
    let table = table.as_table_like_mut().expect("it was read as a table");
    let Some(old) = table.get_mut(key) else {
        table.insert(key, new);
        return;
    };
    if let (Some(old), Some(new)) = (old.as_value(), new.as_value_mut()) {
        *new.decor_mut() = old.decor().clone();
    }
    *old = new;
}

/// Puts each new table among its neighbours, so that two branches seldom add at the same line.
fn sort(document: &mut DocumentMut, language: Language) {
    let section = document.get_mut(language.key());
    let Some(section) = section.and_then(Item::as_table_mut) else {
        return;
    };
    section.sort_values();
    for (_, tool) in section.iter_mut() {
        if let Some(tool) = tool.as_table_mut() {
            tool.sort_values_by(|one, _, other, _| {
                let rank = |place: &str| (place != FUNCTION, place.to_owned());
                rank(one.get()).cmp(&rank(other.get()))
            });
        }
    }
}
