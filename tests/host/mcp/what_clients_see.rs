//! What a client needs from `serve` in order to find its tools, and to run them unasked.

use serde_json::{Value, json};

use super::client::{Client, Sdk, success};
use super::{CURRENT, OLDER, Q, assert_has, configure, offering, project_with};
use crate::support::Project;

const CUT_AT: usize = 2048;

fn reader_and_writer() -> Value {
    json!([{"name": "read", "annotations": {"readOnlyHint": true}}, {"name": "write"}])
}

#[test]
fn the_instructions_name_each_server_and_carry_its_own() {
    for (sdk, protocol) in [(Sdk::Python, CURRENT), (Sdk::TypeScript, OLDER)] {
        let said = "Amounts are in cents. Your key is dummy-token-1.";
        let flags = ["--protocol", protocol, "--instructions", said];
        let mut entry = offering(reader_and_writer(), &flags);
        entry["env"] = json!({"API_TOKEN": "dummy-token-1"});
        let client = Client::start(sdk, &project_with(entry), &Q);
        assert_has(&client.instructions(), &["servers q.\n", "execute_code"]);
        let described = client.call("describe_tools", json!({"names": ["q_read"]}));
        for text in [
            client.instructions(),
            client.description(),
            success(&described),
        ] {
            assert_has(&text, &["Amounts are in cents. Your key is [masked]."]);
        }
    }
}

#[test]
fn long_instructions_crowd_out_no_others_and_can_be_read_whole() {
    let project = Project::new();
    let long = format!("Long first. {} Long last.", "語 😀".repeat(3000));
    let server = |said: &str| offering(reader_and_writer(), &["--instructions", said]);
    let servers = json!({"a": server(&long), "q": server("Short."), "fenced": server("Hidden.")});
    configure(&project, servers);
    let more = [
        "--allow",
        "mcp:a",
        "--allow",
        "mcp:fenced",
        "--deny",
        "mcp:fenced",
    ];
    let client = Client::start(Sdk::TypeScript, &project, &[&Q[..], &more].concat());

    let instructions = client.instructions();
    assert!(instructions.encode_utf16().count() <= CUT_AT);
    assert_has(
        &instructions,
        &["Long first.", "Short.", "describe_tools gives them whole"],
    );
    assert!(!instructions.contains("Hidden") && !instructions.contains("fenced"));
    let described = client.call("describe_tools", json!({"names": ["a"]}));
    assert_has(&success(&described), &["a_read, a_write", &long]);
}

#[test]
fn execute_code_is_read_only_exactly_when_a_script_can_change_nothing() {
    let project = project_with(offering(reader_and_writer(), &[]));
    project.write("write.toml", "[script_grants]\nwrite = ['.']");
    project.write("network.toml", "[script_grants]\nnetwork = true");
    for (flags, is_read_only) in [
        (&["--workspace", "."][..], true),
        (&["--allow", "mcp:q", "--deny", "q_write"], true),
        (&["--allow", "q_write"], false),
        (&["--config", "write.toml"], false),
        (&["--config", "network.toml"], false),
        (&["--sandbox", "off"], false),
        (&["--launcher", "env"], false),
    ] {
        let readers = ["--mcp-config", "mcp.json", "--allow", "mcp:q:read-only"];
        let client = Client::start(Sdk::TypeScript, &project, &[&readers, flags].concat());
        let annotations = &client.tools()[0]["annotations"];
        assert_eq!(annotations["readOnlyHint"], is_read_only, "{flags:?}");
    }
}

#[test]
fn a_description_that_is_cut_still_says_how_to_find_everything() {
    for count in [20, 150, 400] {
        let schema = json!({"properties": {"a_long_parameter_name": {"type": "string"}}});
        let tool = |number| {
            let description = "Does one of many things that take a line to describe.";
            json!({"name": format!("t{number}"), "description": description, "inputSchema": schema})
        };
        let project = project_with(offering((0..count).map(tool).collect(), &[]));
        let description = Client::start(Sdk::TypeScript, &project, &Q).description();
        let start: String = description.chars().take(CUT_AT).collect();
        let server = format!("q ({count})");
        assert_has(
            &start,
            &[
                "protoagent_tools",
                "search_tools",
                "describe_tools",
                &server,
            ],
        );
        assert!(count > 20 || start.contains("q_t9."), "{start}");
    }
}
