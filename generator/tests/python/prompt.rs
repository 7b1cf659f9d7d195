//! What a model reads.

use protoagent_generator::internal::{Definition, Detail, PythonModule, Tool};
use serde_json::json;

use crate::fixtures::observed_library;
use crate::support::{all, module, object, returning, signature, snapshot, tool};

const TERSE_HEADER: &str = "Import from `protoagent_tools`; synchronous; raise `ToolError`:\n";

#[test]
fn each_level_of_detail_reads_well() {
    let module = observed_library();
    for (name, detail) in [
        ("names", Detail::Names),
        ("signatures", Detail::Signatures),
        ("full", Detail::Full),
    ] {
        let prompt = module.prompt(&all, detail, None);
        assert_eq!(prompt.complete, detail != Detail::Names);
        snapshot("prompt", name, &prompt.text);
    }
}

#[test]
fn a_budget_steps_detail_down_and_says_so() {
    let module = observed_library();
    let page = |budget| {
        format!(
            "--- {budget}\n{}",
            module.prompt(&all, Detail::Full, Some(budget)).text
        )
    };
    snapshot(
        "prompt",
        "budgets",
        &[1600, 1500, 700, 300, 140, 102].map(page).concat(),
    );
}

#[test]
fn no_budget_is_exceeded_and_names_stay_while_they_fit() {
    let module = observed_library();
    let names: Vec<_> = module
        .catalog()
        .tools()
        .iter()
        .map(|tool| module.function_name(tool))
        .collect();
    let whole = module.prompt(&all, Detail::Full, None).text;
    for budget in (0..200).chain((200..whole.len() + 20).step_by(13)) {
        let prompt = module.prompt(&all, Detail::Full, Some(budget));
        assert!(prompt.text.chars().count() <= budget);
        assert_eq!(
            prompt.complete,
            names
                .iter()
                .all(|name| prompt.text.contains(&format!("{name}(")))
        );
        assert_eq!(
            names.iter().all(|name| prompt.text.contains(name)),
            budget > TERSE_HEADER.len() + names.join(" ").len(),
            "{budget}"
        );
        assert!(
            prompt.text == whole || prompt.text.contains("eft out") || budget < 140,
            "{}",
            prompt.text
        );
    }
}

#[test]
fn only_selected_tools_and_their_types_are_shown() {
    let module = observed_library();
    let text = module
        .prompt(
            &|tool| module.function_name(tool) == "tag",
            Detail::Full,
            None,
        )
        .text;
    assert!(
        text.contains("tag(**kwargs: str)") && !text.contains("ook") && !text.contains("observed"),
        "{text}"
    );
    assert_eq!(
        module.prompt(&|_| false, Detail::Signatures, None).text,
        "No tools are available.\n"
    );
}

#[test]
fn a_signature_is_one_bounded_line() {
    let wide = |inner: serde_json::Value| {
        object(
            (0..12)
                .map(|at| (format!("field_{at}"), inner.clone()))
                .collect(),
        )
    };
    let codes: Vec<_> = (0..2000).map(|at| format!("code\n{at}")).collect();
    let module = module([
        tool("deep", wide(wide(wide(json!({"type": "string"}))))),
        tool("long", object(json!({"code": {"enum": codes}}))),
    ]);
    for name in ["deep", "long"] {
        let signature = signature(&module, name);
        assert!(
            signature.starts_with(name) && signature.ends_with("-> Any") && signature.len() <= 700,
            "{signature}"
        );
        assert!(!signature.contains('\n'));
    }
}

#[test]
fn text_is_explained_only_where_a_function_returns_it() {
    let explains = |result| {
        let prompt = module([returning("t", result)]).prompt(&all, Detail::Full, None);
        prompt.text.contains("`Text` is a str")
    };
    assert!(explains(json!({"type": ["string", "null"]})));
    assert!(!explains(object(json!({"fullText": {"type": "string"}}))));
}

fn result_fields(definition: Definition) -> Option<String> {
    let module = module([definition]);
    module.result_fields(&module.catalog().tools()[0])
}

