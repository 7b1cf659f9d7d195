//! Where an entry for something that has gone costs a tool a name or a position.
//!
//! That is the names file doing its job, but a rename by the server or a typo looks the same.

use foldhash::{HashMap, HashSet};

use super::NamesFile;
use super::views::Views;
use crate::catalog::Tool;
use crate::diagnostic::{Diagnostic, quoted};
use crate::lock::{ARGUMENTS, FUNCTION, Language, PlaceNames};

const HELP: &str = "if it was renamed, put its new key in place of the old one, and delete what \
    was added for that. If no caller needs it, delete it";

/// The keys that lead to an entry in a section, and what it costs.
type Leftover = (Vec<String>, String);

impl NamesFile {
    /// A warning for each such entry. `views` must have this file's lock.
    pub fn leftovers(
        &self,
        views: &Views,
        selected: &dyn Fn(&Tool) -> bool,
        languages: &[Language],
    ) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for &language in languages {
            for (mut path, message) in self.leftovers_in(language, views, selected) {
                path.insert(0, language.key().to_owned());
                found.push((path, message));
            }
        }
        let placed = self.placed(found).into_iter();
        placed.map(|warning| warning.with_help(HELP)).collect()
    }

    fn leftovers_in(
        &self,
        language: Language,
        views: &Views,
        selected: &dyn Fn(&Tool) -> bool,
    ) -> Vec<Leftover> {
        let keys = &views.locked_tools(language).keys;
        let live: HashSet<&String> = keys.iter().collect();
        let mut gone = HashMap::default();
        for (key, places) in self.lock.section(language) {
            if !live.contains(key) {
                let function = places.get(FUNCTION).and_then(|one| one.name.as_deref());
                gone.extend(function.map(|name| (name, key.as_str())));
            }
        }

        let mut found = Vec::new();
        let recorded = views.record(language, selected);
        for (tool, key) in views.python.catalog().tools().iter().zip(keys) {
            let Some(places) = recorded.get(key) else {
                continue;
            };
            let function = places[FUNCTION].name.as_deref().unwrap_or_default();
            if let Some((owner, message)) = numbered_for(key, function, &gone) {
                found.push((vec![owner, FUNCTION.to_owned(), "name".to_owned()], message));
            }
            let place = match language {
                Language::Python => FUNCTION,
                Language::Rust => ARGUMENTS,
            };
            for (path, message) in in_parameters(tool, language, &places[place]) {
                let path = [vec![key.clone(), place.to_owned()], path].concat();
                found.push((path, format!("tool {}: {message}", quoted(tool.name()))));
            }
        }
        found
    }
}

fn in_parameters(tool: &Tool, language: Language, entry: &PlaceNames) -> Vec<Leftover> {
    let fields = tool.arguments().fields.iter();
    let live: HashSet<&String> = fields.map(|field| &field.name).collect();
    let (table, members, cost) = match language {
        Language::Python => (
            "parameters",
            &entry.parameters,
            "those after it are keyword-only",
        ),
        Language::Rust => ("fields", &entry.fields, "the constructor takes `()` there"),
    };
    let mut found = Vec::new();
    let mut from_gap = entry.order.iter().skip_while(|key| live.contains(key));
    if let Some(gap) = from_gap.next()
        && from_gap.any(|key| live.contains(key))
    {
        let message = format!("it has no parameter {}, so {cost}", quoted(gap));
        found.push((vec!["order".to_owned()], message));
    }

    let (kept, gone): (Vec<_>, Vec<_>) = members.iter().partition(|(key, _)| live.contains(key));
    let gone = gone
        .into_iter()
        .map(|(key, name)| (&**name, &**key))
        .collect();
    for (key, name) in kept {
        if let Some((owner, message)) = numbered_for(key, name, &gone) {
            found.push((vec![table.to_owned(), owner], message));
        }
    }
    found
}

/// If `name` is a numbered form of one in `gone`, whose that is, and the message that says so.
fn numbered_for(key: &str, name: &str, gone: &HashMap<&str, &str>) -> Option<(String, String)> {
    let (stem, number) = name.rsplit_once('_')?;
    let owner = gone.get(stem)?;
    if number.parse::<usize>().is_err() || key.ends_with(number) {
        return None;
    }
    let message = format!(
        "{} is called {}, since {} is kept for {}, which isn't there",
        quoted(key),
        quoted(name),
        quoted(stem),
        quoted(owner),
    );
    Some(((*owner).to_owned(), message))
}
