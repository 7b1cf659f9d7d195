//! A script ends as it would under Python alone, though the host may not wait for its process.

use std::process::Command;

use protoagent_tools::RunOptions;

use crate::support::{Project, every_python, finish};
use crate::tools::Rig;

/// Asserts that the script prints and exits as it does with no host, on every Python.
async fn assert_as_under_python(script: &str, printed: &str) {
    for python in every_python() {
        let alone = finish(Command::new(&python).args(["-u", "-"]), script);
        assert_eq!(alone.stdout, printed, "under {python:?} alone");
        let rig = Rig::new(|settings| settings.python = Some(python.clone()));
        let outcome = rig.host.run(script).await.unwrap();
        let hosted = (outcome.stdout, outcome.stderr, outcome.exit_code);
        assert_eq!(
            hosted,
            (alone.stdout, alone.stderr, Some(alone.code)),
            "{python:?}"
        );
    }
}

#[tokio::test]
async fn output_through_a_wrapper_is_kept() {
    let script = "import io, sys\nout = io.TextIOWrapper(sys.stdout.buffer)\nprint('a', file=out)";
    assert_as_under_python(script, "a\n").await;
}

#[tokio::test]
async fn output_through_a_second_file_is_kept() {
    let script =
        "import csv\nrows = csv.writer(open(1, 'w', closefd=False))\n_ = rows.writerow([1])";
    assert_as_under_python(script, "1\r\n").await;
}

#[tokio::test]
async fn output_through_a_replaced_or_buffered_stdout_is_kept() {
    assert_as_under_python("import sys\nsys.stdout = open(1, 'w')\nprint('a')", "a\n").await;
    let script = "import sys\nsys.stdout.reconfigure(write_through=False)\nprint('a')";
    assert_as_under_python(script, "a\n").await;
}

#[tokio::test]
async fn finalizers_run() {
    let class = "import os\nclass Loud:\n    def __del__(self, write=os.write): write(1, b'a')\n";
    assert_as_under_python(&format!("{class}kept = Loud()"), "a").await;
    assert_as_under_python(&format!("{class}kept = Loud()\nkept.cycle = kept"), "a").await;
    assert_as_under_python(&format!("{class}import json\njson.kept = Loud()"), "a").await;
    let generator =
        "def steps():\n    try: yield\n    finally: print('a')\nkept = steps()\n_ = next(kept)";
    assert_as_under_python(generator, "a\n").await;
}

#[tokio::test]
async fn a_pool_that_was_left_open_finishes_its_work() {
    let script = "from concurrent.futures import ThreadPoolExecutor\nimport time\n\
                  pool = ThreadPoolExecutor()\n_ = pool.submit(lambda: (time.sleep(0.1), print('a')))";
    assert_as_under_python(script, "a\n").await;
}

#[tokio::test]
async fn a_forked_child_that_exits_does_not_end_the_run() {
    let script = "import os, sys\nif not os.fork(): sys.exit(5)\nprint(os.wait()[1] >> 8)";
    assert_as_under_python(script, "5\n").await;
}

#[tokio::test]
async fn every_kind_of_exit_has_pythons_status() {
    for code in ["", "7", "True", "256", "-1", "'a message'"] {
        assert_as_under_python(&format!("import sys\nsys.exit({code})"), "").await;
    }
    assert_as_under_python("import atexit, os\n_ = atexit.register(os._exit, 4)", "").await;
}

#[tokio::test]
async fn a_script_that_closes_or_fills_its_descriptors_still_ends() {
    assert_as_under_python("import os\nos.closerange(3, 100)\nprint('a')", "a\n").await;
    let fills = "import os, sys\nbridge = int(os.environ['PROTOAGENT_BRIDGE'][3:])\n\
                 for fd in {*range(3, 100)} - {bridge}:\n    try: os.write(fd, b'x' * 10_000)\n    \
                 except OSError: pass\nprint(echo())\nsys.exit(3)";
    let outcome = Rig::plain().host.run(fills).await.unwrap();
    assert_eq!(
        (outcome.stdout.as_str(), outcome.exit_code),
        ("{}\n", Some(3))
    );
}

#[tokio::test]
async fn a_script_has_no_input_and_can_read_its_own_files() {
    let script = "import inspect, sys\n\
                  print(repr(sys.stdin.read()), open(__file__).read(6), inspect.getsource(echo)[:8])";
    assert_eq!(
        Rig::plain().host.run(script).await.unwrap().stdout,
        "'' import def echo\n"
    );
}

#[tokio::test]
async fn a_stopped_script_never_sees_its_call_fail() {
    let project = Project::new();
    let rig = Rig::new(|settings| settings.script_grants.write.push(project.path("")));
    let saw = project.path("saw");
    let script = format!("import os\ntry: hang()\nexcept ToolError: os.mkdir({saw:?})");
    for _ in 0..10 {
        let seen = rig.seen.clone();
        let options = RunOptions::default().cancel_on(async move { seen.hanging.notified().await });
        assert!(
            rig.host
                .run_with(&script, &options)
                .await
                .unwrap()
                .cancelled
        );
    }
    assert!(!saw.exists());
}
