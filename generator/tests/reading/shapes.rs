use protoagent_generator::internal::read_mcp_tools;
use serde_json::json;

use crate::support::*;

#[test]
fn every_providers_shape_gives_one_definition() {
    let flat = stock("parameters");
    let bedrock =
        json!({"toolSpec": with(stock("inputSchema"), json!({"inputSchema": {"json": schema()}}))});
    let responses = with(
        flat.clone(),
        json!({"type": "function", "strict": true, "output_schema": null}),
    );
    let unnamed = json!({"description": DESCRIPTION, "parameters": schema()});
    for file in [
        flat.clone(),
        json!([flat]),
        json!([{"type": "function", "function": flat}]),
        json!({"model": "m", "messages": [], "functions": [flat]}),
        json!({"name": "an assistant", "description": "Helps.", "tools": [responses]}),
        json!([{"type": "namespace", "name": "depot", "description": "The depot.", "tools": [responses]}]),
        json!([with(
            stock("input_schema"),
            json!({"type": "custom", "cache_control": {"type": "ephemeral"}})
        )]),
        json!({"tools": [{"functionDeclarations": [flat]}], "toolConfig": {"functionCallingConfig": {"mode": "ANY"}}}),
        json!({"tools": {"function_declarations": [stock("parameters_json_schema")]}}),
        json!({"config": {"tools": [{"functionDeclarations": [stock("parametersJsonSchema")]}]}}),
        json!([with(
            stock("parameters_json_schema"),
            json!({"parameters": null, "response": null})
        )]),
        json!([bedrock]),
        json!({"modelId": "m", "toolConfig": {"tools": [bedrock, {"cachePoint": {"type": "default"}}]}}),
        json!([with(
            flat.clone(),
            json!({"parameters": schema().to_string()})
        )]),
        json!({"tools": {"stock": unnamed}}),
        json!({"stock": unnamed}),
        json!({"version": 3, "vendor": "someone else", "tools": [flat]}),
    ] {
        assert_eq!(definitions(file.to_string()), [expected()], "{file}");
    }
}

#[test]
fn mcp_shapes_return_text() {
    let tool = with(
        stock("inputSchema"),
        json!({"annotations": {"readOnlyHint": true}, "title": "Stock"}),
    );
    let reply = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}});
    let mut wanted = expected();
    (wanted.returns_text, wanted.read_only) = (true, true);
    for file in [
        tool.clone(),
        json!([tool]),
        json!({"tools": [tool]}),
        json!([reply]),
        reply.clone(),
    ] {
        assert_eq!(definitions(file.to_string()), [wanted.clone()], "{file}");
    }
    assert_eq!(
        definitions(format!("event: message\ndata: {reply}\n\n")),
        [wanted]
    );
}

#[test]
fn a_logged_conversation_gives_the_tools_of_every_page() {
    let page = |name| json!({"jsonrpc": "2.0", "id": 2, "result": {"tools": [{"name": name, "inputSchema": {}}]}});
    let hello = json!({"id": 1, "result": {"capabilities": {"tools": {}}, "serverInfo": {"name": "depot"}}});
    let request = json!({"id": 2, "method": "tools/list", "params": {}});
    assert_eq!(
        names(&definitions(format!(
            "{hello}\n{request}\n{}\n\n{}\n",
            page("b"),
            page("a")
        ))),
        ["b", "a"]
    );
}

#[test]
fn result_schemas_are_read_under_each_spelling() {
    for key in [
        "outputSchema",
        "output_schema",
        "response",
        "responseJsonSchema",
        "response_json_schema",
        "returns",
    ] {
        let file = with(stock("parameters"), json!({key: {"type": "integer"}}));
        assert_eq!(
            definitions(file.to_string())[0].output_schema,
            Some(json!({"type": "integer"})),
            "{key}"
        );
    }
    assert_eq!(
        definitions(with(stock("parameters"), json!({"returns": "a count"})).to_string()),
        [expected()]
    );
}

