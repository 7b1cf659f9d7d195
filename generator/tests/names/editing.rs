//! The names file as a person edits it.

use protoagent_generator::internal::{Definition, NamesFile};
use serde_json::json;

use crate::support::{Names, assert_has, lines, object, snapshot, strings, taking, tool};

fn tools() -> Vec<Definition> {
    let filter = object(&["state"], json!({"state": {"enum": ["open", "closed"]}}));
    let target = json!({"anyOf": [{"type": "integer"}, strings(&["url"])]});
    vec![
        taking("issues", "filter", &filter),
        taking("pulls", "filter", &filter),
        tool(
            "link",
            object(
                &["from", "to"],
                json!({"from": target, "to": {"type": "string"}}),
            ),
        ),
    ]
}

fn written() -> Names {
    let mut names = Names::default();
    names.generate(&tools());
    names
}

#[test]
fn the_file_lists_each_place() {
    snapshot("file", &written().0);
}

#[test]
fn a_function_a_type_and_their_members_can_be_renamed() {
    let mut names = written();
    names.edit("name = \"issues\"", "name = \"list_issues\"");
    names.edit(
        "name = \"IssuesFilter\"",
        "name = \"Query\"\naliases = [\"IssuesFilter\"]",
    );
    names.edit(
        "name = \"LinkArgs\"",
        "name = \"Link\"\naliases = [\"LinkArgs\"]",
    );
    names.edit("shared = \"Filter\"", "shared = \"AnyFilter\"");
    names.edit(
        "parameters.from = \"from_\"",
        "parameters.from = \"source\"",
    );
    names.edit("fields.to = \"to\"", "fields.to = \"type\"");
    names.edit("variants.open = \"Open\"", "variants.open = \"Live\"");
    names.edit("variant = \"Integer\"", "variant = \"Number\"");
    let generated = names.generate(&tools());
    assert_has(
        &generated.python,
        &[
            "def list_issues(filter: Query)",
            "class AnyFilter(TypedDict)",
            "IssuesFilter: TypeAlias = AnyFilter",
            "def link(source:",
        ],
    );
    assert_has(
        &generated.rust,
        &[
            "pub fn list_issues(",
            "pub filter: Query,",
            "pub use self::Link as LinkArgs;",
            "pub r#type: String,",
            "Self::Live => \"open\"",
            "Number(Integer)",
        ],
    );
    assert_eq!((&*generated.faults, &*generated.warnings), ("", ""));
}

#[test]
fn a_file_with_one_name_changes_no_other() {
    let mut names = Names("version = 1\npython.pulls.function.name = \"prs\"\n".into());
    let renamed = names.generate(&tools());
    let plain = Names::default().generate(&tools());
    assert_eq!(renamed.rust, plain.rust);
    assert_eq!(renamed.python.replace("prs", "pulls"), plain.python);
    assert_eq!(names.generate(&tools()).python, renamed.python);
}

#[test]
fn adding_to_the_file_keeps_its_comments_and_puts_a_tool_in_order() {
    let mut names = written();
    names.edit(
        "[python.pulls.function]",
        "# Ours.\n[python.pulls.function]",
    );
    names.edit(
        "order = [\"from\", \"to\"]",
        "order = ['from', 'to']  # As in the guide.",
    );
    let mut tools = tools();
    tools[2].input_schema["required"] = json!(["why", "to", "from"]);
    tools.push(tool("merge", strings(&[])));
    names.generate(&tools);
    assert_has(
        &names.0,
        &[
            "order = [\"from\", \"to\", \"why\"] # As in the guide.",
            "[python.merge.function] name = \"merge\" # Ours. [python.pulls.function]",
        ],
    );
}

#[test]
fn one_name_for_two_types_is_a_fault() {
    let mut names = written();
    names.edit("name = \"PullsFilter\"", "name = \"FilterState\"");
    let faults = names.generate(&tools()).faults;
    assert_has(
        &faults,
        &["`FilterState` names two different types", "names.toml:"],
    );
}

#[test]
fn each_fault_of_a_file_has_its_place() {
    let files = [
        "version = 2\n[later]\n",
        "[python.a.function]\nname = \"a\"\n",
        "version = 1\n[python.a.function\n",
        "version = 1\n[python.a.function]\nnmae = \"a\"\n",
        "version = 1\n[python.a]\nfunction = \"a\"\n",
        "version = 1\n[python.a.function]\nname = \"x(); import os\"\norder = [\"p\", \"p\"]\n\
         parameters = { p = \"class\", q = \"r\", s = \"r\" }\nfields.p = \"p\"\n\
         [python.b.function]\nname = \"print\"\n[python.c.function]\nname = \"Thing\"\n\
         [python.c.result]\nname = \"Thing\"\n[python.c.reslut]\nname = \"Other\"\n",
        "version = 1\n[rust.a.function]\nname = \"get\"\n[rust.b.function]\nname = \"get_\"\n\
         [rust.c.function]\nname = \"new\"\n[rust.c.arguments]\nname = \"Same\"\nfields.x = \"X\"\n\
         [rust.c.result]\nname = \"Same\"\nshared = \"Vec\"\nvariants.x = \"\"\n",
    ];
    let faults = files.map(|text| NamesFile::parse("names.toml", text.into()).unwrap_err());
    snapshot("faults", &lines(faults.concat()));
}

#[test]
fn an_entry_for_what_has_gone_is_warned_of_where_it_costs_a_name_or_a_position() {
    let mut names = Names::default();
    names.generate(&[
        tool("getUser", strings(&[])),
        tool("find", strings(&["perPage", "q"])),
    ]);
    let renamed = [
        tool("get_user", strings(&[])),
        tool("find", strings(&["per_page", "q"])),
    ];
    assert_has(
        &names.clone().generate(&renamed).leftovers,
        &[
            "`get_user` is called `get_user_2`, since `get_user` is kept for `getUser`",
            "tool `find`: it has no parameter `perPage`, so those after it are keyword-only",
            "so the constructor takes `()` there",
            "tool `find`: `per_page` is called `per_page_2`",
        ],
    );
    names.edit(".getUser.", ".get_user.");
    names.edit(".perPage =", ".per_page =");
    names.edit("[\"perPage\"", "[\"per_page\"");
    let followed = names.generate(&renamed);
    assert_eq!(followed.leftovers, "");
    assert_has(
        &followed.python,
        &["def get_user()", "def find(perPage: str, q: str)"],
    );
}
