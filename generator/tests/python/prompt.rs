//! What a model reads.

use protoagent_generator::internal::Detail;
use serde_json::json;

use crate::fixtures::observed_library;
use crate::support::{all, catalog, object, snapshot, tool};

#[test]
fn each_level_of_detail_reads_well() {
    let catalog = observed_library();
    for (name, detail) in [
        ("names", Detail::Names),
        ("signatures", Detail::Signatures),
        ("full", Detail::Full),
    ] {
        let prompt = catalog.prompt(&all, detail, None);
        assert_eq!(prompt.complete, detail != Detail::Names);
        snapshot("prompt", name, &prompt.text);
    }
}

#[test]
fn a_budget_steps_detail_down_and_says_so() {
    let catalog = observed_library();
    let page = |budget| {
        format!(
            "--- {budget}\n{}",
            catalog.prompt(&all, Detail::Full, Some(budget)).text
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
    let catalog = observed_library();
    let names: Vec<_> = catalog
        .tools()
        .iter()
        .map(|tool| tool.python_name())
        .collect();
    let whole = catalog.prompt(&all, Detail::Full, None).text;
    for budget in (0..200).chain((200..whole.len() + 20).step_by(13)) {
        let prompt = catalog.prompt(&all, Detail::Full, Some(budget));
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
    let catalog = observed_library();
    let text = catalog
        .prompt(&|tool| tool.python_name() == "tag", Detail::Full, None)
        .text;
    assert!(
        text.contains("tag(**kwargs: str)") && !text.contains("ook") && !text.contains("observed"),
        "{text}"
    );
    assert_eq!(
        catalog.prompt(&|_| false, Detail::Signatures, None).text,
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
    let catalog = catalog([
        tool("deep", wide(wide(wide(json!({"type": "string"}))))),
        tool("long", object(json!({"code": {"enum": codes}}))),
    ]);
    for name in ["deep", "long"] {
        let signature = catalog.signature(name).unwrap();
        assert!(
            signature.starts_with(name) && signature.ends_with("-> Any") && signature.len() <= 700,
            "{signature}"
        );
        assert!(!signature.contains('\n'));
    }
}
