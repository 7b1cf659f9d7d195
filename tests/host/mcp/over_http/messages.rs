//! What is said to a message that is broken, and to one that is only unusual.

use serde_json::{Value, json};

use super::served::Served;
use super::wire::{Caller, greeting, key, send};
use crate::mcp::assert_has;
use crate::support::Project;

#[test]
fn a_bad_message_gets_its_cause_and_the_session_goes_on() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let caller = Caller::with_handshake(&served);
    let request = |params: &str| {
        format!(
            "{{\"jsonrpc\": \"2.0\",\n\"method\": \"tools/call\", \"params\": {params},\n\"id\": 5\n}}"
        )
    };
    let deep = "[".repeat(200) + &"]".repeat(200);
    let many = json!({"arguments": vec![0; 200_001]}).to_string();
    for (body, id, cause) in [
        (String::new(), Value::Null, "not valid JSON"),
        (request("{\"a\": NaN}"), json!(5), "NaN"),
        (request(&deep), json!(5), "128 levels"),
        (request(&many), json!(5), "200000 keys and values"),
        (request("7"), json!(5), "`params` must be an object"),
        (
            r#"{"method": "notifications/initialized"}"#.to_owned(),
            Value::Null,
            "`jsonrpc`",
        ),
        (
            request("{}").replace("tools/call", "initialize"),
            json!(5),
            "protocolVersion",
        ),
    ] {
        let mut reply = caller.send("POST", &body);
        let answer = reply.message();
        assert_eq!((reply.status, &answer["id"]), (400, &id), "{answer}");
        assert_has(answer["error"]["message"].as_str().unwrap(), &[cause]);
    }
    let batch = format!("[{}, {}]", request("{}"), greeting());
    let answers = caller.send("POST", &batch).message();
    assert_eq!(
        (&answers[0]["id"], &answers[1]["id"]),
        (&json!(5), &json!(1))
    );

    caller.tell(json!({"id": 99, "result": {}}));
    assert_has(&caller.run("print(6 * 7)"), &["42"]);
}

#[test]
fn a_body_as_an_editor_saves_it_is_read() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let body = format!("\u{feff}{:#}\n", greeting()).replace('\n', "\r\n");
    let result = send(&served, "POST /mcp", &[&key()], &body).result();
    assert_eq!(result["serverInfo"]["name"], "protoagent-tools");
}

#[test]
fn an_image_arrives_as_one() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let code = "from PIL import Image\ndisplay(Image.new('RGB', (2, 2)))";
    for caller in [Caller::with_handshake(&served), Caller::stateless(&served)] {
        let result = caller.execute(json!({"code": code})).result();
        assert_eq!(result["content"][1]["mimeType"], "image/png", "{result}");
    }
}
