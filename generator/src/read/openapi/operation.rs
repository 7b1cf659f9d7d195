//! How a call of an operation becomes an HTTP request, whichever version its document is in.

use std::collections::BTreeMap;

/// One operation of an API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    /// In capitals.
    pub method: String,
    /// The template, such as `/orders/{code}`. Each name in braces is one of `parameters`.
    pub path: String,
    /// The first server that the operation or its path names in place of the document's.
    pub server: Option<String>,
    /// Those of the path in its order, then the others in the document's.
    pub parameters: Vec<Parameter>,
    /// What it takes as the argument `body`.
    pub body: Option<Body>,
    /// The media types of its 2xx replies that give its result its type.
    pub accept: Vec<String>,
    /// What its result is typed as.
    pub reply: ReplyKind,
}

/// Whether a request with this method, in either case, changes nothing.
pub fn only_reads(method: &str) -> bool {
    method.eq_ignore_ascii_case("get") || method.eq_ignore_ascii_case("head")
}

/// One parameter of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its key among a call's arguments. It is `name`, unless two parameters have that.
    pub argument: String,
    /// Its name in the request.
    pub name: String,
    /// Where in the request it goes.
    pub location: Location,
    /// How its value is written there.
    pub spelling: Spelling,
}

/// A part of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A name in braces in the path.
    Path,
    /// The query string.
    Query,
    /// A header of its own.
    Header,
    /// The `Cookie` header.
    Cookie,
}

/// How a value is written as text. The document's defaults have been filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// OpenAPI's `style`, or Swagger's `collectionFormat`.
    pub style: Style,
    /// Whether each item or field is written as a value of its own.
    pub explode: bool,
    /// Whether characters that URLs reserve stay as they are.
    pub allow_reserved: bool,
}

/// A way to write lists and objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `a,b`
    Simple,
    /// `.a,b`
    Label,
    /// `;name=a,b`
    Matrix,
    /// `name=a,b`
    Form,
    /// The items with this between them, in any part of a request: a space, a tab or `|`.
    Delimited(char),
    /// `name[key]=a`
    DeepObject,
    /// The value as JSON, for a parameter whose `content` is that.
    Json,
}

/// The body of an operation's requests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    /// Its `Content-Type`. It has no `*`.
    pub media_type: String,
    /// How the argument is written.
    pub kind: BodyKind,
}

/// How the argument `body` is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// As JSON.
    Json,
    /// An object as a form. A field that isn't listed has the style `form`, exploded.
    Form(BTreeMap<String, Spelling>),
    /// An object as a multipart body. A field that isn't listed is a default [`BodyPart`].
    Multipart(BTreeMap<String, BodyPart>),
    /// A string as it is, or `{"base64": ...}` as its bytes.
    Raw,
}

/// One field of a multipart body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BodyPart {
    /// Whether it is a file, or a list of files. A file is a string, or an object with `base64`
    /// and perhaps `filename` and `content_type`.
    pub is_file: bool,
    /// The `Content-Type` that the document gives it. It has no `*`.
    pub media_type: Option<String>,
    /// The style that the document gives it, if it gives one.
    pub spelling: Option<Spelling>,
}

/// What the document says of an operation's 2xx replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyKind {
    /// They are JSON, or empty, or it doesn't say.
    Json,
    /// They are text, so the result is a string.
    Text,
    /// They are bytes, so the result is `{"base64": ...}`.
    Binary,
}
