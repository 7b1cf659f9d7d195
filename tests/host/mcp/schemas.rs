//! What we can't judge in a server's schema is left to the server, and the rest is still checked.

use serde_json::{Map, Value, json};

use super::{Q, assert_has, configure, fixture, printed, printed_with};
use crate::support::{Project, python};

fn serving(tools: Value) -> Project {
    let project = Project::new();
    let list = project.write("tools.json", format!("{tools:#}"));
    let entry = json!({"command": python(), "args": [fixture("echo.py"), list]});
    configure(&project, json!({"q": entry}));
    project
}

fn taking(name: &str, schema: &Value) -> Value {
    let properties = json!({"v": schema, "n": {"type": "integer"}, "note": {"type": "string"}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": ["v"]}})
}

/// For each schema: the values that must reach the server unchanged, and those that we must refuse.
#[track_caller]
fn assert_judged(cases: &[(Value, Value, Value)]) {
    let numbered = cases.iter().enumerate();
    let tools = numbered.map(|(at, (schema, ..))| taking(&format!("t{at}"), schema));
    let project = serving(tools.collect());
    let script = format!(
        "import json
for at, (schema, valid, invalid) in enumerate(json.loads({})):
    call = globals()[f'q_t{{at}}']
    for value in valid:
        assert call(value).json() == {{'v': value}}, (schema, value)
        assert '`n`' in failure(call, v=value, n='one'), (schema, value)
    for value in invalid:
        assert '`v' in failure(call, v=value, note='é'), (schema, value)
print(at + 1)",
        json!(json!(cases).to_string())
    );
    // In a debug build, matches that run to their step limit can outlast the default time-out.
    let judged = printed_with(&project, &script, &["--timeout=600"]);
    assert_eq!(judged, cases.len().to_string());
}

fn matching(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

#[test]
fn a_pattern_that_another_engine_reads_otherwise_lets_its_values_through() {
    let cases = [
        (r"^[\w-.]+$", "a-b.c"),
        (r"^[a-z_-\s]+$", "a b"),
        (r"^\${.+}$", "${a}"),
        (r"^{{.*}}$", "{{a}}"),
        (r"^[^]*$", "a"),
        (r"^\<a\>$", "<a>"),
        (r"^[[]$", "["),
        (r"^[a&&b]$", "&"),
        (r"^[]a]$", "]"),
        (r"^[[:alpha:]]+$", "ab"),
        (r"^a\Z", "a"),
        (r"^a{,2}$", "aa"),
        (r"(?s)^a.b$", "a\nb"),
        (r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "😀"),
        (r"/^a$/i", "A"),
    ];
    assert_judged(&cases.map(|(pattern, value)| (matching(pattern), json!([value]), json!([1]))));
}

#[test]
fn an_ordinary_pattern_refuses_what_every_engine_does() {
    let optional = json!({"anyOf": [matching(r"^\w+$"), {"type": "null"}]});
    let by_key = json!({"patternProperties": {r"^\w+$": true}, "additionalProperties": false});
    assert_judged(&[
        (
            matching(r"^\w+$"),
            json!(["a", "é", "名前"]),
            json!(["a b", "é!", "€"]),
        ),
        (
            matching(r"^\d+$"),
            json!(["1", "١٢", "1\n"]),
            json!(["a", "é", "1\n\n"]),
        ),
        (matching(r"^[^\W\d]+$"), json!(["é"]), json!(["1", "é1"])),
        (matching(r"^\W$"), json!(["é", "!"]), json!(["a"])),
        (
            matching(r"\bid\b"),
            json!(["名id"]),
            json!(["grid", "égrid"]),
        ),
        (matching("^[a-z]+$"), json!(["a"]), json!(["é", "A"])),
        (matching("(?i)^a$"), json!(["A"]), json!(["b"])),
        (optional, json!(["é", null]), json!(["a b", "é!"])),
        (by_key, json!([{"é": 1}]), json!([{"é!": 1}])),
    ]);
}

#[test]
fn a_pattern_that_is_left_out_makes_nothing_around_it_stricter() {
    let odd = r"^[\w-.]+$";
    let by_key = json!({"patternProperties": {odd: true, "^x": {"type": "null"}}, "additionalProperties": false});
    assert_judged(&[
        (
            json!({"type": "string", "not": matching(odd)}),
            json!(["!"]),
            json!([1]),
        ),
        (
            json!({"oneOf": [matching(odd), matching("^!")]}),
            json!(["a", "!"]),
            json!([1]),
        ),
        (
            json!({"if": matching(odd), "then": {"maxLength": 1}}),
            json!(["!!"]),
            json!([]),
        ),
        (
            json!({"contains": matching(odd), "maxContains": 1}),
            json!([["a", "!"]]),
            json!([[1]]),
        ),
        (
            json!({"propertyNames": {"pattern": odd, "maxLength": 3}}),
            json!([{"a.b": 1}]),
            json!([{"long": 1}]),
        ),
        (by_key, json!([{"a.b": 1}]), json!([{"x": 1}])),
    ]);
}

#[test]
fn a_match_that_runs_out_of_steps_is_left_to_the_server() {
    let costly = matching(r"^(?:(a+)+\1b|a*c)$");
    let long = format!("{}c", "a".repeat(60));
    assert_judged(&[(costly, json!([long]), json!(["d"]))]);
}

#[test]
fn many_such_matches_let_nothing_else_through() {
    let words = json!({"items": matching(r"^(?:(a+)+\1b|a*c)$")});
    let schema = json!({"properties": {"words": words, "year": {"type": "integer"}}});
    let words: Vec<_> = (60..68).map(|count| "a".repeat(count) + "c").collect();
    let with_year = |year: Value| json!([{"words": words, "year": year}]);
    assert_judged(&[(schema, with_year(json!(1)), with_year(json!("none")))]);
}

#[test]
fn a_chain_of_references_over_the_limit_costs_only_its_parameter() {
    let link = |at: usize| json!({"$ref": format!("#/$defs/d{at}")});
    let mut chain: Map<_, _> = (0..100)
        .map(|at| (format!("d{at}"), link(at + 1)))
        .collect();
    chain.insert("d100".to_owned(), json!({"type": "integer"}));
    let mut schema = link(0);
    schema["$defs"] = chain.into();
    assert_judged(&[(schema, json!([1]), json!([]))]);
}

#[test]
fn faulty_and_contradictory_parts_take_what_was_meant() {
    let copied =
        json!({"anyOf": [{"type": "string", "enum": ["new"]}, {"type": "null", "enum": ["new"]}]});
    assert_judged(&[
        (
            json!({"$ref": "#/$defs/Gone"}),
            json!([1, {"a": []}]),
            json!([]),
        ),
        (
            json!({"type": "array", "enum": ["new"]}),
            json!([["new"]]),
            json!([["old"]]),
        ),
        (copied, json!([null, "new"]), json!(["old"])),
        (
            json!({"type": "integer", "enum": ["1"]}),
            json!([1]),
            json!([2]),
        ),
    ]);
}

#[test]
fn a_fault_in_a_result_schema_leaves_the_result_whole() {
    let mut tool = taking("t", &json!({}));
    tool["outputSchema"] = json!({"type": "object", "properties": {"v": {"$ref": "#/gone"}}});
    assert_eq!(
        printed(&serving(json!([tool])), "print(q_t(1))"),
        "{'v': 1}"
    );
}

#[test]
fn check_fails_for_faults_and_only_warns_of_what_is_in_doubt() {
    let check = |schema: Value, code, phrases: &[&str]| {
        let project = serving(json!([taking("t", &schema)]));
        project
            .cli(&["check", "--schemas=tools.json"])
            .expect(code, phrases);
        project.cli(&["check", Q[0], Q[1]]).expect(code, phrases);
    };
    check(
        json!({"$ref": "#/gone"}),
        1,
        &["error:", "/properties/v/$ref"],
    );
    check(
        matching(r"[\w-.]"),
        1,
        &["can't be compiled", "/properties/v/pattern"],
    );
    check(
        json!({"minimum": 2, "maximum": 1}),
        1,
        &["no value fits", "--skip-validation"],
    );
    check(matching(r"\<a"), 0, &["warning:", "left to the server"]);
    check(
        json!({"type": "integer", "enum": ["1"]}),
        0,
        &["warning:", "/properties/v/enum"],
    );
}

#[test]
fn generating_warns_of_the_tools_that_it_widens() {
    let tools = [
        taking("wide", &json!({"$ref": "#/gone"})),
        taking("fine", &json!({})),
    ];
    let project = serving(json!(tools));
    let preview = |name| project.cli(&["preview", "--schemas=tools.json", name]);
    let wide = preview("wide");
    wide.expect(0, &["warning: tool `wide`", "#/gone", "tools.json:"]);
    assert!(wide.stdout.contains("def wide(v: Any"), "{}", wide.stdout);
    assert_eq!(preview("fine").expect(0, &[]).stderr, "");
}

#[test]
fn a_run_warns_of_each_part_that_is_left_to_the_server() {
    let dangling = taking("a", &json!({"$ref": "#/$defs/Gone"}));
    let project = serving(json!([dangling, taking("b", &matching("("))]));
    let warnings = project.run("q_a(1); q_b('x')", &Q)["warnings"].to_string();
    assert_has(&warnings, &["q_a", "Gone", "q_b", "pattern"]);
}

#[test]
fn skip_validation_settles_a_schema_that_nothing_satisfies() {
    let never = json!({"type": "integer", "minimum": 5, "maximum": 1});
    let project = serving(json!([taking("t", &never)]));
    let check = |flags: &[&str]| project.cli(&[&["check"], &Q[..], flags].concat());
    check(&[]).expect(1, &["skip_validation"]);
    let skip = ["--skip-validation", "q_t"];
    check(&skip).expect(0, &[]);
    assert_eq!(
        project.printed("print(q_t(3).json())", &[&Q[..], &skip].concat()),
        "{'v': 3}"
    );
}

#[test]
fn a_pattern_that_no_listed_value_matches_is_left_to_the_server_and_reported() {
    let listing = |values: Value| json!({"enum": values, "pattern": r"^[a-z]\w*$"});
    assert_judged(&[
        (listing(json!(["A"])), json!(["A"]), json!(["a"])),
        (listing(json!(["A", "a"])), json!(["a"]), json!(["A"])),
        (listing(json!(["A", "aé"])), json!(["aé"]), json!(["A"])),
    ]);
    let project = serving(json!([taking("t", &listing(json!(["A"])))]));
    let done = project.cli(&["check", Q[0], Q[1]]);
    done.expect(1, &["matches no value listed beside it"]);
}
