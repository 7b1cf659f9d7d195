//! Finds the names that generated code can't have.

use foldhash::{HashMap, HashSet};

use super::entries::{ARGUMENTS, COMPONENTS, FUNCTION, Language, Members, PlaceNames, RESULT};
use super::entries::{Section, ToolNames};
use crate::diagnostic::quoted;

/// What a name is given to.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    Type,
    /// A parameter, or a field of a struct.
    Member,
    Variant,
}

/// What one back end allows.
pub struct Rules {
    pub language: Language,
    /// What a name in this role must be, if this one isn't.
    pub demand: fn(Role, &str) -> Option<&'static str>,
    /// Two functions or members clash if this is the same for both.
    pub identity: fn(&str) -> &str,
}

/// A fault, and the keys that lead to it from a tool's table or a section.
pub struct NameFault {
    pub path: Vec<String>,
    pub message: String,
}

pub fn check_section(section: &Section, rules: &Rules) -> Vec<NameFault> {
    let mut type_names: HashMap<&str, usize> = HashMap::default();
    for (_, names) in section
        .values()
        .flatten()
        .filter(|(place, _)| *place != FUNCTION)
    {
        for name in names.all_names() {
            *type_names.entry(name).or_default() += 1;
        }
    }

    let mut faults = Vec::new();
    let mut functions = HashMap::default();
    for (tool, names) in section {
        let mut found = check_tool(names, rules);
        if let Some(name) = names.get(FUNCTION).and_then(|one| one.name.as_deref()) {
            let rival = match functions.insert((rules.identity)(name), tool) {
                Some(other) => Some(format!("the function of {}", quoted(other))),
                None if type_names.contains_key(name) => Some("a type".to_owned()),
                None => None,
            };
            if let Some(rival) = rival {
                let message = format!("{} also names {rival}", quoted(name));
                found.push(fault(&[FUNCTION, "name"], message));
            }
        }
        // A tool's arguments are a type that nothing shares.
        for name in names
            .get(ARGUMENTS)
            .into_iter()
            .flat_map(PlaceNames::all_names)
        {
            if type_names[name] > 1 {
                let message = format!("{} also names another type", quoted(name));
                found.push(fault(&[ARGUMENTS, "name"], message));
            }
        }
        for mut fault in found {
            fault.path.insert(0, tool.clone());
            faults.push(fault);
        }
    }
    faults
}

fn check_tool(tool: &ToolNames, rules: &Rules) -> Vec<NameFault> {
    let mut faults = Vec::new();
    for (place, names) in tool {
        let root = place.split('/').next().unwrap_or_default();
        if place == FUNCTION || [ARGUMENTS, RESULT, COMPONENTS].contains(&root) {
            let mut check = PlaceCheck {
                place,
                rules,
                faults: &mut faults,
            };
            check.run(names);
        } else {
            let message = format!(
                "{} is no place: a place is `function`, or starts with `arguments` or `result`",
                quoted(place)
            );
            faults.push(fault(&[place], message));
        }
    }
    faults
}

fn fault(path: &[&str], message: String) -> NameFault {
    let path = path.iter().map(|key| (*key).to_owned()).collect();
    NameFault { path, message }
}

struct PlaceCheck<'a> {
    place: &'a str,
    rules: &'a Rules,
    faults: &'a mut Vec<NameFault>,
}

impl PlaceCheck<'_> {
    fn run(&mut self, names: &PlaceNames) {
        let role = match self.place {
            FUNCTION => Role::Function,
            _ => Role::Type,
        };
        self.names("name", names.name.as_slice(), role);
        self.names("shared", names.shared.as_slice(), Role::Type);
        self.names("aliases", &names.aliases, Role::Type);
        self.names("variant", names.variant.as_slice(), Role::Variant);
        self.members(&[("parameters", &names.parameters)], Role::Member);
        self.members(&[("fields", &names.fields)], Role::Member);
        let variants = [
            ("variants", &names.variants),
            ("variant_aliases", &names.variant_aliases),
        ];
        self.members(&variants, Role::Variant);
        self.order(&names.order);
    }

    fn names(&mut self, key: &str, names: &[String], role: Role) {
        if !names.is_empty() && self.applies(key) {
            for name in names {
                self.name(&[key], name, role);
            }
        }
    }

    /// Tables whose names are in one scope.
    fn members(&mut self, tables: &[(&str, &Members)], role: Role) {
        let mut owners = HashMap::default();
        for &(key, members) in tables {
            if members.is_empty() || !self.applies(key) {
                continue;
            }
            for (member, name) in members {
                self.name(&[key, member], name, role);
                if let Some(other) = owners.insert((self.rules.identity)(name), member) {
                    let message = format!("{} also names {}", quoted(name), quoted(other));
                    self.add(&[key, member], message);
                }
            }
        }
    }

    fn order(&mut self, order: &[String]) {
        if order.is_empty() || !self.applies("order") {
            return;
        }
        let mut seen = HashSet::default();
        if let Some(key) = order.iter().find(|key| !seen.insert(*key)) {
            self.add(&["order"], format!("{} has two positions", quoted(key)));
        }
    }

    fn name(&mut self, path: &[&str], name: &str, role: Role) {
        if let Some(demand) = (self.rules.demand)(role, name) {
            self.add(path, format!("{} can't be used: {demand}", quoted(name)));
        }
    }

    /// Whether a key means anything at this place. If not, that is a fault.
    fn applies(&mut self, key: &str) -> bool {
        let allowed: &[&str] = match (self.rules.language, self.place) {
            (Language::Python, FUNCTION) => &["name", "order", "parameters"],
            (Language::Python, ARGUMENTS) => &[],
            (Language::Python, _) => &["name", "shared", "aliases"],
            (Language::Rust, FUNCTION) => &["name"],
            (Language::Rust, ARGUMENTS) => &["name", "aliases", "order", "fields"],
            (Language::Rust, _) if key == "parameters" => &[],
            (Language::Rust, _) => return true,
        };
        if !allowed.contains(&key) {
            self.add(&[key], format!("`{key}` means nothing at this place"));
        }
        allowed.contains(&key)
    }

    fn add(&mut self, path: &[&str], message: String) {
        self.faults
            .push(fault(&[&[self.place], path].concat(), message));
    }
}
