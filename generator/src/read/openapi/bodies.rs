//! An operation's request body.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::document::{Document, Node};
use super::media::{self, BYTES, FORM, JSON, MULTIPART, Media, MediaKind};
use super::operation::{Body, BodyKind, BodyPart, Location, Spelling, Style};
use super::parameters::{Declared, own_schema, spelling};
use super::paths::Endpoint;
use super::placed::{Fields, Placed};
use super::schemas::SchemaReader;
use crate::diagnostic::Diagnostic;
use crate::json::{has_any, items};

/// A body as a tool takes it.
pub struct BodyArgument {
    pub body: Body,
    pub schema: Placed,
    pub is_required: bool,
}

pub struct BodyReader<'r, 'd, 'a> {
    pub document: &'d Document<'a>,
    pub schemas: &'r mut SchemaReader<'d, 'a>,
}

impl<'a> BodyReader<'_, '_, 'a> {
    /// The body of an operation with these parameters, if it has one.
    pub fn read(
        &mut self,
        endpoint: &Endpoint<'a>,
        declared: &[Declared<'a>],
    ) -> Result<Option<BodyArgument>, Diagnostic> {
        if self.document.is_swagger() {
            let consumes = media::listed(self.document, endpoint, "consumes");
            return match declared.iter().find(|one| one.place == "body") {
                Some(Declared { node, .. }) => self.body(node, &media::among(&consumes, node)),
                None => self.form_data(endpoint, declared, &consumes),
            };
        }
        let written = endpoint.node.get("requestBody");
        if written.is_absent() {
            return Ok(None);
        }
        let node = self.document.object(&written, "a request body")?;
        // Some frameworks offer each body in every media type, and only this one can carry a file.
        let with_file = media::multipart_in(&node).filter(|media| self.has_file(&media.schema));
        match with_file.or_else(|| media::in_content(&node)) {
            Some(media) => self.body(&node, &media),
            None => Ok(None),
        }
    }

    fn body(
        &mut self,
        node: &Node<'a>,
        media: &Media<'a>,
    ) -> Result<Option<BodyArgument>, Diagnostic> {
        let raw = |schema, otherwise| {
            let schema = Placed::new(schema, &media.schema);
            (media.name_or(otherwise), BodyKind::Raw, schema)
        };
        let text_or_bytes = json!({"anyOf": [{"type": "string"}, media::bytes_schema()]});
        let (media_type, kind, mut schema) = match media.kind {
            _ if self.schemas.is_binary(&media.schema) => raw(text_or_bytes, BYTES),
            MediaKind::Unstated if media.schema.is_absent() => raw(text_or_bytes, BYTES),
            MediaKind::Bytes => raw(text_or_bytes, BYTES),
            MediaKind::Text => raw(json!({"type": "string"}), "text/plain"),
            MediaKind::Json | MediaKind::Unstated => {
                let schema = self.schemas.read(&media.schema);
                (media.name_or(JSON), BodyKind::Json, schema)
            }
            MediaKind::Form => {
                let kind = BodyKind::Form(self.spellings(media)?);
                (media.name_or(FORM), kind, self.object(&media.schema))
            }
            MediaKind::Multipart => {
                let (parts, schema) = self.multipart(media)?;
                (MULTIPART.to_owned(), BodyKind::Multipart(parts), schema)
            }
        };
        schema.describe(node);
        Ok(Some(BodyArgument {
            body: Body { media_type, kind },
            schema,
            is_required: node.flag("required") == Some(true),
        }))
    }

    /// The schema of a form, which is an object if it doesn't say.
    fn object(&mut self, node: &Node<'a>) -> Placed {
        if node.is_absent() {
            return Placed::new(json!({"type": "object"}), node);
        }
        self.schemas.read(node)
    }

    /// The spelling of each field whose `encoding` gives one.
    fn spellings(&self, media: &Media<'a>) -> Result<BTreeMap<String, Spelling>, Diagnostic> {
        let mut spellings = BTreeMap::new();
        for (name, encoding) in media.encoding.entries() {
            let mut spelling = spelling(self.document, &encoding, Location::Query)?;
            if !has_any(encoding.value, &["style", "explode", "allowReserved"]) {
                let content = encoding.text("contentType").map(MediaKind::of);
                if media.kind != MediaKind::Form || content != Some(MediaKind::Json) {
                    continue;
                }
                spelling.style = Style::Json;
            }
            spellings.insert(name.to_owned(), spelling);
        }
        Ok(spellings)
    }

    fn multipart(
        &mut self,
        media: &Media<'a>,
    ) -> Result<(BTreeMap<String, BodyPart>, Placed), Diagnostic> {
        let mut parts: BTreeMap<String, BodyPart> = BTreeMap::new();
        for (name, spelling) in self.spellings(media)? {
            parts.entry(name).or_default().spelling = Some(spelling);
        }
        for (name, encoding) in media.encoding.entries() {
            let listed = encoding.text("contentType").unwrap_or_default().split(',');
            let mut exact = listed.map(str::trim).filter(|it| !it.contains('*'));
            if let Some(first) = exact.find(|it| !it.is_empty()) {
                parts.entry(name.to_owned()).or_default().media_type = Some(first.to_owned());
            }
        }

        if !self.has_file(&media.schema) {
            return Ok((parts, self.object(&media.schema)));
        }
        let (fields, required) = self.fields_of(&media.schema);
        // Only here is a file more than a string, so this body has a schema of its own.
        let mut object = Fields::default();
        for (name, field) in fields {
            let files = self.files(&field);
            if files.is_some() {
                parts.entry(name.to_owned()).or_default().is_file = true;
            }
            let schema = files.unwrap_or_else(|| self.schemas.read(&field));
            object.add(name, schema, required.contains(&name));
        }
        Ok((parts, object.finish(&media.schema, false)))
    }

    fn has_file(&self, schema: &Node<'a>) -> bool {
        let (fields, _) = self.fields_of(schema);
        fields.values().any(|field| self.files(field).is_some())
    }

    /// The fields that an object or one of its alternatives has, and the names that it requires.
    fn fields_of(&self, schema: &Node<'a>) -> (BTreeMap<&'a str, Node<'a>>, Vec<&'a str>) {
        let certain = self.schemas.parts(schema);
        let names = certain.iter().flat_map(|it| items(&it.value["required"]));
        let required = names.filter_map(Value::as_str).collect();
        let branches = certain.iter().flat_map(branches);
        let possible: Vec<_> = branches.flat_map(|it| self.schemas.parts(&it)).collect();
        let mut fields = BTreeMap::new();
        for part in certain.iter().chain(&possible) {
            for (name, field) in part.get("properties").entries() {
                fields.entry(name).or_insert(field);
            }
        }
        (fields, required)
    }

    /// The schema for a field that is a file or a list of files.
    fn files(&self, field: &Node<'a>) -> Option<Placed> {
        let is_file = |node: &Node<'a>| {
            let is_raw = node.text("contentEncoding").is_none()
                && node.text("contentMediaType").map(MediaKind::of) > Some(MediaKind::Json);
            is_raw || self.schemas.is_binary(node)
        };
        let mut forms = self.schemas.parts(field);
        forms.extend(forms.iter().flat_map(branches).collect::<Vec<_>>());
        let list = || json!({"type": "array", "items": media::file_schema()});
        let is_list = forms.iter().any(|form| is_file(&form.get("items")));
        let schema = match (forms.iter().any(is_file), is_list) {
            (true, true) => json!({"anyOf": [media::file_schema(), list()]}),
            (true, false) => media::file_schema(),
            (false, true) => list(),
            (false, false) => return None,
        };
        let mut placed = Placed::new(schema, field);
        placed.describe(field);
        Some(placed)
    }

