//! What a run gives back, however its script ends.

use std::collections::HashSet;
use std::time::Duration;

use protoagent_tools::{Host, RunOptions, Tool};
use serde_json::json;

use crate::support::{Project, every_python, finish, installed, repository, settings};
use crate::tools::Rig;

#[test]
fn ten_reads_stay_behind_one_small_result() {
    let project = Project::new();
    (0..10).for_each(|n| _ = project.write(&format!("{n}.txt"), "x".repeat(5000)));
    let outcome = project
        .run("from protoagent_tools import read_file\nprint(sum(len(read_file(f'{n}.txt')) for n in range(10)))", &[]);
    assert_eq!(
        (&outcome["stdout"], &outcome["result_bytes"]),
        (&json!("50000\n"), &json!(50_000))
    );
    assert_eq!(outcome["calls"].as_array().unwrap().len(), 10);
}

#[test]
fn the_example_script_runs() {
    let project = Project::new();
    project.write("src/long.rs", "\n\n\n");
    project.write("short.rs", "\n");
    let script = repository().join("examples/longest_files.py");
    for python in every_python() {
        let done = project.cli(&[
            "run",
            script.to_str().unwrap(),
            "--python",
            python.to_str().unwrap(),
        ]);
        assert_eq!(
            done.expect(0, &[]).stdout,
            "3 src/long.rs\n1 short.rs\n4 lines in 2 files\n"
        );
    }
}

#[test]
fn the_oldest_and_newest_python_run_confined() {
    for python in ["python-oldest/bin/python", "python-newest/bin/python"] {
        let flags = [
            "--python",
            installed(python).to_str().unwrap(),
            "--sandbox",
            "required",
        ]
        .map(str::to_owned);
        let script = "import asyncio, sqlite3, ssl\nasyncio.run(asyncio.to_thread(tools.list_dir))";
        assert_eq!(
            Project::new().printed(script, &flags.each_ref().map(String::as_str)),
            "[]"
        );
    }
}

#[tokio::test]
async fn a_failure_keeps_output_calls_and_the_scripts_line_numbers() {
    let outcome = Rig::plain()
        .host
        .run("print(tools.count(n=1))\n\n1 / 0")
        .await
        .unwrap();
    assert_eq!(
        (outcome.ok, outcome.exit_code, outcome.stdout.as_str()),
        (false, Some(1), "{'n': 1}\n")
    );
    assert!(
        outcome.stderr.contains("line 3") && !outcome.stderr.contains("protoagent_guest"),
        "{}",
        outcome.stderr
    );
    assert!(outcome.calls[0].success && outcome.calls[0].tool == "count");
}

#[tokio::test]
async fn an_exit_status_is_the_scripts_own() {
    let host = Rig::plain().host;
    for (script, code) in [
        ("raise SystemExit(7)", Some(7)),
        ("import sys; sys.exit()", Some(0)),
        ("import os; os.abort()", None),
    ] {
        let outcome = host.run(script).await.unwrap();
        assert_eq!(
            (outcome.exit_code, outcome.ok),
            (code, code == Some(0)),
            "{}",
            outcome.stderr
        );
    }
}

#[tokio::test]
async fn threads_and_exit_handlers_finish_before_the_run_does() {
    let script = "import atexit, threading, time\natexit.register(print, 'last')\n\
                  threading.Thread(target=lambda: (time.sleep(0.1), print(tools.echo()))).start()";
    assert_eq!(Rig::plain().printed(script).await, "{}\nlast");
}

