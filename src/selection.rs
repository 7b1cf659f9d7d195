//! The words that name tools in `tools`, `allow`, `deny`, `ask` and a fence.

use std::fmt;

use heck::ToSnakeCase;
use protoagent_generator::internal::{DEFAULT_SET, Definition, SourceId};

use crate::Settings;

/// One word of such a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Selector {
    Name(String),
    UserTool(String),
    /// Tools of an MCP server or an API.
    Server {
        source: SourceId,
        part: ServerPart,
    },
}

/// Which of a server's tools a selector means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ServerPart {
    All,
    ReadOnly,
    /// All that aren't marked read-only.
    Writes,
}

impl ServerPart {
    fn suffix(self) -> &'static str {
        match self {
            Self::All => "",
            Self::ReadOnly => ":read-only",
            Self::Writes => ":writes",
        }
    }

    fn has(self, tool: &Definition) -> bool {
        match self {
            Self::All => true,
            Self::ReadOnly => tool.read_only,
            Self::Writes => !tool.read_only,
        }
    }
}

impl Selector {
    pub(crate) fn parse(word: &str) -> Self {
        if let Some(name) = word.strip_prefix("python_tools:") {
            Self::UserTool(name.to_owned())
        } else if SourceId::from(word).server().is_some() {
            let (source, part) = [ServerPart::ReadOnly, ServerPart::Writes]
                .into_iter()
                .map(|part| (word.strip_suffix(part.suffix()).map(SourceId::from), part))
                .find_map(|(source, part)| {
                    Some((source.filter(|one| one.server().is_some())?, part))
                })
                .unwrap_or((word.into(), ServerPart::All));
            Self::Server { source, part }
        } else {
            Self::Name(word.to_owned())
        }
    }

    pub(crate) fn matches(&self, tool: &Definition) -> bool {
        match self {
            Self::Name(name) => tool.name == *name,
            Self::UserTool(name) => tool.name == *name && tool.source == SourceId::UserTools,
            Self::Server { source, part } => tool.source == *source && part.has(tool),
        }
    }

    /// Whether it could match a tool of which only the name is known.
    fn may_match(&self, tool: &str) -> bool {
        match self {
            Self::Name(name) | Self::UserTool(name) => name == tool,
            Self::Server { source, .. } => Self::Name(tool.to_owned()).may_concern(source),
        }
    }

    /// The one tool that this names, if it is that kind.
    pub(crate) fn tool_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::UserTool(name) => Some(name),
            Self::Server { .. } => None,
        }
    }

    /// Whether this could name a tool of `server`, judged without starting it.
    pub(crate) fn may_concern(&self, server: &SourceId) -> bool {
        match self {
            Self::Name(name) => server
                .server()
                .is_some_and(|server| may_be_of(name, server)),
            Self::UserTool(_) => false,
            Self::Server { source, .. } => source == server,
        }
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.to_string().contains(['*', '?'])
    }
}

/// Whether a tool of this name could be one of `server`'s.
///
/// A name spelt as in Python counts, so that the error can suggest the real one.
pub(crate) fn may_be_of(name: &str, server: &str) -> bool {
    let python_prefix = format!("{}_", server.to_snake_case());
    name.starts_with(&format!("{server}_")) || name.to_snake_case().starts_with(&python_prefix)
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::UserTool(name) => write!(formatter, "python_tools:{name}"),
            Self::Server { source, part } => write!(formatter, "{source}{}", part.suffix()),
        }
    }
}

fn parse_all(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Selector> {
    let words = words.into_iter();
    words.map(|word| Selector::parse(word.as_ref())).collect()
}

/// A narrower list of tools. The default narrows nothing, and an empty one lets nothing through.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fence(Option<Vec<Selector>>);

impl Fence {
    pub(crate) fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Some(parse_all(words)))
    }

    pub(crate) fn admits(&self, tool: &Definition) -> bool {
        match &self.0 {
            Some(selectors) => selectors.iter().any(|selector| selector.matches(tool)),
            None => true,
        }
    }

    pub(crate) fn selectors(&self) -> &[Selector] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// A host's own choice of tools.
