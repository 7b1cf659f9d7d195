//! The API for build scripts, without Cargo around it.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use protoagent_generator::Builder;

use crate::{bindings, definitions, fixture};

#[test]
fn a_file_is_written_only_when_it_changes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out/protoagent_tools.rs");
    let builder = Builder::new()
        .schemas(fixture("shapes.yaml"))
        .out_dir(folder.path().join("out"));
    builder.generate().unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        bindings(definitions("shapes.yaml"))
    );
    assert!(!path.with_extension("py").exists());

    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    builder.generate().unwrap();
    assert_eq!(
        path.metadata().unwrap().modified().unwrap(),
        SystemTime::UNIX_EPOCH
    );
    builder.schemas(fixture("hazards.yaml")).generate().unwrap();
    assert!(fs::read_to_string(&path).unwrap().contains("GetUserArgs"));
}

#[test]
fn user_tools_reach_both_languages_unless_never_bridged() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["shout", "ask_human"] {
        let tool = folder.path().join("tools").join(name);
        fs::create_dir_all(&tool).unwrap();
        fs::write(
            tool.join("tool.json"),
            r#"{"description": "Says it.", "parameters": {"type": "object"}}"#,
        )
        .unwrap();
        fs::write(tool.join("main.py"), "def run(input):\n    return 1\n").unwrap();
    }
    let builder = Builder::new()
        .tools_dir(folder.path().join("tools"))
        .name("mine")
        .python_stub(true);
    builder.out_dir(folder.path()).generate().unwrap();
    for (file, function) in [("mine.rs", "pub fn shout("), ("mine.py", "def shout(")] {
        let text = fs::read_to_string(folder.path().join(file)).unwrap();
        assert!(
            text.contains(function) && !text.contains("ask_human"),
            "{text}"
        );
    }
}

#[test]
fn an_error_reads_the_same_from_unwrap_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (broken, out) = (folder.path().join("broken.json"), folder.path().join("out"));
    fs::write(&broken, "[\n  {\"name\": }\n]").unwrap();
    let builder = || Builder::new().out_dir(&out);
    let cases = [
        (
            builder().schemas(&broken).tools_dir("no-such-folder"),
            &["broken.json:2:12", "no-such-folder"][..],
        ),
        (
            builder()
                .schemas(fixture("shapes.yaml"))
                .schemas(fixture("shapes.yaml")),
            &["two tools are named"],
        ),
        (
            builder().schemas(fixture("shapes.yaml")).name("a/b"),
            &["`a/b` is not a file's name"],
        ),
        (
            builder().schemas(fixture("shapes.yaml")).out_dir(&broken),
            &["can't write"],
        ),
        (builder(), &["nothing to generate from"]),
    ];
    for (builder, phrases) in cases {
        let error = builder.generate().unwrap_err();
        assert_eq!(format!("{error:?}"), error.to_string());
        assert!(
            phrases
                .iter()
                .all(|phrase| error.to_string().contains(phrase)),
            "{error}"
        );
        assert!(!out.exists());
    }
}

#[test]
fn a_client_crate_pulls_in_no_async_runtime_tls_or_mcp_client() {
    for package in ["protoagent-generator", "protoagent-runtime"] {
        let arguments = [
            "tree",
            "--offline",
            "--locked",
            "--edges",
            "normal,build",
            "--prefix",
            "none",
            "--package",
            package,
        ];
        let done = Command::new(env!("CARGO"))
            .args(arguments)
            .output()
            .unwrap();
        let tree = String::from_utf8(done.stdout).unwrap();
        assert!(
            tree.contains("serde_json"),
            "{}",
            String::from_utf8_lossy(&done.stderr)
        );
        for unwanted in [
            "tokio", "async", "futures", "smol", "mio ", "tls", "ssl", "ring ", "hyper", "reqwest",
            "mcp",
        ] {
            let mut names = tree
                .lines()
                .filter_map(|line| line.split_inclusive(' ').next());
            assert!(
                !names.any(|name| name.contains(unwanted)),
                "{package} has {unwanted}:\n{tree}"
            );
        }
    }
}
