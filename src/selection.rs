//! The words that name tools in `tools`, `allow`, `deny` and a fence.

use heck::ToSnakeCase;
use protoagent_generator::internal::Definition;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Selector {
    Name(String),
    UserTool(String),
    Server { name: String, read_only: bool },
}

impl Selector {
    pub(crate) fn parse(word: &str) -> Self {
        if let Some(name) = word.strip_prefix("python_tools:") {
            Self::UserTool(name.to_owned())
        } else if let Some(server) = word.strip_prefix("mcp:") {
            let read_only = server.strip_suffix(":read-only");
            Self::Server {
                name: read_only.unwrap_or(server).to_owned(),
                read_only: read_only.is_some(),
            }
        } else {
            Self::Name(word.to_owned())
        }
    }

    pub(crate) fn matches(&self, tool: &Definition) -> bool {
        match self {
            Self::Name(name) => tool.name == *name,
            Self::UserTool(name) => tool.name == *name && tool.source == "python_tools",
            Self::Server { name, read_only } => {
                tool.source.strip_prefix("mcp:") == Some(name) && (tool.read_only || !read_only)
            }
        }
    }

    /// The one tool that this names, if it is that kind.
    pub(crate) fn tool_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::UserTool(name) => Some(name),
            Self::Server { .. } => None,
        }
    }

    /// Whether this could name a tool of `server`, judged without starting it. A name spelt as in Python counts,
    /// so that the error can suggest the real one.
    pub(crate) fn may_concern(&self, server: &str) -> bool {
        match self {
            Self::Name(name) => {
                name.starts_with(&format!("{server}_"))
                    || name
                        .to_snake_case()
                        .starts_with(&(server.to_snake_case() + "_"))
            }
            Self::UserTool(_) => false,
            Self::Server { name, .. } => name == server,
        }
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::UserTool(name) => write!(formatter, "python_tools:{name}"),
            Self::Server { name, read_only } => {
                write!(
                    formatter,
                    "mcp:{name}{}",
                    if *read_only { ":read-only" } else { "" }
                )
            }
        }
    }
}

/// A narrower list. `None` narrows nothing, and an empty one lets nothing through.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fence(Option<Vec<Selector>>);

impl Fence {
    pub(crate) fn new<W: AsRef<str>>(words: Option<impl IntoIterator<Item = W>>) -> Self {
        Self(words.map(|words| {
            words
                .into_iter()
                .map(|word| Selector::parse(word.as_ref()))
                .collect()
        }))
    }

    pub(crate) fn admits(&self, tool: &Definition) -> bool {
        self.0
            .as_ref()
            .is_none_or(|selectors| selectors.iter().any(|selector| selector.matches(tool)))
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
    pub(crate) fence: Fence,
}

impl Selection {
    pub(crate) fn new(settings: &crate::Settings) -> Self {
        let allowed = settings.tools.iter().flatten().chain(&settings.allow);
        Self {
            uses_default_set: settings.tools.is_none(),
            is_explicit: settings.tools.is_some() || !settings.allow.is_empty(),
            allow: allowed.map(|word| Selector::parse(word)).collect(),
            deny: settings
                .deny
                .iter()
                .map(|word| Selector::parse(word))
                .collect(),
            fence: Fence::new(settings.fence.as_ref()),
        }
    }
}
