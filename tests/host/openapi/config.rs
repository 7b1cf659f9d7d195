//! Faults in an entry of `openapi`, and documents that can't be had.

use serde_json::json;

use super::{Api, TOKEN, assert_has, fixture};
use crate::mcp::client::{Client, Sdk};
use crate::support::{Project, eventually};

#[test]
fn a_fault_says_where_it_is_and_quotes_no_secret() {
    let project = Project::new();
    project.write("api.yaml", std::fs::read(fixture("recorder.yaml")).unwrap());
    project.write("tools.json", r#"{"tools": []}"#);
    let base = "base_url = 'http://127.0.0.1:1'";
    let document = "document = 'api.yaml'";
    for (lines, phrase) in [
        (base.to_owned(), "missing field `document`"),
        (
            format!("{document}\nheader = {{ A = '{TOKEN}' }}"),
            "config.toml:3",
        ),
        (
            document.to_owned(),
            "API `a`: its document gives no whole address",
        ),
        (format!("document = 'absent.json'\n{base}"), "absent.json"),
        (format!("document = 'tools.json'\n{base}"), "tools.json"),
        (
            format!("{document}\nbase_url = 'shop.test'"),
            "starts with http://",
        ),
        (
            format!("{document}\nbase_url = 'http://u:{TOKEN}@127.0.0.1:1'"),
            "a password",
        ),
        (
            format!("{document}\n{base}\nheaders.A = \"{TOKEN}\\n1\""),
            "header `A` is not valid",
        ),
        (
            format!("{document}\n{base}\nheaders.A = '${{NO_SUCH_TOKEN}}'"),
            "config.toml: [openapi.a]: the variable NO_SUCH_TOKEN is not set",
        ),
        (
            format!("{document}\n[mcp_servers.a]\ncommand = 'x'"),
            "both an MCP server and an API",
        ),
    ] {
        project.write("config.toml", format!("[openapi.a]\n{lines}"));
        let done = project.cli(&["call", "a_get", "name=x", "--config=config.toml"]);
        done.expect(2, &[phrase]);
        assert!(!done.stderr.contains(TOKEN), "{done:?}");
    }
}

#[test]
fn a_document_is_found_from_the_configs_folder() {
    let api = Api::recorder(json!({}));
    let config = api.project.read("config.toml");
    let config = config.replace("'recorder.yaml'", "'../recorder.yaml'");
    api.project.write("etc/config.toml", config);
    let arguments = ["call", "r_get", "name=a", "--config=etc/config.toml"];
    api.project.cli(&arguments).expect(0, &[]);
}

#[test]
fn serve_starts_without_a_document_that_cannot_be_fetched_and_gets_it_later() {
    let api = Api::recorder(json!({"/doc": {"status": 503}}));
    api.configure(&format!("document = '{}/doc'", api.origin()));
    api.cli(&["call", "r_get", "name=a"])
        .expect(2, &["API `r`: can't fetch", "HTTP 503"]);

    let flags = ["--config=config.toml", "--allow=openapi:r"];
    let client = Client::start(Sdk::Python, &api.project, &flags);
    let run = |code: &str| {
        client
            .call("execute_code", json!({"code": code}))
            .to_string()
    };
    assert_has(&run("print(6 * 7)"), &["42"]);

    let document = api.project.read("recorder.yaml");
    eventually("serve has tried", || api.requests().len() > 1);
    api.reply(json!({"/doc": {"body": document}}));
    assert_has(&run("print(with_response(r_get, 'a').status)"), &["204"]);
}