#[test]
fn only_a_result_with_fields_has_them_listed() {
    let issue = json!({
        "type": "object", "required": ["id"],
        "properties": {"id": {"type": "integer"}, "title": {"type": "string"}},
    });
    let listed = result_fields(returning("t", issue.clone()));
    assert_eq!(listed.as_deref(), Some("{id: int, title?: str}"));
    for other in [
        json!({"type": "array", "items": issue}),
        json!({"type": "object"}),
        json!({"type": "object", "additionalProperties": false}),
    ] {
        assert_eq!(
            result_fields(returning("t", other.clone())),
            None,
            "{other}"
        );
    }
    assert_eq!(result_fields(tool("t", issue)), None);
}

#[test]
fn a_result_that_is_widened_as_an_argument_still_lists_its_fields() {
    let mut labels = object(json!({"id": {"type": "integer"}}));
    labels["additionalProperties"] = json!({"type": "string"});
    let mut definition = tool("t", object(json!({"labels": labels})));
    definition.output_schema = Some(labels);
    assert_eq!(result_fields(definition).as_deref(), Some("{id: int, ...}"));
}

#[test]
fn a_results_fields_are_one_bounded_line() {
    let fields = (0..1000).map(|index| (format!("field\n{index}"), json!({"type": "string"})));
    let line = result_fields(returning("t", object(fields.collect()))).unwrap();
    assert!(
        line.starts_with('{') && line.len() < 1500 && !line.contains('\n'),
        "{line}"
    );
}

/// Tools of which `drop_shelf` and `wipe` are destructive.
fn shelves() -> PythonModule {
    module(
        ["count_books", "drop_shelf", "list_shelves", "wipe"].map(|name| {
            let mut definition = tool(name, object(json!({"shelf": {"type": "integer"}})));
            definition.destructive = matches!(name, "drop_shelf" | "wipe");
            definition
        }),
    )
}

#[test]
fn destructive_functions_are_marked_while_there_is_room() {
    let module = shelves();
    let page = |(detail, budget)| {
        let text = module.prompt(&all, detail, Some(budget)).text;
        format!("--- {detail:?} {budget}\n{text}")
    };
    let pages = [
        (Detail::Full, 1000),
        (Detail::Signatures, 1000),
        (Detail::Names, 1000),
        (Detail::Signatures, 400),
        (Detail::Signatures, 130),
        (Detail::Signatures, 110),
    ];
    snapshot("prompt", "destructive", &pages.map(page).concat());

    let harmless = |tool: &Tool| !tool.definition().destructive;
    for detail in [Detail::Names, Detail::Signatures, Detail::Full] {
        let text = module.prompt(&harmless, detail, None).text;
        assert!(text.contains("count_books") && !text.contains("destructive"));
    }
}

#[test]
fn every_form_says_once_how_functions_are_used() {
    for module in [observed_library(), shelves()] {
        for detail in [Detail::Names, Detail::Signatures, Detail::Full] {
            for budget in (80..2000).step_by(17) {
                let text = module.prompt(&all, detail, Some(budget)).text;
                for fact in ["`protoagent_tools`", "synchronous", "`ToolError`"] {
                    assert_eq!(text.matches(fact).count(), 1, "{budget}: {text}");
                }
            }
        }
    }
}

#[test]
fn no_description_is_said_twice() {
    let mode = json!({"$ref": "#/$defs/Mode"});
    let id = json!({"type": "integer", "description": "The row."});
    let variant = |kind| object(json!({"kind": {"const": kind}, "id": id}));
    let mut options = object(json!({"fast": {"type": "boolean"}}));
    options["description"] = "How to copy.".into();
    let mut input = object(json!({
        "first": mode,
        "second": mode,
        "options": options,
        "target": {"oneOf": [variant("a"), variant("b")]},
        "path": {"type": "string", "description": "Where it goes", "minLength": 1},
        "name": {"type": "string", "description": "What it is called."},
    }));
    input["$defs"] = json!({"Mode": {"enum": ["r", "w"], "description": "An access mode."}});
    let mut copy = tool("copy", input);
    copy.description = "Copies.\nArgs:\n  path (str): Where it goes.\n  name: Any.".to_owned();
    let text = module([copy]).prompt(&all, Detail::Full, None).text;
    for once in [
        "An access mode",
        "How to copy",
        "The row",
        "Where it goes",
        "path: Not empty",
        "What it is called",
    ] {
        assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
    }
}
