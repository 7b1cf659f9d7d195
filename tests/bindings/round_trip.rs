//! The bindings of random schemas keep every value that a validator accepts, and refuse the others.

use serde_json::{Value, json};

use crate::random_schemas::Random;
use crate::support::{Crate, bindings, succeed};
use crate::warnings::{assert_library_is_clean, with_clippy};

const TOOLS: usize = 40;
const VALUES: usize = 60;

/// JSON's equality, in which `2.0` is `2`.
fn same(a: &Value, b: &Value) -> bool {
    let exact = |number: &serde_json::Number| {
        number
            .as_i128()
            .or(number.as_f64().map(|float| float as i128))
    };
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64() && exact(a) == exact(b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// `BINDINGS_SEED` tries other schemas.
#[test]
fn types_agree_with_a_validator() {
    let seed = std::env::var("BINDINGS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Random(fastrand::Rng::with_seed(seed));
    let schemas: Vec<Value> = (0..TOOLS).map(|_| random.arguments_schema()).collect();
    let mut cases = Vec::new();
    for (position, schema) in schemas.iter().enumerate() {
        let validator = jsonschema::draft202012::new(schema).unwrap();
        for count in 0..VALUES {
            let mut value = json!({"v": random.value(schema, &schema["properties"]["v"], 4)});
            if count % 2 == 1 {
                random.damage(&mut value["v"]);
            }
            cases.push((position, validator.is_valid(&value), value));
        }
    }

    let project = Crate::new("random", "2024");
    let tool = |(at, schema)| json!({"name": format!("tool{at}"), "description": random.prose(), "inputSchema": schema});
    let tools: Value = schemas.iter().enumerate().map(tool).collect();
    project.write(
        "src/lib.rs",
        &with_clippy(&bindings(&project.write("tools.json", &tools.to_string()))),
    );
    let types: String = (0..TOOLS)
        .map(|at| format!("pass::<random::Tool{at}Args>,"))
        .collect();
    project.write("src/types.rs", &format!("[{types}]"));
    project.write("src/main.rs", include_str!("programs/round_trip.rs"));
    project.write(
        "cases.txt",
        &cases
            .iter()
            .map(|(at, _, value)| format!("{at} {value}\n"))
            .collect::<String>(),
    );

    let answers = succeed(&mut project.cargo(&["run"])).stdout;
    assert_eq!(answers.lines().count(), cases.len());
    let (mut valid, mut refused) = (0, 0);
    for ((at, is_valid, value), answer) in cases.iter().zip(answers.lines()) {
        let answer: Value = answer.parse().unwrap();
        valid += usize::from(*is_valid);
        refused += usize::from(answer.is_null());
        // A type may be wider than its schema, but what it takes it keeps.
        assert!(
            same(value, &answer) || (!is_valid && answer.is_null()),
            "tool{at}: {value} became {answer}\n{}",
            schemas[*at]
        );
    }
    let invalid = cases.len() - valid;
    println!("{valid} valid values kept, {refused} of {invalid} others refused");
    assert!(valid > cases.len() / 3 && invalid > cases.len() / 5 && refused * 100 >= invalid * 95);
    assert_library_is_clean(&project);
}