#[tokio::test]
async fn a_timeout_keeps_the_output_so_far() {
    let rig = Rig::new(|settings| settings.timeout = Some(Duration::from_secs(3)));
    let outcome = rig
        .host
        .run("print('so far', end='')\ntools.echo()\nwhile True: pass")
        .await
        .unwrap();
    assert!(outcome.timed_out && !outcome.ok && outcome.exit_code.is_none());
    assert_eq!(
        (outcome.stdout.as_str(), outcome.calls.len()),
        ("so far", 1)
    );
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_in_whole_characters() {
    let rig = Rig::new(|settings| settings.output_truncate = Some(20));
    let outcome = rig
        .host
        .run("print('first' + '語' * 3_000_000 + 'last')")
        .await
        .unwrap();
    let stdout = &outcome.stdout;
    assert!(stdout.starts_with("first語語語語語\n[... 8999970 bytes left out, in line 1."));
    assert!(stdout.ends_with(" ...]\n語語語語語last\n"), "{stdout}");
    assert!(outcome.ok && outcome.truncated);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_on_one_host_overlap_and_share_nothing() {
    let rig = Rig::new(|settings| settings.prestart = Some(2));
    rig.host.prepare().await.unwrap();
    let script = "import os\ntools.meet()\nprint(os.listdir(), os.environ['PROTOAGENT_TOKEN'])\n_ = open('mine', 'w')";
    let runs = (0..16)
        .map(|_| rig.host.clone())
        .map(|host| tokio::spawn(async move { host.run(script).await.unwrap() }));
    let mut printed = HashSet::new();
    for run in runs.collect::<Vec<_>>() {
        let outcome = run.await.unwrap();
        assert!(
            outcome.stdout.starts_with("[] ") && outcome.calls.len() == 1,
            "{outcome:?}"
        );
        printed.insert(outcome.stdout);
    }
    assert_eq!(printed.len(), 16);
}

#[tokio::test]
async fn a_rust_function_appears_with_its_types_and_doc_comments() {
    /// Scales a length.
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Scale {
        /// In metres.
        length: u32,
    }
    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Scaled {
        feet: f64,
    }
    let host = Host::new(settings(&["scale", "ping"])).unwrap();
    let scale = async |Scale { length }| {
        Ok::<_, String>(Scaled {
            feet: f64::from(length) * 3.25,
        })
    };
    host.register(Tool::from_fn("scale", scale)).unwrap();
    host.register(Tool::from_fn("ping", async |()| Ok::<_, String>("pong")))
        .unwrap();
    let stub = host.stub(&RunOptions::default()).await.unwrap();
    for part in [
        "def scale(length: int) -> Scaled:",
        "Scales a length.",
        "In metres.",
        "feet: float",
        "def ping() -> Text:",
    ] {
        assert!(stub.contains(part), "{part} in {stub}");
    }
    assert_eq!(
        host.run("print(scale(2.0), ping())").await.unwrap().stdout,
        "{'feet': 6.5} pong\n"
    );
}

#[test]
fn a_tool_that_cannot_work_is_refused_when_it_is_registered() {
    let host = Rig::plain().host;
    let register = |name, schema| {
        host.register(Tool::new(name, "", schema, async |_| Ok(json!(1))))
            .unwrap_err()
            .to_string()
    };
    assert!(register("echo", json!({})).contains("already"));
    assert!(register("a", json!({"properties": {"v": {"$ref": "#/gone"}}})).contains("#/gone"));
    assert!(
        register(
            "b",
            json!({"properties": {"v": {"type": "string", "pattern": "("}}})
        )
        .contains("/properties/v")
    );
}

#[test]
fn an_unusable_python_is_named_with_the_way_out() {
    let project = Project::new();
    project.write("a.py", "");
    project
        .cli(&["run", "a.py", "--python", "no-such-python"])
        .expect(2, &["no-such-python", "--python PATH"]);
    project
        .cli(&["run", "a.py", "--python", "/bin/true"])
        .expect(2, &["not a usable Python"]);
    finish(project.command(&["run", "a.py"]).env("PATH", ""), "")
        .expect(2, &["python3", "install Python"]);
}

#[test]
fn a_run_needs_no_cache() {
    let project = Project::new();
    let blocked = project.write("a-file", "");
    let done = finish(
        project
            .command(&["run", "-"])
            .env("XDG_CACHE_HOME", blocked),
        "print(1)",
    );
    assert_eq!(
        done.expect(0, &["nothing is cached", "a-file"]).stdout,
        "1\n"
    );
}

#[test]
fn a_cache_that_a_script_could_write_to_is_not_used() {
    let project = Project::new();
    project.write("config.toml", "[script_grants]\nwrite = '.'");
    let mut command = project.command(&["run", "-", "--config", "config.toml"]);
    finish(command.env("XDG_CACHE_HOME", project.path("cache")), "")
        .expect(0, &["a grant allows writing"]);
    assert_eq!(
        project
            .path("cache/protoagent-tools")
            .read_dir()
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn scripts_are_read_as_editors_save_them_up_to_the_limit() {
    let project = Project::new();
    let utf16: Vec<u8> = "\u{feff}x = 'é'\r\nprint(x)\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project.write("a.py", utf16);
    assert_eq!(project.cli(&["run", "a.py"]).stdout, "é\n");
    project.write("big.py", "#".repeat((1 << 20) + 1));
    project
        .cli(&["run", "big.py"])
        .expect(2, &["big.py", "1 MiB"]);
    project.cli(&["run", "gone.py"]).expect(2, &["gone.py"]);
}
