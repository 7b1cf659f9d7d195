//! Tests of the bindings of shapes.yaml, as a user's crate would write them.

include!("shapes.rs");

use std::task::{Context, Poll, Waker};

use protoagent_runtime::{Error, ErrorKind, Integer, Maybe, Number, Output, Text, ToolSet};
use serde_json::{Value, from_value, json, to_value};

#[test]
fn absent_null_and_set_are_three_states() {
    let mut arguments = EditCardArgs::new(7, None);
    assert_eq!(
        to_value(&arguments).unwrap(),
        json!({"cardId": 7, "column": null})
    );
    arguments.owner = Maybe::Null;
    assert_eq!(
        to_value(&arguments).unwrap(),
        json!({"cardId": 7, "column": null, "owner": null})
    );
    let arguments = arguments
        .with_owner("kim")
        .with_labels(["a"])
        .with_state(EditCardState::InProgress)
        .with_payload(());
    let expected = json!({"cardId": 7, "column": null, "owner": "kim", "labels": ["a"], "state": "in-progress", "payload": null});
    assert_eq!(to_value(&arguments).unwrap(), expected);
    assert_eq!(from_value::<EditCardArgs>(expected).unwrap(), arguments);
}

#[test]
fn numbers_stay_exact() {
    let given = json!({"cardId": u64::MAX, "column": null, "weight": 9_007_199_254_740_993_i64});
    let arguments: EditCardArgs = from_value(given.clone()).unwrap();
    assert_eq!(arguments.card_id.get(), i128::from(u64::MAX));
    assert_eq!(to_value(&arguments).unwrap(), given);
    assert!(arguments.weight.unwrap() > 9_007_199_254_740_992.0);
    assert_eq!(from_value::<Integer>(json!(3.0)).unwrap(), 3);
    assert_eq!(
        from_value::<EditCardSize>(json!(-3.0)).unwrap(),
        EditCardSize::Minus3
    );
    assert_eq!(
        format!(
            "{:>3} {:.1} {}",
            Integer::from(5),
            Number::from(2),
            Number::from(0.25)
        ),
        "  5 2.0 0.25"
    );
    assert!(to_value(arguments.with_weight(f64::NAN)).is_err());
}

#[test]
fn wrong_values_are_refused_with_their_place() {
    let card = |value| from_value::<Card>(value).unwrap_err().to_string();
    assert_eq!(
        card(json!({"id": 1, "parent": {"id": 1.5}})),
        "parent: id: invalid type: floating point `1.5`, expected an integer"
    );
    assert_eq!(
        card(json!({"id": 1, "children": null})),
        "children: invalid type: null, expected a sequence"
    );
    assert_eq!(card(json!([1])), "invalid type: sequence, expected a map");
    let edit = |value| from_value::<EditCardArgs>(value).unwrap_err().to_string();
    assert_eq!(edit(json!({"cardId": 1})), "missing field `column`");
    assert_eq!(
        edit(json!({"cardId": 1, "column": null, "titel": ""})),
        "unknown field `titel`"
    );
    assert_eq!(
        from_value::<Shape>(json!({"kind": "halo"}))
            .unwrap_err()
            .to_string(),
        "missing field `around`"
    );
    assert!(from_value::<EditCardState>(json!({"todo": null})).is_err());
    assert!(from_value::<Stroke>(json!([])).is_err());
    assert!(to_value(Stroke("red".into(), None, vec![true])).is_err());
}

#[test]
fn a_union_takes_the_variant_that_lists_the_keys() {
    let Target::BySheet(sheet) = from_value(json!({"sheet": "a", "zoom": 2})).unwrap() else {
        panic!("not a sheet")
    };
    assert_eq!(
        (sheet.sheet.as_deref(), &sheet.extra["zoom"]),
        (Some("a"), &json!(2))
    );
    let arguments = DrawArgs::new()
        .with_target("cover")
        .with_shape(Halo::new(Dot::new()));
    assert_eq!(
        to_value(arguments).unwrap(),
        json!({"target": "cover", "shape": {"kind": "halo", "around": {"kind": "dot"}}})
    );
}

