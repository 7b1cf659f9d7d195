//! `Outcome::value`.

use serde_json::{Value, json};

use crate::tools::Rig;

#[tokio::test]
async fn the_value_is_the_final_expression_or_else_result_if_it_is_json() {
    let rig = Rig::plain();
    for (script, value) in [
        (
            "{'n': 1 + 1, 't': (1, 'é')}",
            json!({"n": 2, "t": [1, "é"]}),
        ),
        ("result = [3]", json!([3])),
        ("result = 1\nresult + 1", json!(2)),
        ("result = 0\nprint('done')", json!(0)),
        (
            "def main():\n    global result\n    result = False\nmain()",
            json!(false),
        ),
        ("print(1)\ncount(n=4)", json!({"n": 4})),
        (
            "import numpy\n[numpy.int64(1), numpy.float32(0.5)]",
            json!([1, 0.5]),
        ),
        ("result = 9\nraise SystemExit(0)", json!(9)),
        ("result = 9\nraise SystemExit(1)", Value::Null),
        ("x = 1", Value::Null),
        ("object()", Value::Null),
        ("float('nan')", Value::Null),
        ("result = '\\ud83d'", Value::Null),
        ("result = 1\n1 / 0", Value::Null),
    ] {
        let outcome = rig.host.run(script).await.unwrap();
        assert_eq!(json!(outcome.value), value, "{script}");
        assert_eq!(outcome.warnings, [""; 0], "{script}");
    }
    assert_eq!(rig.rows().len(), 1, "sending a value is no call");
}

#[tokio::test]
async fn a_value_that_cannot_be_given_whole_is_left_out_with_a_warning() {
    let rig = Rig::plain();
    for (script, cause) in [
        ("result = 'é' * 600_000", "over 1 MiB"),
        (
            "result = [0]\nfor _ in range(60): result = [result, result]",
            "over 1 MiB",
        ),
        ("result = 2 ** 70", "64 bits"),
    ] {
        let outcome = rig.host.run(script).await.unwrap();
        assert!(outcome.ok && outcome.value.is_none(), "{script}");
        assert!(outcome.warnings[0].contains(cause), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_session_does_not_repeat_an_earlier_runs_value() {
    let session = Rig::plain().host.session();
    assert_eq!(
        session.run("result = 1\n2").await.unwrap().value,
        Some(json!(2))
    );
    for script in ["x = 3", "results = []", "f = lambda task: task.result()"] {
        assert_eq!(session.run(script).await.unwrap().value, None, "{script}");
    }
}

#[tokio::test]
async fn the_model_reads_a_result_that_was_not_printed() {
    let outcome = Rig::plain().host.run("result = [1]").await.unwrap();
    assert_eq!(
        outcome.for_model(),
        "The script printed nothing. Its value is: [1]"
    );
}
