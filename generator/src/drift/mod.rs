//! What changed between two lists of tools, and whether it breaks a caller.

mod apis;
mod change;
mod graph;
mod inclusion;
mod literal;
mod number;
mod outline;
mod place;
mod renames;
mod schemas;
mod signature;
mod verdicts;
mod wording;

use std::collections::BTreeMap;

pub use self::change::{Change, ChangeKind};
use self::outline::prose;
use self::renames::{Features, renames};
use self::signature::Signature;
use crate::catalog::Tool;
use crate::definition::Definition;
use crate::diagnostic::{Diagnostic, quoted};
use crate::python::PythonModule;

/// One version of a list of tools.
pub struct ToolList {
    /// Its usable tools, with their Python names.
    pub module: PythonModule,
    /// Why other tools never reached that catalog.
    pub faults: Vec<Diagnostic>,
    /// The tools that its sources have, and that the selection leaves out.
    pub unselected: Vec<Definition>,
}

/// Every change from `old` to `new`, by tool. A tool's breaking changes come first.
pub fn changes(old: &ToolList, new: &ToolList) -> Vec<Change> {
    let mut changes = Vec::new();
    let absences = Absences::of(new);
    let mut gone = Vec::new();
    let mut pairs = Vec::new();
    for tool in old.tools() {
        if let Some(now) = new.get(tool.name()) {
            pairs.push([tool, now]);
        } else if let Some(change) = absences.explain(tool.definition()) {
            changes.push(change);
        } else {
            gone.push(features(tool));
        }
    }

    let added = new.tools().iter().filter(|it| old.get(it.name()).is_none());
    let added: Vec<_> = added.map(features).collect();
    let renamed = renames(&gone, &added);
    for name in gone.iter().map(|tool| tool.name) {
        let successor = renamed.get(name).and_then(|name| new.get(name));
        let Some((tool, now)) = old.get(name).zip(successor) else {
            changes.push(Change::new(
                name,
                ChangeKind::ToolRemoved,
                true,
                "was removed",
            ));
            continue;
        };
        let message = format!("is gone, and seems to be renamed to {}", quoted(now.name()));
        changes.push(Change::new(name, ChangeKind::ToolRenamed, true, message));
        pairs.push([tool, now]);
    }
    let mut of_operations = apis::operation_changes(&pairs);
    for [tool, now] in pairs {
        let of_schemas = of_operations.remove(tool.name());
        changes.extend(tool_changes((old, tool), (new, now), of_schemas));
    }
    let new_names: foldhash::HashSet<&str> = renamed.into_values().collect();
    for tool in added.iter().filter(|it| !new_names.contains(it.name)) {
        changes.push(Change::new(
            tool.name,
            ChangeKind::ToolAdded,
            false,
            "is new",
        ));
    }
    changes.sort_by(|a, b| (&a.tool, !a.breaking).cmp(&(&b.tool, !b.breaking)));
    changes
}

impl ToolList {
    fn tools(&self) -> &[Tool] {
        self.module.catalog().tools()
    }

    fn get(&self, name: &str) -> Option<&Tool> {
        self.module.catalog().get(name)
    }

    /// Why each tool that is unusable was left out.
    pub fn all_faults(&self) -> impl Iterator<Item = &Diagnostic> {
        let in_catalog = self.module.catalog().faults().iter();
        self.faults.iter().chain(in_catalog.map(|(_, fault)| fault))
    }
}

/// `of_schemas` are the changes in the arguments and in the result, if they are known already.
fn tool_changes(
    (old_list, old): (&ToolList, &Tool),
    (new_list, new): (&ToolList, &Tool),
    of_schemas: Option<[Vec<Change>; 2]>,
) -> Vec<Change> {
    let compare = || {
        [
            schemas::argument_changes(old, new),
            schemas::result_changes(old, new),
        ]
    };
    let [of_arguments, of_result] = of_schemas.unwrap_or_else(compare);
    let mut changes = definition_changes(old.definition(), new.definition());
    changes.extend(of_arguments);
    let signature = Signature::new(&old_list.module, old);
    changes.extend(signature.changes_to(&Signature::new(&new_list.module, new)));
    changes.extend(of_result);
    changes
}

fn definition_changes(old: &Definition, new: &Definition) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut add = |kind, breaking, message| {
        changes.push(Change::new(&old.name, kind, breaking, message));
    };
    match (old.read_only, new.read_only) {
        (true, false) => add(ChangeKind::ReadOnly, true, "is no longer read-only"),
        (false, true) => add(ChangeKind::ReadOnly, false, "is now read-only"),
        _ => {}
    }
    match (old.destructive, new.destructive) {
        (true, false) => add(
            ChangeKind::Destructive,
            false,
            "is no longer marked destructive",
        ),
        (false, true) => add(ChangeKind::Destructive, false, "is now marked destructive"),
        _ => {}
    }
    if prose(&old.description) != prose(&new.description) {
        add(ChangeKind::Description, false, "its description changed");
    }
    changes
}

/// A tool is known again by its name, its description and the names of its arguments.
fn features(tool: &Tool) -> Features<'_, Vec<&str>> {
    let fields = tool.arguments().fields.iter();
    let mut form: Vec<&str> = fields.map(|field| field.name.as_str()).collect();
    form.sort_unstable();
    Features {
        name: tool.name(),
        description: vec![prose(&tool.definition().description)],
        form,
    }
}

/// The tools that a list's sources have, and that it lacks.
struct Absences<'a> {
    /// The first fault of each, by its name.
    faults: BTreeMap<&'a str, &'a str>,
    unselected: BTreeMap<&'a str, &'a Definition>,
}

impl<'a> Absences<'a> {
    fn of(list: &'a ToolList) -> Self {
        let mut faults = BTreeMap::new();
        for (name, cause) in list.all_faults().filter_map(Diagnostic::tool_and_cause) {
            faults.entry(name).or_insert(cause);
        }
        let unselected = list.unselected.iter().map(|it| (it.name.as_str(), it));
        Self {
            faults,
            unselected: unselected.collect(),
        }
    }

    fn explain(&self, old: &Definition) -> Option<Change> {
        let change = |kind, message| Some(Change::new(&old.name, kind, true, message));
        if let Some(now) = self.unselected.get(old.name.as_str()) {
            return if old.read_only && !now.read_only {
                let message = "is no longer read-only, and is not selected";
                change(ChangeKind::ReadOnly, message.to_owned())
            } else {
                change(ChangeKind::ToolRemoved, "is no longer selected".to_owned())
            };
        }
        // A server's entry that can't be read has yet to get its server's prefix.
        let mut names = [&old.name, &old.source_name].into_iter();
        let cause = names.find_map(|name| self.faults.get(name.as_str()))?;
        let cause = literal::visible(cause);
        change(
            ChangeKind::ToolUnusable,
            format!("can no longer be used: {cause}"),
        )
    }
}
