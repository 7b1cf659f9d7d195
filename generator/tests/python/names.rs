//! Names of functions, parameters and types.

use protoagent_generator::internal::{PythonModule, Tool};
use serde_json::{Map, Value, json};

use crate::support::{Project, all, module, object, python_call, returning, tool};

fn strings<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    Value::Object(
        names
            .into_iter()
            .map(|name| (name.to_owned(), json!({"type": "string"})))
            .collect(),
    )
}

fn type_names(module: &PythonModule, selected: &dyn Fn(&Tool) -> bool) -> Vec<String> {
    let exports = module.exports(selected).into_iter();
    let generated = exports.take_while(|name| name != "tools");
    generated
        .filter(|name| name.starts_with(char::is_uppercase))
        .collect()
}

#[test]
fn every_tool_has_a_function_of_its_own() {
    let names = [
        ("get_user", "get_user"),
        ("get-user", "get_user_2"),
        ("getUser", "get_user_3"),
        ("files__read", "files__read"),
        ("list", "list_"),
        ("from", "from_"),
        ("tools", "tools_"),
        ("annotations", "annotations_"),
        ("_call", "call"),
        ("2fa.check", "tool_2fa_check"),
        ("+1", "plus_1"),
        ("-1", "minus_1"),
        ("…", "tool"),
        ("Text", "text"),
        ("file", "file"),
        ("ﬁle", "file_2"),
        ("検索", "検索"),
        ("json", "json"),
        ("socket", "socket"),
    ];
    let module = module(names.map(|(name, _)| tool(name, json!({}))));
    let mut script = String::new();
    for (name, python) in names {
        assert_eq!(
            module.function_name(module.catalog().get(name).unwrap()),
            python
        );
        script += &format!("assert {python}()['tool'] == tools({name:?})['tool'] == {name:?}\n");
    }
    let project = Project::new(&module);
    project.run(&script);
    project.assert_mypy("");
    project.assert_lint_free();
}

#[test]
fn parameters_keep_their_spelling_where_python_allows() {
    let names = [
        ("sortBy", "sortBy"),
        ("sort_by", "sort_by"),
        ("sort-by", "sort_by_2"),
        ("in", "in_2"),
        ("in_", "in_"),
        ("type", "type"),
        ("self", "self"),
        ("gen", "gen"),
        ("None", "None_"),
        ("3d", "_3d"),
        ("", "arg"),
        ("+1", "plus_1"),
        ("-1", "minus_1"),
        ("$skip", "skip"),
        ("µ", "μ_2"),
        ("μ", "μ"),
        ("__debug__", "_debug__"),
        ("_call", "_call"),
        ("_call_", "_call_"),
        ("_OMITTED", "_OMITTED"),
        ("kwargs", "kwargs"),
        ("Text", "Text"),
        ("str", "str"),
        ("dict", "dict"),
        ("tools", "tools"),
        ("date>=", "date_gt_eq"),
    ];
    let mut schema = object(strings(names.map(|(name, _)| name)));
    schema["additionalProperties"] = true.into();
    let module = module([
        tool("flat", schema.clone()),
        tool("nested", object(json!({"v": schema}))),
    ]);
    for (name, python) in names {
        assert!(
            module
                .parameters(&module.catalog().tools()[0])
                .contains(&(name.to_owned(), python.to_owned())),
            "{name} is not {python}"
        );
    }
    let flat = Value::Object(
        names
            .iter()
            .map(|(name, _)| ((*name).to_owned(), json!(name)))
            .collect::<Map<_, _>>(),
    );
    let sent = [flat.clone(), json!({"v": flat})];
    let script = format!(
        "{}\n{}\n",
        python_call(&module, &module.catalog().tools()[0], &sent[0]),
        python_call(&module, &module.catalog().tools()[1], &sent[1])
    );
    let project = Project::new(&module);
    assert_eq!(project.run(&script), sent);
    project.assert_mypy(&script);
    project.assert_pyright(&script);
    project.assert_lint_free();
}

