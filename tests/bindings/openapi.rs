//! The bindings of an API's document, and its operations as the tools of a Rust handler.

use protoagent_runtime::{ToolSet, support};
use protoagent_tools::{Host, RunOptions, Settings, Tool};
use serde_json::{Value, json};

use crate::support::{Crate, bindings, fixture, succeed};
use crate::warnings::with_clippy;

#[test]
fn they_compile_cleanly_and_read_what_the_document_left_out() {
    let project = Crate::new("ferries", "2024");
    let ferries = with_clippy(&bindings(&fixture("ferry_api.yaml")));
    project.write("src/ferries.rs", &ferries);
    project.write("src/lib.rs", include_str!("programs/ferries.rs"));
    succeed(&mut project.cargo(&["clippy", "--", "-D", "warnings"]));
    let done = succeed(&mut project.cargo(&["test", "--lib"]));
    assert!(done.stdout.contains("3 passed"), "{}", done.stdout);
}

/// Answers each call with its arguments.
struct Echo(String);

impl ToolSet for Echo {
    fn definitions(&self) -> &str {
        &self.0
    }

    fn call<'a>(&'a self, _: &'a str, arguments: Value) -> support::Reply<'a> {
        Box::pin(async { Ok(arguments.into()) })
    }
}

#[tokio::test]
async fn their_definitions_let_a_host_check_arguments_against_components() {
    let source = bindings(&fixture("ferry_api.yaml"));
    let (_, rest) = source.split_once("DEFINITIONS: &str = r##\"").unwrap();
    let (definitions, _) = rest.split_once("\"##").unwrap();
    let mut settings = Settings::default();
    settings.tools = Some(vec!["addPort".into()]);
    let host = Host::new(settings).unwrap();
    for tool in Tool::from_set(Echo(definitions.to_owned())).unwrap() {
        host.register(tool).unwrap();
    }

    let options = RunOptions::default();
    let add = |tide| json!({"body": {"name": "Bodø", "tide": tide}});
    assert!(host.call("addPort", add("low"), &options).await.is_ok());
    let refusal = host
        .call("addPort", add("neap"), &options)
        .await
        .unwrap_err();
    assert!(refusal.message().contains("body.tide"), "{refusal}");
}
