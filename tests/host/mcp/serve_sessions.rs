//! Sessions and images through `serve`, under the official clients.

use serde_json::json;

use super::client::{Client, Sdk, failure, success};
use super::{Q, project_with, quirky};
use crate::results::PNG;
use crate::support::is_running;

#[test]
fn a_tools_image_is_kept_in_a_session_and_then_shown_as_an_image() {
    let project = project_with(quirky(&[]));
    let image = json!({"type": "image", "data": PNG, "mimeType": "image/png"});
    for sdk in [Sdk::Python, Sdk::PythonWithHandshake, Sdk::TypeScript] {
        let client = Client::start(sdk, &project, &Q);
        let execute = |code: &str, session: &str| {
            client.call("execute_code", json!({"code": code, "session": session}))
        };
        let result = json!({"content": [image]});
        let code = format!("import os\nprint(os.getpid())\npicture = q_repeat(result={result})");
        let said = success(&execute(&code, "new"));
        assert!(said.contains("q_repeat sent an image that wasn't displayed"));
        let (_, id) = said.rsplit_once("Session: ").unwrap();

        assert_eq!(execute("display(picture)", id)["content"][1], image);
        assert!(failure(&execute("pass", "ses_0")).contains("there is no session"));
        drop(client);
        let process = said.lines().next().unwrap();
        crate::support::eventually("the session has gone", || !is_running(process));
    }
}

#[test]
fn the_model_hears_of_exactly_the_images_that_it_did_not_display() {
    let project = project_with(quirky(&[]));
    let client = Client::start(Sdk::Python, &project, &Q);
    let image = |data| json!({"type": "image", "data": data, "mimeType": "image/png"});
    let result = json!({"content": [image(PNG), image("QUJD")]});
    for (use_of_it, is_told) in [
        ("display(r)", false),
        ("display(r.blocks[0])", true),
        ("print(len(r.blocks))", true),
        (
            "import base64\nfor b in r.blocks: display({**b, 'data': base64.encodebytes(base64.b64decode(b['data'])).decode()})",
            false,
        ),
    ] {
        let said = client.printed(&format!("r = q_repeat(result={result})\n{use_of_it}"));
        assert_eq!(said.contains("wasn't displayed"), is_told, "{said}");
    }
}
