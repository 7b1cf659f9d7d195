//! Random schemas, names and descriptions, with the jsonschema crate as the judge of what is valid.

use fastrand::Rng;
use protoagent_generator::internal::{Catalog, Definition, Detail};
use serde_json::{Map, Value, json};

use crate::support::{Project, all, module, module_of, python_call, tool, validator};

const KEYS: [&str; 8] = ["a", "b", "kind", "items", "from", "x-y", "list", "é"];
const PIECES: [&str; 20] = [
    "get", "User", "_", "-", " ", "1", "class", "\"", "\"\"\"", "'", "\\", "\n", "\r", "\0", "ﬁ",
    "名", "#", "{{", "Text", "\u{301}",
];
const DEFINITIONS: usize = 3;

/// Set `PROTOAGENT_TEST_SEED` to try other inputs.
fn seeded() -> Rng {
    Rng::with_seed(std::env::var("PROTOAGENT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..5))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

fn scalar(rng: &mut Rng) -> Value {
    [
        json!("a"),
        json!("b"),
        json!(text(rng)),
        json!(1),
        json!(-2),
        json!(1.5),
        json!(true),
        json!(null),
    ][rng.usize(..8)]
    .clone()
}

fn several(rng: &mut Rng, each: impl Fn(&mut Rng) -> Value) -> Vec<Value> {
    (0..rng.usize(1..4)).map(|_| each(rng)).collect()
}

/// An object that forbids other keys or gives them a type, since undeclared keys are outside a type's promise.
fn object(rng: &mut Rng, depth: usize) -> Value {
    let key = |rng: &mut Rng| {
        if rng.usize(..8) == 0 {
            text(rng)
        } else {
            KEYS[rng.usize(..KEYS.len())].to_owned()
        }
    };
    let properties: Map<_, _> = (0..rng.usize(..4))
        .map(|_| (key(rng), schema(rng, depth, true)))
        .collect();
    let required: Vec<_> = properties.keys().filter(|_| rng.bool()).collect();
    let extras = if rng.usize(..6) == 0 {
        json!({"type": "integer"})
    } else {
        json!(false)
    };
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": extras})
}

/// A reference may stand only inside an object or a list, where a cycle of them makes progress.
fn schema(rng: &mut Rng, depth: usize, may_refer: bool) -> Value {
    let types = ["string", "integer", "number", "boolean", "null"];
    let deeper = depth.saturating_sub(1);
    let mut schema = match rng.usize(..if depth == 0 { 6 } else { 17 }) {
        0 | 1 => json!({"type": types[rng.usize(..5)]}),
        2 => json!({"type": [types[rng.usize(..2)], types[rng.usize(2..5)]]}),
        3 => json!({"enum": several(rng, scalar)}),
        4 => json!({"const": scalar(rng)}),
        5 if may_refer => json!({"$ref": format!("#/$defs/d{}", rng.usize(..DEFINITIONS))}),
        5 => return json!(rng.bool()),
        6 | 7 => json!({"type": "array", "items": schema(rng, deeper, true)}),
        8 => {
            json!({"type": "array", "prefixItems": several(rng, |rng| schema(rng, deeper, true)), "items": schema(rng, 0, true)})
        }
        9..=11 => object(rng, deeper),
        12 => json!({"type": "object", "additionalProperties": schema(rng, deeper, true)}),
        13 => json!({"anyOf": several(rng, |rng| object(rng, deeper))}),
        14 | 15 => {
            json!({["anyOf", "oneOf"][rng.usize(..2)]: several(rng, |rng| schema(rng, deeper, may_refer))})
        }
        _ => {
            let first = schema(rng, deeper, may_refer);
            json!({"allOf": [first, {"anyOf": [schema(rng, deeper, may_refer), first]}]})
        }
    };
    for annotation in ["description", "title", "default"] {
        if rng.usize(..4) == 0 {
            schema[annotation] = text(rng).into();
        }
    }
    schema
}

/// A value that is often valid.
fn value(rng: &mut Rng, schema: &Value, root: &Value, depth: usize) -> Value {
    let pick = |rng: &mut Rng, list: &Value| {
        list.as_array()
            .map_or(list.clone(), |list| list[rng.usize(..list.len())].clone())
    };
    if depth > 8 || rng.usize(..30) == 0 {
        return scalar(rng);
    }
    if let Some(reference) = schema["$ref"].as_str() {
        return value(rng, root.pointer(&reference[1..]).unwrap(), root, depth + 1);
    }
    if let Some(branches) = ["anyOf", "oneOf", "allOf"]
        .iter()
        .find_map(|keyword| schema.get(keyword))
    {
        let branch = pick(rng, branches);
        return value(rng, &branch, root, depth);
    }
    if let Some(values) = schema.get("enum").or(schema.get("const")) {
        return pick(rng, values);
    }
    match pick(rng, &schema["type"]).as_str() {
        Some("object") => {
            let mut entries = Map::new();
            for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
                if schema["required"].as_array().unwrap().contains(&json!(key)) || rng.bool() {
                    entries.insert(key.clone(), value(rng, inner, root, depth + 1));
                }
            }
            if schema["additionalProperties"] != false && rng.bool() {
                entries.insert(
                    "extra".to_owned(),
                    value(rng, &schema["additionalProperties"], root, depth + 1),
                );
            }
            entries.into()
        }
        Some("array") => {
            let item = |at: usize| schema["prefixItems"].get(at).unwrap_or(&schema["items"]);
            (0..rng.usize(..3))
                .map(|at| value(rng, item(at), root, depth + 1))
                .collect()
        }
        Some("string") => text(rng).into(),
        Some("integer") => rng.i64(..).into(),
        Some("number") => json!(2.5),
        Some("boolean") => rng.bool().into(),
        Some(_) => Value::Null,
        None => scalar(rng),
    }
}

#[test]
fn no_valid_value_is_refused() {
    let rng = &mut seeded();
    let mut define = |at: usize| {
        let mut input = object(rng, 3);
        input["$defs"] = (0..DEFINITIONS)
            .map(|at| (format!("d{at}"), schema(rng, 2, false)))
            .collect();
        let name = format!("{}:{at}", text(rng));
        let mut definition = Definition::new(&name, "host".into(), &text(rng), input.clone());
        definition.output_schema = rng.bool().then_some(input);
        definition
    };
    let module = module((0..200).map(&mut define));

    let (mut script, mut expected) = (String::new(), Vec::new());
    for tool in module.catalog().tools() {
        let written = &tool.definition().input_schema;
        let (judge, ours) = (validator(written), validator(tool.arguments_schema()));
        for _ in 0..8 {
            let arguments = value(rng, written, written, 0);
            assert_eq!(
                ours.is_valid(&arguments),
                judge.is_valid(&arguments),
                "{arguments} for {written}"
            );
            if judge.is_valid(&arguments) && !expected.ends_with(std::slice::from_ref(&arguments)) {
                script += &format!("{}\n", python_call(&module, tool, &arguments));
                expected.push(arguments);
            }
        }
    }
    assert!(expected.len() > 400, "only {} valid calls", expected.len());
    let project = Project::new(&module);
    let sent = project.run(&script);
    assert_eq!(sent.len(), expected.len());
    for (sent, expected) in sent.iter().zip(&expected) {
        assert_eq!(sent, expected);
    }
    project.assert_mypy(&script);
    project.assert_lint_free();
}

/// Keywords with values of any kind, whether or not they suit.
fn junk(rng: &mut Rng, depth: usize) -> Value {
    const KEYWORDS: &str = "type properties items prefixItems required anyOf oneOf allOf $ref $defs $id $dynamicRef $dynamicAnchor \
        enum const not if then additionalProperties patternProperties unevaluatedProperties dependencies nullable minItems \
        maxItems exclusiveMinimum multipleOf title description default a";
    const WORDS: [&str; 9] = [
        "object",
        "array",
        "string",
        "#",
        "#/$defs/a",
        "#/properties/a",
        "#/anyOf/0",
        "#a",
        "a",
    ];
    let keywords: Vec<_> = KEYWORDS.split_whitespace().collect();
    match rng.usize(..if depth == 0 { 3 } else { 9 }) {
        0 => scalar(rng),
        1 | 2 => WORDS[rng.usize(..WORDS.len())].into(),
        3 => several(rng, |rng| junk(rng, depth - 1)).into(),
        4 => json!({"a": junk(rng, depth - 1)}),
        _ => (0..rng.usize(..4))
            .map(|_| (keywords[rng.usize(..keywords.len())], junk(rng, depth - 1)))
            .collect(),
    }
}

#[test]
fn any_json_is_a_fault_or_a_working_tool() {
    let rng = &mut seeded();
    let mut define = |at: usize| {
        let mut definition = tool(
            &format!("t{at}"),
            if rng.bool() {
                junk(rng, 4)
            } else {
                json!({"properties": {"a": junk(rng, 4)}})
            },
        );
        definition.output_schema = at.is_multiple_of(4).then(|| junk(rng, 3));
        definition
    };
    let module = module_of(Catalog::new((0..2000).map(&mut define).collect()).unwrap());
    let faulty: std::collections::BTreeSet<_> = module
        .catalog()
        .faults()
        .iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(module.catalog().tools().len() + faulty.len(), 2000);
    assert!(module.catalog().tools().len() > 300 && !module.widenings().is_empty());
    for tool in module.catalog().tools() {
        validator(tool.arguments_schema());
        tool.result_schema().map(validator);
    }
    assert!(module.prompt(&all, Detail::Full, None).complete);
    let project = Project::new(&module);
    project.run("assert all(hasattr(stub, name) for name in stub.__all__)");
    project.assert_mypy("");
}