    /// The body that Swagger's `formData` parameters make, if there are any.
    fn form_data(
        &mut self,
        endpoint: &Endpoint<'a>,
        declared: &[Declared<'a>],
        consumes: &[&str],
    ) -> Result<Option<BodyArgument>, Diagnostic> {
        let mut object = Fields::default();
        let mut spellings = BTreeMap::new();
        let mut parts = BTreeMap::new();
        for Declared { name, node, .. } in declared.iter().filter(|it| it.place == "formData") {
            let files = self.files(node);
            let spelling = spelling(self.document, node, Location::Query)?;
            let part = BodyPart {
                is_file: files.is_some(),
                media_type: None,
                spelling: files.is_none().then_some(spelling),
            };
            let mut schema = files.unwrap_or_else(|| own_schema(self.schemas, node));
            schema.describe(node);
            object.add(name, schema, node.flag("required") == Some(true));
            spellings.insert((*name).to_owned(), spelling);
            parts.insert((*name).to_owned(), part);
        }
        if parts.is_empty() {
            return Ok(None);
        }

        let takes = |kind| consumes.iter().any(|name| MediaKind::of(name) == kind);
        let has_file = parts.values().any(|part| part.is_file);
        let (name, kind) = if has_file || (takes(MediaKind::Multipart) && !takes(MediaKind::Form)) {
            (MULTIPART, BodyKind::Multipart(parts))
        } else {
            (FORM, BodyKind::Form(spellings))
        };
        let media_type = name.to_owned();
        Ok(Some(BodyArgument {
            body: Body { media_type, kind },
            is_required: object.requires_some(),
            schema: object.finish(&endpoint.node, true),
        }))
    }
}

fn branches<'a>(schema: &Node<'a>) -> Vec<Node<'a>> {
    let (any_of, one_of) = (schema.get("anyOf"), schema.get("oneOf"));
    any_of.items().chain(one_of.items()).collect()
}
