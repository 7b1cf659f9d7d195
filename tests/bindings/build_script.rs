//! A crate that generates its bindings in build.rs.

use std::fs;

use crate::support::{Crate, attempt, bindings, fixture, repository, succeed};

pub fn project(name: &str, generate: &str, main: &str) -> Crate {
    let project = Crate::new(name, "2024");
    let manifest = fs::read_to_string(project.0.join("Cargo.toml")).unwrap();
    let generator = repository("generator");
    project.write(
        "Cargo.toml",
        &format!("{manifest}[build-dependencies]\nprotoagent-generator.path = {generator:?}\n"),
    );
    project.write(
        "build.rs",
        &format!("fn main() -> Result<(), protoagent_generator::Error> {{ {generate} }}"),
    );
    project.write("src/main.rs", main);
    project
}

#[test]
fn an_edit_to_the_schemas_rebuilds_and_nothing_else_does() {
    let main = r#"protoagent_runtime::include_tools!(); fn main() { println!("{:?}", PingArgs::new("a")); }"#;
    let project = project(
        "rebuild",
        r#"protoagent_generator::generate("tools.yaml")"#,
        main,
    );
    let tools = "- name: ping\n  inputSchema:\n    required: [host]\n    properties:\n      host: {type: string}\n";
    let run = || succeed(&mut project.cargo(&["run"]));
    project.write("tools.yaml", tools);
    assert!(run().stderr.contains("Compiling rebuild"));

    project.write("notes.txt", "no source of the build");
    assert!(!run().stderr.contains("Compiling rebuild"));

    // The caller is unchanged, and still compiles.
    project.write(
        "tools.yaml",
        &format!("{tools}      count: {{type: integer}}\n"),
    );
    assert!(run().stdout.contains("count: None"));

    project.write(
        "tools.yaml",
        &format!("{tools}- name: pong\n  inputSchema: {{properties: {{a: {{type: strng}}}}}}\n"),
    );
    let warned = run().stderr;
    assert!(
        warned.contains("tool `pong`: \"strng\" is not a type, so it is ignored")
            && warned.contains("tools.yaml:7:"),
        "{warned}"
    );

    project.write("tools.yaml", "- name: [ping\n");
    let failed = attempt(&mut project.cargo(&["run"]));
    assert!(
        !failed.ok && failed.stderr.contains("--> tools.yaml:"),
        "{}",
        failed.stderr
    );
}

#[test]
fn rendering_says_nothing_to_cargo() {
    let generate = r#"
        let rendered = protoagent_generator::Builder::new().schemas("tools.yaml").render()?;
        assert_eq!(rendered.warnings().len(), 1);
        println!("rendered");
        Ok(())"#;
    let project = project("rendering", generate, "fn main() {}");
    project.write(
        "tools.yaml",
        "- {name: ping, inputSchema: {properties: {a: {type: strng}}}}",
    );
    let printed = succeed(&mut project.cargo(&["check", "-vv"])).stdout;
    let own = printed
        .lines()
        .filter(|line| line.starts_with("[rendering "));
    assert_eq!(own.collect::<Vec<_>>(), ["[rendering 0.0.0] rendered"]);
}

/// The command has serde_json's `preserve_order`, and a build script doesn't.
#[test]
fn a_build_script_writes_the_same_bytes_as_the_command() {
    let schemas = fixture("shapes.yaml");
    let generate = format!(
        r#"protoagent_generator::Builder::new().schemas({schemas:?}).name("cards").generate()"#
    );
    let main = r#"protoagent_runtime::include_tools!("cards");
        fn main() { print!("{}", include_str!(concat!(env!("OUT_DIR"), "/cards.rs"))); }"#;
    assert_eq!(
        succeed(&mut project("same-bytes", &generate, main).cargo(&["run"])).stdout,
        bindings(&schemas)
    );
}
