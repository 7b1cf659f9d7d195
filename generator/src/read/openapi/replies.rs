//! What an operation returns.

use serde_json::json;

use super::document::{Document, Node};
use super::media::{self, JSON, Media, MediaKind};
use super::operation::ReplyKind;
use super::paths::Endpoint;
use super::placed::Placed;
use super::schemas::SchemaReader;
use crate::lists::distinct;

/// An operation's 2xx replies.
pub struct Replies {
    pub kind: ReplyKind,
    pub accept: Vec<String>,
    /// `None` if the document doesn't say, so that the result is any JSON.
    pub schema: Option<Placed>,
}

pub fn read<'a>(
    document: &Document<'a>,
    schemas: &mut SchemaReader<'_, 'a>,
    endpoint: &Endpoint<'a>,
) -> Replies {
    let responses = endpoint.node.get("responses");
    let (mut kinds, mut accept) = (Vec::new(), Vec::new());
    let mut types: Vec<Placed> = Vec::new();
    let (mut is_unsaid, mut may_have_body) = (false, false);
    for (status, written) in successes(&responses) {
        let Ok(response) = document.object(&written, "a response") else {
            // As a schema, a broken reference costs only the result's type, and gets its warning.
            let schema = json!({"$ref": written.text("$ref")});
            is_unsaid |= written.text("$ref").is_none();
            types.push(Placed::new(schema, &written));
            continue;
        };
        let has_no_body = endpoint.method == "head" || matches!(status, "204" | "205");
        let Some(media) = chosen_media(document, endpoint, &response).filter(|_| !has_no_body)
        else {
            may_have_body |= !has_no_body;
            types.push(Placed::new(json!({"type": "null"}), &response));
            continue;
        };
        let kind = kind_of(&media, schemas);
        is_unsaid |= kind == ReplyKind::Json && media.schema.is_absent();
        types.push(match kind {
            ReplyKind::Json => schemas.read(&media.schema),
            ReplyKind::Text => Placed::new(json!({"type": "string"}), &media.schema),
            ReplyKind::Binary => Placed::new(media::bytes_schema(), &media.schema),
        });
        accept.push(match kind {
            ReplyKind::Json => media.name_or(JSON),
            _ => media.name.to_owned(),
        });
        kinds.push(kind);
    }

    // Many documents describe no body for a reply that has one, and `None` would drop it.
    is_unsaid |= may_have_body && kinds.is_empty();

    let by_preference = [ReplyKind::Json, ReplyKind::Text, ReplyKind::Binary];
    let kind = by_preference.into_iter().find(|kind| kinds.contains(kind));
    Replies {
        kind: kind.unwrap_or(ReplyKind::Json),
        accept: distinct(accept),
        schema: union(types, &responses).filter(|_| !is_unsaid),
    }
}

/// The 2xx responses. `default` is most often an error, so it counts only where it is alone.
fn successes<'a>(responses: &Node<'a>) -> Vec<(&'a str, Node<'a>)> {
    let listed = responses.entries();
    let mut all: Vec<_> = listed.filter(|(key, _)| !key.starts_with("x-")).collect();
    if !matches!(all[..], [("default", _)]) {
        all.retain(|(status, _)| status.starts_with('2'));
    }
    all
}

fn chosen_media<'a>(
    document: &Document<'a>,
    endpoint: &Endpoint<'a>,
    response: &Node<'a>,
) -> Option<Media<'a>> {
    if !document.is_swagger() {
        return media::in_content(response);
    }
    let media = media::among(&media::listed(document, endpoint, "produces"), response);
    // An operation that produces only a file often gives it no schema.
    let is_file = endpoint.node.value.get("produces").is_some() && media.kind >= MediaKind::Text;
    (is_file || !media.schema.is_absent()).then_some(media)
}

fn kind_of<'a>(media: &Media<'a>, schemas: &SchemaReader<'_, 'a>) -> ReplyKind {
    match media.kind {
        MediaKind::Text | MediaKind::Form if !schemas.is_binary(&media.schema) => ReplyKind::Text,
        MediaKind::Json | MediaKind::Unstated if !schemas.is_binary(&media.schema) => {
            ReplyKind::Json
        }
        _ => ReplyKind::Binary,
    }
}

/// One schema that admits what any of them does. `None` if there are none.
fn union(mut types: Vec<Placed>, responses: &Node) -> Option<Placed> {
    let mut seen = foldhash::HashSet::default();
    types.retain(|one| seen.insert(one.schema.clone()));
    if types.len() < 2 {
        return types.pop();
    }
    let mut placed = Placed::new(json!({}), responses);
    let mut branches = Vec::new();
    for (index, one) in types.into_iter().enumerate() {
        branches.push(one.nest(&format!("/anyOf/{index}"), &mut placed.origins));
    }
    placed.schema["anyOf"] = branches.into();
    Some(placed)
}
