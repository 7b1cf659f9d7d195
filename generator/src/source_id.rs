//! Which source a tool comes from.

use std::fmt;

/// The source of a definition. `Display` gives the spelling that users see and that `pull` stores.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SourceId {
    /// `builtin`: a tool that the host ships with.
    Builtin,
    /// `file:PATH`: a file of definitions.
    File(String),
    /// `host`: the code of the program that embeds the host.
    Host,
    /// `mcp:SERVER`: an MCP server.
    Mcp(String),
    /// `openapi:NAME`: an API that a document describes.
    OpenApi(String),
    /// `python_tools`: a folder of user tools.
    UserTools,
    /// Any other spelling that a pulled file holds, kept as it was written.
    Other(String),
}

impl SourceId {
    /// The name of its MCP server or its API, which starts the names of its tools.
    pub fn server(&self) -> Option<&str> {
        match self {
            Self::Mcp(name) | Self::OpenApi(name) => Some(name),
            _ => None,
        }
    }

    /// The name of its API, if it is one.
    pub(crate) fn api(&self) -> Option<&str> {
        match self {
            Self::OpenApi(name) => Some(name),
            _ => None,
        }
    }
}

/// The inverse of `Display`. Every string names a source.
impl From<&str> for SourceId {
    fn from(spelling: &str) -> Self {
        match (spelling, spelling.split_once(':')) {
            ("builtin", _) => Self::Builtin,
            ("host", _) => Self::Host,
            ("python_tools", _) => Self::UserTools,
            (_, Some(("file", path))) => Self::File(path.to_owned()),
            (_, Some(("mcp", server))) => Self::Mcp(server.to_owned()),
            (_, Some(("openapi", api))) => Self::OpenApi(api.to_owned()),
            _ => Self::Other(spelling.to_owned()),
        }
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => formatter.write_str("builtin"),
            Self::File(path) => write!(formatter, "file:{path}"),
            Self::Host => formatter.write_str("host"),
            Self::Mcp(server) => write!(formatter, "mcp:{server}"),
            Self::OpenApi(api) => write!(formatter, "openapi:{api}"),
            Self::UserTools => formatter.write_str("python_tools"),
            Self::Other(spelling) => formatter.write_str(spelling),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SourceId;

    #[test]
    fn every_spelling_reads_and_prints_back_unchanged() {
        let cases = [
            ("builtin", SourceId::Builtin),
            ("host", SourceId::Host),
            ("python_tools", SourceId::UserTools),
            ("mcp:a:b", SourceId::Mcp("a:b".into())),
            ("mcp:", SourceId::Mcp(String::new())),
            ("openapi:shop", SourceId::OpenApi("shop".into())),
            ("file:C:\\t.json", SourceId::File("C:\\t.json".into())),
            ("mcp", SourceId::Other("mcp".into())),
            ("host:x", SourceId::Other("host:x".into())),
            ("", SourceId::Other(String::new())),
        ];
        for (spelling, source) in cases {
            assert_eq!(SourceId::from(spelling), source);
            assert_eq!(source.to_string(), spelling);
        }
    }
}