pub(crate) struct Selection {
    pub(crate) uses_default_set: bool,
    /// Whether `tools` or `allow` was given.
    pub(crate) is_explicit: bool,
    pub(crate) allow: Vec<Selector>,
    pub(crate) deny: Vec<Selector>,
    pub(crate) ask: Vec<Selector>,
    pub(crate) fence: Fence,
    pub(crate) skip_validation: Vec<Selector>,
}

impl Selection {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            uses_default_set: settings.tools.is_none(),
            is_explicit: settings.selects_explicitly(),
            allow: parse_all(settings.tools.iter().flatten().chain(&settings.allow)),
            deny: parse_all(&settings.deny),
            ask: parse_all(&settings.ask),
            fence: settings.fence.as_ref().map(Fence::new).unwrap_or_default(),
            skip_validation: parse_all(&settings.skip_validation),
        }
    }

    /// Whether it could allow a tool of `server` that isn't read-only, judged without starting it.
    pub(crate) fn may_allow_writers_of(&self, server: &SourceId) -> bool {
        self.allow.iter().any(|selector| {
            let is_read_only = matches!(
                selector,
                Selector::Server {
                    part: ServerPart::ReadOnly,
                    ..
                }
            );
            selector.may_concern(server) && !is_read_only
        })
    }

    /// Whether it has the tool without naming it, as one of the default set.
    pub(crate) fn has_by_default(&self, tool: &Definition) -> bool {
        self.uses_default_set
            && matches!(tool.source, SourceId::Builtin | SourceId::Host)
            && DEFAULT_SET.contains(&tool.name.as_str())
    }

    /// Whether it would let a script inside `fence` call a tool of this name, had it one.
    pub(crate) fn would_allow(&self, name: &str, fence: &Fence) -> bool {
        let is_in = |list: &[Selector]| list.iter().any(|selector| selector.may_match(name));
        let is_inside = |fence: &Fence| fence.0.as_deref().is_none_or(is_in);
        is_in(&self.allow) && !is_in(&self.deny) && is_inside(&self.fence) && is_inside(fence)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool(name: &str, source: SourceId, read_only: bool) -> Definition {
        let mut definition = Definition::new(name, source, "", json!({}));
        definition.read_only = read_only;
        definition
    }

    #[test]
    fn a_selector_is_shown_as_it_was_written() {
        for word in [
            "a",
            "python_tools:a",
            "mcp:git",
            "mcp:git:read-only",
            "mcp:git:writes",
            "mcp:writes",
            "openapi:shop:read-only",
        ] {
            assert_eq!(Selector::parse(word).to_string(), word);
        }
    }

    #[test]
    fn a_prefix_narrows_a_selector_to_its_source() {
        let git = || SourceId::Mcp("git".to_owned());
        let tools = [
            tool("git_log", git(), true),
            tool("git_push", git(), false),
            tool("git_log", SourceId::UserTools, true),
        ];
        let matches = |word| {
            tools
                .each_ref()
                .map(|tool| Selector::parse(word).matches(tool))
        };
        assert_eq!(matches("git_log"), [true, false, true]);
        assert_eq!(matches("python_tools:git_log"), [false, false, true]);
        assert_eq!(matches("openapi:git"), [false; 3]);
        assert_eq!(matches("mcp:git"), [true, true, false]);
        assert_eq!(matches("mcp:git:read-only"), [true, false, false]);
        assert_eq!(matches("mcp:git:writes"), [false, true, false]);
    }

    #[test]
    fn an_empty_fence_admits_nothing_and_no_fence_everything() {
        let tool = tool("a", SourceId::Host, false);
        assert!(Fence::default().admits(&tool));
        assert!(!Fence::new([""; 0]).admits(&tool));
    }
}
