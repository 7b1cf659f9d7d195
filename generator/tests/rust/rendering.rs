//! A builder's selection of tools, and its text.

use std::fs;

use protoagent_generator::Builder;
use protoagent_generator::internal::{
    Catalog, Definition, RustBindings, SourceId, write_definitions,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{definitions, fixture};

/// A builder of a pulled file with two servers, and of one user tool.
fn sources() -> (TempDir, Builder) {
    let tool = |server: &str, name: &str, schema: Value| {
        let source = SourceId::Mcp(server.into());
        let mut tool = Definition::new(&format!("{server}_{name}"), source, "", schema);
        tool.source_name = name.into();
        tool.read_only = name == "log";
        tool
    };
    let plain = || json!({"type": "object"});
    let tools = [
        tool("git", "log", plain()),
        tool("git", "push", plain()),
        tool("wiki", "ask_human", plain()),
        tool(
            "wiki",
            "edit",
            json!({"properties": {"a": {"type": "strng"}}}),
        ),
        tool("wiki", "purge", json!({"type": "string"})),
    ];
    let folder = tempfile::tempdir().unwrap();
    let (pulled, shout) = (
        folder.path().join("pulled.json"),
        folder.path().join("tools/shout"),
    );
    fs::write(&pulled, write_definitions(&tools.each_ref())).unwrap();
    fs::create_dir_all(&shout).unwrap();
    let manifest = json!({"description": "Says it.", "parameters": plain()});
    fs::write(shout.join("tool.json"), manifest.to_string()).unwrap();
    fs::write(shout.join("main.py"), "def run(input):\n    return 1\n").unwrap();
    let builder = Builder::new()
        .schemas(pulled)
        .tools_dir(folder.path().join("tools"));
    (folder, builder)
}

/// The tools of [`sources`] that get a function, which are the same in both languages.
fn generated(builder: &Builder) -> Vec<&'static str> {
    let rendered = builder.render().unwrap();
    let (rust, python) = (rendered.rust(), rendered.python());
    let mut names = vec![
        "git_log",
        "git_push",
        "shout",
        "wiki_ask_human",
        "wiki_edit",
        "wiki_purge",
    ];
    names.retain(|name| {
        let is_in_rust = rust.contains(&format!("pub fn {name}("));
        assert_eq!(python.contains(&format!("def {name}(")), is_in_rust);
        is_in_rust
    });
    names
}

#[test]
fn words_select_as_a_hosts_do() {
    let (_folder, all) = sources();
    assert_eq!(
        generated(&all),
        ["git_log", "git_push", "shout", "wiki_edit"]
    );
    for (words, expected) in [
        (&["git_push", "shout"][..], &["git_push", "shout"][..]),
        (&["mcp:git"], &["git_log", "git_push"]),
        (&["mcp:git:read-only"], &["git_log"]),
        (&["mcp:git:writes"], &["git_push"]),
        (&["mcp:wiki"], &["wiki_edit"]),
        (&["python_tools:shout"], &["shout"]),
        (&[], &[]),
    ] {
        assert_eq!(generated(&all.clone().tools(words)), expected, "{words:?}");
    }
    assert_eq!(
        generated(&all.tools(["shout"]).tools(["git_log"])),
        ["git_log", "shout"]
    );
}

#[test]
fn a_word_that_selects_nothing_usable_is_an_error_and_nothing_is_written() {
    let (folder, all) = sources();
    let out = folder.path().join("out");
    for (word, phrase) in [
        ("git_psuh", "did you mean `git_push`?"),
        ("push", "did you mean `git_push`?"),
        ("git", "did you mean `mcp:git`?"),
        ("mcp:wikki", "did you mean `mcp:wiki`?"),
        ("*", "can't select `*`: it matches no tool"),
        ("python_tools:git_log", "it matches no tool"),
        ("wiki_ask_human", "it is never bridged"),
        ("wiki_purge", "pulled.json:"),
    ] {
        let builder = all.clone().tools(["shout", word]).out_dir(&out);
        let error = builder.generate().unwrap_err().to_string();
        assert!(error.contains(phrase), "{word}: {error}");
        assert!(!out.exists());
    }
}

#[test]
fn an_unknown_word_comes_with_the_entries_that_could_not_be_read() {
    let (folder, all) = sources();
    fs::write(folder.path().join("tools/shout/tool.json"), "{").unwrap();
    let error = all.tools(["shout"]).render().unwrap_err().to_string();
    assert!(
        error.contains("can't select `shout`") && error.contains("tool.json"),
        "{error}"
    );
}

#[test]
fn warnings_are_of_the_selected_tools() {
    let (_folder, all) = sources();
    let warnings = |word| {
        all.clone()
            .tools([word])
            .render()
            .unwrap()
            .warnings()
            .join("\n")
    };
    assert_eq!(warnings("mcp:git"), "");
    let wiki = warnings("mcp:wiki");
    assert!(
        wiki.contains("skipped: tool `wiki_purge`") && wiki.contains("strng"),
        "{wiki}"
    );
}

#[test]
fn a_selection_moves_no_name_and_the_text_is_what_would_be_written() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Builder::new()
        .schemas(fixture("hazards.yaml"))
        .tools(["get-user"]);
    let builder = builder.python_stub(true).out_dir(folder.path());
    let rendered = builder.render().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let catalog = Catalog::new(definitions("hazards.yaml")).unwrap();
    let of_whole_catalog =
        RustBindings::new(&catalog).source(&|tool| tool.definition().name == "get-user");
    assert_eq!(rendered.rust(), of_whole_catalog);
    assert!(of_whole_catalog.contains("pub fn get_user_2("));

    builder.generate().unwrap();
    let written = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(written("protoagent_tools.rs"), rendered.rust());
    assert_eq!(written("protoagent_tools.py"), rendered.python());
}
