//! The names of each place, by language and tool.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::lists::distinct;

/// The place of a tool's function.
pub const FUNCTION: &str = "function";
/// The place of its arguments, and the first step of each place inside them.
pub const ARGUMENTS: &str = "arguments";
/// The same for its result.
pub const RESULT: &str = "result";
/// The first step of each place in an API's own table.
pub const COMPONENTS: &str = "components";

/// A language that code is generated in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// The stub, and the text for a model.
    Python,
    /// The bindings.
    Rust,
}

impl Language {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Python, Self::Rust];

    /// The key of its section.
    pub fn key(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Rust => "rust",
        }
    }
}

/// The fixed names of some tools. The default fixes none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    pub(crate) python: Section,
    pub(crate) rust: Section,
}

impl Lock {
    /// Whether both fix the same, though they may have seen other versions of the types.
    pub fn fixes_same_as(&self, other: &Self) -> bool {
        let without_shapes = |lock: &Self| {
            let mut lock = lock.clone();
            let tools = lock.python.values_mut().chain(lock.rust.values_mut());
            for names in tools.flat_map(ToolNames::values_mut) {
                names.shape = None;
                names.keys.clear();
            }
            lock
        };
        without_shapes(self) == without_shapes(other)
    }

    pub(crate) fn section(&self, language: Language) -> &Section {
        match language {
            Language::Python => &self.python,
            Language::Rust => &self.rust,
        }
    }

    pub(crate) fn section_mut(&mut self, language: Language) -> &mut Section {
        match language {
            Language::Python => &mut self.python,
            Language::Rust => &mut self.rust,
        }
    }
}

/// One language's names, by tool.
pub type Section = BTreeMap<String, ToolNames>;
/// One tool's names, by place.
pub type ToolNames = BTreeMap<String, PlaceNames>;
/// The name of each parameter, field or variant, by its spelling in the schema.
pub type Members = BTreeMap<String, String>;

/// The names that a pulled file carries for one of its tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pinned {
    pub python: ToolNames,
    pub rust: ToolNames,
}

impl Pinned {
    pub fn names(&self, language: Language) -> &ToolNames {
        match language {
            Language::Python => &self.python,
            Language::Rust => &self.rust,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.python.is_empty() && self.rust.is_empty()
    }
}

/// All that is fixed about one function or type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of names")]
pub struct PlaceNames {
    /// What it is called at this place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The name of the definition, where several places have the type under names of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<String>,
    /// Other names that work, and that no signature shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its variant, if it is a member of a union.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The key at each position of a call or a constructor.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    #[serde(skip_serializing_if = "Members::is_empty")]
    pub parameters: Members,
    #[serde(skip_serializing_if = "Members::is_empty")]
    pub fields: Members,
    #[serde(skip_serializing_if = "Members::is_empty")]
    pub variants: Members,
    #[serde(skip_serializing_if = "Members::is_empty")]
    pub variant_aliases: Members,
    /// What an object is known by among the members of a union.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// A digest of the type. Where places that had one name come to differ, it says which changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
}

impl PlaceNames {
    /// Each name of the function or the type itself.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        let names = self.name.iter().chain(&self.shared).chain(&self.aliases);
        names.map(String::as_str)
    }
}

/// The key at each position: those that have had one keep it, and other required keys follow.
pub fn positions<'a>(
    recorded: &'a [String],
    required: impl Iterator<Item = &'a str>,
) -> Vec<&'a str> {
    distinct(recorded.iter().map(String::as_str).chain(required))
}