#[test]
fn any_character_gives_a_name_that_the_oldest_python_reads_the_same() {
    let characters: Vec<char> = ('\u{80}'..='\u{1_2000}')
        .filter(|c| !matches!(c, '\u{3500}'..='\u{9f00}' | '\u{ad00}'..='\u{d700}'))
        .collect();
    let name = |c: &char| format!("{c}a{c}");
    let names: Vec<String> = characters.iter().map(name).collect();
    let module = module([tool(
        "t",
        json!({"properties": strings(names.iter().map(String::as_str))}),
    )]);
    let project = Project::with_stub("");
    let chosen: Vec<_> = module
        .parameters(&module.catalog().tools()[0])
        .iter()
        .map(|(_, python)| python.as_str())
        .collect();
    project.write("names.txt", &chosen.join("\n"));
    project.run_alone(
        "
import unicodedata
with open('names.txt', encoding='utf-8') as file:
    names = file.read().split('\\n')
bad = [ascii(name) for name in names if not name.isidentifier() or unicodedata.normalize('NFKC', name) != name]
assert not bad and len(set(names)) == len(names), bad
",
    );
}

#[test]
fn importing_everything_shadows_no_builtin() {
    let project = Project::with_stub("");
    let mut names = std::collections::BTreeSet::new();
    for python in crate::support::PYTHONS {
        let listed = project
            .command(python)
            .args(["-c", "import builtins; print(*dir(builtins))"])
            .output()
            .unwrap();
        names.extend(
            String::from_utf8(listed.stdout)
                .unwrap()
                .split_whitespace()
                .map(str::to_owned),
        );
    }
    // Python 3.15 added these. Reserving them would rename functions and types that scripts use.
    names.remove("sentinel");
    names.remove("ImportCycleError");
    let titled = |name: &String| json!({"title": name, "type": "object", "properties": {"a": {}}});
    let module = module(names.iter().map(|name| returning(name, titled(name))));
    project.write("protoagent_tools.py", &module.stub(&all));
    project.run(&format!("assert not set(stub.__all__) & {names:?}"));
}

#[test]
fn types_are_named_from_definitions_titles_and_paths() {
    let shape = |key: &str| object(strings([key]));
    let mut schema = object(json!({
        "a": {"$ref": "#/$defs/app__models__Invoice"},
        "b": {"$ref": "#/$defs/Text"},
        "c": {"title": "Tax rate", "type": "object", "properties": {"percent": {}}},
        "line_entries": {"type": "array", "items": shape("sku")},
        "options": shape("draft"),
        "payer": {"$ref": "#/$defs/__schema0"},
        "target": {"anyOf": [shape("id"), shape("slug")]},
    }));
    schema["$defs"] = json!({"app__models__Invoice": shape("total"), "Text": shape("words"), "__schema0": shape("iban")});
    let module = module([
        tool("bill", schema),
        returning("one", shape("status")),
        returning("two", shape("status")),
    ]);
    let expected = [
        "BillOptions",
        "BillText",
        "Invoice",
        "LineEntry",
        "Payer",
        "StatusResult",
        "TargetById",
        "TargetBySlug",
        "TaxRate",
        "OneResult",
        "TwoResult",
    ];
    assert_eq!(type_names(&module, &all), expected);
}

#[test]
fn a_selection_moves_no_name_and_writes_only_its_own_types() {
    let filtered = |key: &str| object(json!({"filter": object(strings([key]))}));
    let module = module([
        tool("find_bugs", filtered("a")),
        tool("find-bugs", filtered("b")),
        tool("find_docs", filtered("c")),
    ]);
    let stub = module.stub(&|tool| tool.definition().name != "find_bugs");
    assert!(stub.contains("def find_bugs_2(") && !stub.contains("def find_bugs("));
    assert_eq!(
        type_names(&module, &|tool| tool.definition().name == "find_docs"),
        ["FindDocsFilter"]
    );
}

#[test]
fn a_model_with_a_schema_for_each_way_is_named_for_its_way() {
    let invoice = |total: Value| json!({"title": "Invoice", "type": "object", "properties": {"total": total}});
    let add = tool(
        "add_invoice",
        object(json!({"invoice": invoice(json!({"type": ["number", "string"]}))})),
    );
    let module = module([
        add,
        returning("get_invoice", invoice(json!({"type": "string"}))),
    ]);
    assert_eq!(type_names(&module, &all), ["InvoiceInput", "InvoiceOutput"]);
}

#[test]
fn the_exports_are_what_python_finds_in_all() {
    let module = crate::fixtures::observed_library();
    let exports = module.exports(&all);
    Project::new(&module).run(&format!("assert stub.__all__ == {exports:?}"));
}
