//! What a model reads.

use protoagent_generator::internal::{Definition, Detail};
use serde_json::json;

use crate::fixtures::observed_library;
use crate::support::{all, module, object, returning, signature, snapshot, tool};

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
        &[1400, 1100, 700, 300, 80, 40].map(page).concat(),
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
            budget > names.join(" ").len(),
            "{budget}"
        );
        assert!(
            prompt.text == whole || prompt.text.contains("eft out") || budget < 80,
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
