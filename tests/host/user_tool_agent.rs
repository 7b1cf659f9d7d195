//! The customer example, called by a scripted stand-in for a model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use protoagent_tools::{Host, RunOptions, Settings};
use serde_json::{Value, json};

use crate::support::{Project, finish, python, repository};

fn send(mut stream: &TcpStream, first_line: &str, body: &Value) {
    let body = body.to_string();
    write!(
        stream,
        "{first_line}\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
}

fn receive(stream: &TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("Content-Length: "))
        .unwrap()
        .parse()
        .unwrap();
    serde_json::from_reader(reader.take(length)).unwrap()
}

/// Calls the first tool that it is offered, then repeats the result, in the shapes of OpenAI's chat API.
fn play_the_model(listener: &TcpListener) {
    for stream in listener.incoming().take(2).map(Result::unwrap) {
        let request = receive(&stream);
        let last = request["messages"].as_array().unwrap().last().unwrap();
        let message = if last["role"] == "tool" {
            json!({"role": "assistant", "content": last["content"]})
        } else {
            let function = &request["tools"][0]["function"];
            let arguments =
                json!({function["parameters"]["required"][0].as_str().unwrap(): 2}).to_string();
            json!({"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": function["name"], "arguments": arguments}}]})
        };
        send(
            &stream,
            "HTTP/1.1 200 OK",
            &json!({"choices": [{"message": message}]}),
        );
    }
}

#[tokio::test]
async fn a_model_is_offered_the_lookup_and_gets_the_real_row() {
    let project = Project::new();
    finish(
        project
            .other_command("cp", &["-r"])
            .arg(repository().join("examples/customers/."))
            .arg("."),
        "",
    )
    .expect(0, &[]);
    finish(
        &mut project.other_command("python", &["make_database.py"]),
        "",
    )
    .expect(0, &[]);
    let mut settings = Settings::load(project.path("config.toml")).unwrap();
    settings.python = Some(python());
    let host = Host::new(settings).unwrap();
    let definition = host.definition("customer_lookup").await.unwrap();
    assert_eq!(
        definition.to_anthropic()["input_schema"],
        definition.to_mcp()["inputSchema"]
    );
    assert_eq!(
        definition.to_mcp()["outputSchema"]["required"],
        json!(["id", "name", "plan"])
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || play_the_model(&listener));
    let ask = |messages: Value| {
        let stream = TcpStream::connect(address).unwrap();
        send(
            &stream,
            "POST /v1/chat/completions HTTP/1.1",
            &json!({"messages": messages, "tools": [definition.to_openai()]}),
        );
        receive(&stream)["choices"][0]["message"].clone()
    };
    let question = json!({"role": "user", "content": "Who is customer 2?"});
    let asked = ask(json!([question]));
    let function = &asked["tool_calls"][0]["function"];
    let arguments = function["arguments"].as_str().unwrap().parse().unwrap();
    let row = host
        .call(
            function["name"].as_str().unwrap(),
            arguments,
            &RunOptions::default(),
        )
        .await
        .unwrap()
        .result;
    let answer = ask(
        json!([question, asked, {"role": "tool", "tool_call_id": "1", "content": row.to_string()}]),
    );
    assert_eq!(
        answer["content"],
        r#"{"id":2,"name":"Sample GmbH","plan":"free"}"#
    );
}
