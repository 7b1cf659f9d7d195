//! An operation is a tool like any other.

use protoagent_tools::{Decision, Host, RunOptions, Settings};
use serde_json::json;

use super::{Api, assert_has};
use crate::support::python;

#[test]
fn selectors_choose_among_its_operations() {
    let api = Api::shop();
    let bridged = |flags: &[&str]| api.printed_with("print(*dir(tools))", flags);
    assert_eq!(
        bridged(&["--allow=openapi:shop:read-only", "--deny=shop_get_card"]),
        "shop_echo shop_export_orders shop_get_order shop_list_orders"
    );
    assert_eq!(
        bridged(&["--allow=openapi:shop", "--deny=openapi:shop:read-only"]),
        "shop_add_note shop_add_photos shop_create_order shop_delete_order"
    );
    let script = "print(repr(failure(tools, 'shop_delete_order', code='a')))";
    let printed = api.printed_with(script, &["--allow=openapi:shop:read-only"]);
    assert_has(&printed, &["ToolBlockedError"]);
    assert!(!api.requests().contains(&json!("DELETE /orders/a")));
}

#[test]
fn a_selector_of_the_wrong_kind_is_an_error_and_not_a_denial_that_does_nothing() {
    let api = Api::shop();
    for word in ["mcp:shop", "shop", "openapi:shops"] {
        let done = api.cli(&["list", "--allow=openapi:shop", "--deny", word]);
        done.expect(2, &["can't deny", "`openapi:shop`"]);
    }
    let done = api.cli(&["list", "--allow=openapi:shop:readonly"]);
    done.expect(2, &["`openapi:shop:read-only`"]);
}

#[test]
fn an_api_that_is_not_selected_is_not_read() {
    let api = Api::shop();
    let script = "import protoagent_tools as t\nprint(hasattr(t, 'with_response'))";
    assert_eq!(api.printed_with(script, &[]), "False");
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn writes_wait_for_a_person_and_every_call_is_validated_and_audited() {
    let api = Api::shop();
    let mut settings = Settings::load(api.project.path("config.toml")).unwrap();
    settings.python = Some(python());
    settings.allow = vec!["openapi:shop".into()];
    settings.ask = vec!["openapi:shop:writes".into()];
    settings.audit = Some(api.project.path("audit.jsonl"));
    let host = Host::new(settings).unwrap();
    let options = RunOptions::default().approver(|_| async { Decision::No });
    let script = "\
shop_get_order('a')
for call in lambda: shop_delete_order('a'), lambda: shop_list_orders(page='x'):
    try: call()
    except ToolError as error: print(type(error).__name__)";
    let outcome = host.run_with(script, &options).await.unwrap();
    assert_eq!(outcome.stdout, "ToolBlockedError\nToolArgumentError\n");
    host.close().await;

    assert_eq!(api.requests(), ["GET /openapi.json", "GET /orders/a"]);
    let rows = api.project.json_lines("audit.jsonl");
    let rows = rows
        .iter()
        .map(|row| json!([row["success"], row["approval"]]));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            json!([true, null]),
            json!([false, "declined"]),
            json!([false, null])
        ]
    );
}

#[test]
fn it_is_searched_described_and_tried_by_the_doctor() {
    let api = Api::shop();
    let found = api.cli(&["search", "two to a page", "--allow=openapi:shop"]);
    assert!(found.stdout.starts_with("shop_list_orders("), "{found:?}");
    let described = api.cli(&["describe", "shop", "--allow=openapi:shop"]);
    assert_has(&described.stdout, &["shop_echo", "Prices are in cents."]);
    let prompt = api.cli(&["preview", "--lang=prompt"]);
    assert_has(&prompt.stdout, &["with_response(function"]);
    assert_has(&api.cli(&["doctor"]).stdout, &["shop has 9 tools"]);
}

#[test]
fn a_pulled_api_generates_the_same_code_and_diff_sees_a_change() {
    let api = Api::recorder(json!({}));
    api.cli(&["pull", "--out", "saved.json"]).expect(0, &[]);
    for language in ["--lang=python", "--lang=rust"] {
        let saved = api
            .project
            .cli(&["preview", language, "--schemas=saved.json"]);
        assert_eq!(saved.stdout, api.cli(&["preview", language]).stdout);
    }
    api.cli(&["diff", "saved.json"]).expect(0, &[]);

    let document = api.project.read("recorder.yaml");
    let changed = document.replace("items: {type: string}", "items: {type: integer}");
    api.project.write("recorder.yaml", changed);
    let diff = api.cli(&["diff", "saved.json"]);
    assert_has(&diff.expect(1, &[]).stdout, &["r_styles"]);
}

#[test]
fn the_names_file_renames_an_operation() {
    let api = Api::recorder(json!({}));
    api.cli(&["generate", "--names=names.toml"]).expect(0, &[]);
    let names = api.project.read("names.toml");
    assert_has(&names, &["openapi:r/get"]);
    let renamed = names.replace("\"r_get\"", "\"fetch_thing\"");
    api.project.write("names.toml", renamed);
    api.printed_with("fetch_thing('a')", &["--allow=r_get", "--names=names.toml"]);
    assert_eq!(api.lines(), ["GET /v1/things/a"]);
}