#[test]
fn a_tool_without_parameters_takes_no_arguments() {
    for file in [
        json!({"name": "ping"}),
        json!([{"name": "ping", "owner": "ops"}]),
        json!([{"type": "function", "name": "ping", "parameters": null}]),
        json!([{"type": "function", "function": {"name": "ping", "parameters": []}}]),
    ] {
        assert_eq!(
            definitions(file.to_string())[0].input_schema,
            json!({"type": "object", "properties": {}})
        );
    }
}

#[test]
fn entries_that_are_not_functions_are_passed_over() {
    let file = json!([
        {"type": "web_search"},
        {"type": "bash_20250124", "name": "bash"},
        {"type": "custom", "name": "sql", "description": "Takes free text.", "format": {"type": "text"}},
        {"type": "tool_search", "execution": "client", "description": "Finds tools.", "parameters": {}},
        {"googleSearch": {}},
        {"systemTool": {"name": "grounding"}},
        stock("parameters"),
    ]);
    assert_eq!(definitions(file.to_string()), [expected()]);
}

#[test]
fn an_empty_list_is_usable_and_an_unrelated_file_is_not() {
    assert_eq!(definitions("[]"), []);
    assert_eq!(definitions(r#"{"tools": []}"#), []);
    for file in [
        r#"{"name": "app", "version": "1.0.0"}"#,
        r#"{"type": "object"}"#,
        "[1, 2]",
        "[{}]",
        "some prose",
    ] {
        assert!(
            refusal(file).contains("tools.json holds no tool definitions"),
            "{file}"
        );
    }
}

#[test]
fn namespaces_qualify_only_the_names_that_clash() {
    let group = |name, own| json!({"type": "namespace", "name": name, "tools": [{"name": "find"}, {"name": own}]});
    let found = definitions(json!([group("crm", "call"), group("wiki", "edit")]).to_string());
    assert_eq!(names(&found), ["crm_find", "call", "wiki_find", "edit"]);
    assert_eq!(found[0].source_name, "find");
}

#[test]
fn a_bad_entry_leaves_the_others() {
    let loaded =
        read(json!([{"name": "a", "paramters": {}}, 7, stock("parameters")]).to_string()).unwrap();
    assert_eq!(
        (loaded.definitions, loaded.faults.len()),
        (vec![expected()], 2)
    );
}

#[test]
fn a_map_of_tools_loses_none_in_silence() {
    let loaded = read("tools:\n  a: {description: A.}\n  b:\n  c: {}\n").unwrap();
    assert_eq!(
        (names(&loaded.definitions), loaded.faults.len()),
        (vec!["a", "c"], 1)
    );
    assert_eq!(definitions("tools: {googleSearch: {}}"), []);
}

#[test]
fn a_server_list_is_told_from_a_tool_list() {
    assert!(refusal(r#"{"mcpServers": {}}"#).contains("--mcp-config"));
}

#[test]
fn live_tools_are_named_after_their_server() {
    let tools = vec![
        json!({"name": "stock", "inputSchema": schema(), "annotations": {"readOnlyHint": true}}),
        json!({"name": "depot_move", "annotations": {"readOnlyHint": "true"}, "descriptions": "not ours to judge"}),
        json!({"name": "depots", "_meta": {"protoagent": {"source": "builtin", "sourceName": "x", "result": "json"}}}),
        json!({"inputSchema": {}}),
    ];
    let loaded = read_mcp_tools("depot", tools);
    assert_eq!(
        names(&loaded.definitions),
        ["depot_stock", "depot_move", "depot_depots"]
    );
    let details: Vec<_> = loaded
        .definitions
        .iter()
        .map(|tool| (&*tool.source_name, tool.read_only))
        .collect();
    assert_eq!(
        details,
        [("stock", true), ("depot_move", false), ("depots", false)]
    );
    assert!(
        loaded
            .definitions
            .iter()
            .all(|tool| tool.source.to_string() == "mcp:depot" && tool.returns_text)
    );
    assert_eq!(loaded.faults.len(), 1);
}
