//! The parameters that are the host's to send, and no caller's.

use foldhash::HashSet;

use super::document::Document;
use super::operation::Location;

/// Headers that carry credentials, or say how a request is framed, where it goes or what it does.
const HOST_HEADERS: [&str; 21] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-forwarded-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

pub struct Withheld<'a> {
    fixed: &'a [(Location, String)],
    /// The headers that the document's security schemes name.
    credentials: HashSet<String>,
}

impl<'a> Withheld<'a> {
    pub fn new(document: &Document, fixed: &'a [(Location, String)]) -> Self {
        let mut credentials = credentials(document);
        credentials.retain(|(location, _)| *location == Location::Header);
        let names = credentials
            .iter()
            .map(|(_, name)| name.to_ascii_lowercase());
        Self {
            fixed,
            credentials: names.collect(),
        }
    }

    pub fn has(&self, location: Location, name: &str) -> bool {
        let fixed = self.fixed.iter().filter(|(at, _)| *at == location);
        let mut fixed = fixed.map(|(_, name)| name);
        if location != Location::Header {
            return fixed.any(|fixed| fixed == name);
        }
        let name = name.to_ascii_lowercase();
        HOST_HEADERS.contains(&name.as_str())
            || self.credentials.contains(&name)
            || fixed.any(|fixed| fixed.eq_ignore_ascii_case(&name))
    }
}

/// The parameters that the document's security schemes name.
pub fn credentials(document: &Document) -> Vec<(Location, String)> {
    let schemes = if document.is_swagger() {
        document.root.get("securityDefinitions")
    } else {
        document.root.get("components").get("securitySchemes")
    };
    let named = schemes.entries().filter_map(|(_, scheme)| {
        let scheme = document.object(&scheme, "a security scheme").ok()?;
        let location = match scheme.text("in")? {
            "header" => Location::Header,
            "query" => Location::Query,
            "cookie" => Location::Cookie,
            _ => return None,
        };
        Some((location, scheme.text("name")?.to_owned()))
    });
    named.collect()
}