#[test]
fn a_deep_union_is_read_without_trying_every_path() {
    let nest = |core| (0..100).fold(core, |around, _| json!({"around": around, "kind": "halo"}));
    assert!(from_value::<Shape>(nest(json!({"kind": "dot"}))).is_ok());
    assert!(from_value::<Shape>(nest(json!({"kind": "blot"}))).is_err());
}

#[test]
fn text_has_blocks_and_parses_as_json() {
    let text = Text::from("[1, 2]");
    assert_eq!(text.json::<Vec<u8>>().unwrap(), [1, 2]);
    assert_eq!(
        text.blocks()[..],
        [json!({"type": "text", "text": "[1, 2]"})]
    );
    assert!(text.json::<bool>().is_err());
}

struct Board;

impl Handler for Board {
    async fn count_cards(&self, _: CountCardsArgs) -> Result<Integer, Error> {
        Ok(3.into())
    }

    async fn draw(&self, _: DrawArgs) -> Result<Text, Error> {
        Ok(Text::from("drawn").with_blocks(vec![json!({"type": "image"})]))
    }

    async fn edit_card(&self, arguments: EditCardArgs) -> Result<Card, Error> {
        Ok(Card::new(arguments.card_id).with_parent(Card::new(1)))
    }

    async fn lookup(&self, arguments: LookupArgs) -> Result<Value, Error> {
        Err(Error::tool(format!("no {}", arguments.key)))
    }
}

fn dispatch(tool: &str, arguments: Value) -> Result<Output, Error> {
    match Dispatcher(Board)
        .call(tool, arguments)
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(reply) => reply,
        Poll::Pending => panic!("these tools never wait"),
    }
}

#[test]
fn the_dispatcher_calls_the_handler() {
    assert_eq!(dispatch("count_cards", json!({})).unwrap().result, 3);
    assert_eq!(
        dispatch("edit_card", json!({"cardId": 2, "column": "a"}))
            .unwrap()
            .result,
        json!({"id": 2, "parent": {"id": 1}})
    );
    assert_eq!(
        dispatch("lookup", json!({"key": "luck"})).unwrap_err(),
        Error::tool("no luck")
    );
    assert_eq!(
        dispatch("lookup", json!({"key": 1})).unwrap_err().kind(),
        ErrorKind::Arguments
    );
    assert!(
        dispatch("erase", json!({}))
            .unwrap_err()
            .message()
            .contains("erase")
    );
}

/// A host of `Board` for one connection, which answers only once it has `count` calls, and last to first.
fn host(count: usize) -> Client {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp:{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (stream, _) = listener.accept().unwrap();
        let calls: Vec<Value> = BufReader::new(&stream)
            .lines()
            .skip(1)
            .take(count)
            .map(|line| line.unwrap().parse().unwrap())
            .collect();
        for call in calls.iter().rev() {
            let output = dispatch(call["tool"].as_str().unwrap(), call["args"].clone()).unwrap();
            writeln!(&stream, "{}", json!({"id": call["id"], "ok": true, "result": output.result, "blocks": output.blocks})).unwrap();
        }
    });
    Client::new(protoagent_runtime::Client::connect(&address, "token").unwrap())
}

#[test]
fn the_client_overlaps_calls_from_several_threads() {
    let client = &host(5);
    std::thread::scope(|scope| {
        for id in 0..4 {
            scope.spawn(move || {
                assert_eq!(
                    client.edit_card(&EditCardArgs::new(id, None)).unwrap().id,
                    id
                )
            });
        }
        let text = client.draw(&DrawArgs::new()).unwrap();
        assert_eq!(
            (&*text, &text.blocks()[0]["type"]),
            ("drawn", &json!("image"))
        );
    });
}
