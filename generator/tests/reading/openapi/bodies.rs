//! Request bodies.

use protoagent_generator::internal::{BodyKind, BodyPart, Style};
use serde_json::{Value, json};

use super::*;

fn sending(content: Value, schemas: Value) -> Usable {
    Usable::new(&posting(
        json!({"requestBody": {"required": true, "content": content}}),
        json!({"components": {"schemas": schemas}}),
    ))
}

fn kind(api: &Usable) -> &BodyKind {
    &api.operation().body.as_ref().unwrap().kind
}

#[test]
fn json_is_preferred_then_a_form_then_parts() {
    let mut offered = vec![
        "application/zip",
        "text/csv",
        "multipart/form-data",
        "application/x-www-form-urlencoded",
        "application/merge-patch+json",
        "application/json; charset=utf-8",
    ];
    while let Some(&best) = offered.last() {
        let content = offered.iter().map(|name| (*name, json!({"schema": {}})));
        let api = sending(content.collect(), json!({}));
        assert_eq!(api.operation().body.as_ref().unwrap().media_type, best);
        offered.pop();
    }
}

#[test]
fn a_raw_body_is_text_or_bytes() {
    let api = sending(
        json!({"*/*": {"schema": named("Blob")}}),
        json!({"Blob": {"type": "string", "format": "binary"}}),
    );
    let body = api.operation().body.as_ref().unwrap();
    assert_eq!(
        (&*body.media_type, &body.kind),
        ("application/octet-stream", &BodyKind::Raw)
    );
    assert!(api.takes(json!({"body": "text"})) && api.takes(json!({"body": {"base64": "AA=="}})));
    assert!(!api.takes(json!({"body": {"name": "a"}})) && !api.takes(json!({})));

    let any = sending(json!({"*/*": {"schema": {"type": "object"}}}), json!({}));
    assert_eq!(kind(&any), &BodyKind::Json);
}

#[test]
fn files_are_found_through_references_and_lists() {
    let file = json!({"type": "string", "format": "binary"});
    let api = sending(
        json!({"multipart/form-data": {
            "schema": named("Upload"),
            "encoding": {"cover": {"contentType": "image/*, image/png"}, "tags": {"explode": false}},
        }}),
        json!({
            "Base": {"required": ["cover"], "properties": {"cover": file}},
            "Upload": {"allOf": [named("Base"), {"properties": {
                "pages": {"type": "array", "items": {"type": "string", "contentMediaType": "image/png"}},
                "tags": {"type": "array"},
            }}]},
        }),
    );
    let BodyKind::Multipart(parts) = kind(&api) else {
        panic!("{:?}", kind(&api));
    };
    let cover = BodyPart {
        is_file: true,
        media_type: Some("image/png".into()),
        spelling: None,
    };
    assert_eq!(parts["cover"], cover);
    assert!(parts["pages"].is_file && !parts["tags"].is_file);
    assert!(!parts["tags"].spelling.unwrap().explode);
    let page = json!({"base64": "AA==", "filename": "a.png", "content_type": "image/png"});
    assert!(api.takes(json!({"body": {"cover": "text", "pages": [page]}})));
    assert!(!api.takes(json!({"body": {"pages": []}})));
}

#[test]
fn a_forms_fields_have_their_encodings() {
    let encoding =
        json!({"a": {"style": "deepObject"}, "b": {"contentType": "application/json"}, "c": {}});
    let api = sending(
        json!({"application/x-www-form-urlencoded": {"encoding": encoding}}),
        json!({}),
    );
    let BodyKind::Form(fields) = kind(&api) else {
        panic!("{:?}", kind(&api));
    };
    let styles = fields.values().map(|it| it.style);
    assert_eq!(styles.collect::<Vec<_>>(), [Style::DeepObject, Style::Json]);
    assert!(!api.takes(json!({"body": "a=1"})));
}

#[test]
fn swaggers_body_and_form_parameters_are_the_body() {
    let swagger = |parameters: Value| {
        let more = json!({"swagger": "2.0", "consumes": ["text/plain", "application/json"]});
        Usable::new(&posting(json!({"parameters": parameters}), more))
    };
    let whole = swagger(json!([{"name": "count", "in": "body", "schema": {"type": "integer"}}]));
    assert_eq!(whole.signature(), "api_x(body?: int) -> Any");
    assert_eq!(kind(&whole), &BodyKind::Json);

    let note = json!({"name": "note", "in": "formData", "type": "string", "required": true});
    let form = swagger(json!([note]));
    assert_eq!(form.signature(), "api_x(body: {note: str}) -> Any");
    assert!(matches!(kind(&form), BodyKind::Form(_)));

    let upload = swagger(json!([note, {"name": "scan", "in": "formData", "type": "file"}]));
    assert!(matches!(kind(&upload), BodyKind::Multipart(parts) if parts["scan"].is_file));
    assert!(upload.takes(json!({"body": {"note": "", "scan": {"base64": ""}}})));
}

#[test]
fn parts_are_preferred_where_one_is_a_file() {
    let media =
        json!({"schema": {"properties": {"avatar": {"type": "string", "format": "binary"}}}});
    let api = sending(
        json!({"application/json": media, "multipart/form-data": media}),
        json!({}),
    );
    assert!(matches!(kind(&api), BodyKind::Multipart(parts) if parts["avatar"].is_file));
}
