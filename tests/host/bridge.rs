//! A script's connection to its host.

use std::time::Duration;

use protoagent_tools::{RunOptions, Sandbox, Transport};

use crate::support::{Project, finish, python};
use crate::tools::Rig;

const THREADS: &str = "
from concurrent.futures import ThreadPoolExecutor
print([got['n'] for got in ThreadPoolExecutor(8).map(lambda n: tools.meet(n=n), range(64))] == list(range(64)))";

#[tokio::test]
async fn threads_overlap_and_get_their_own_replies_on_both_transports() {
    assert_eq!(Rig::plain().printed(THREADS).await, "True");
    let tcp = Rig::new(|settings| {
        (settings.transport, settings.sandbox) = (Some(Transport::Tcp), Some(Sandbox::Off))
    });
    assert_eq!(tcp.printed(THREADS).await, "True");
}

#[tokio::test]
async fn tcp_inside_the_sandbox_is_refused_before_the_run() {
    let rig = Rig::new(|settings| settings.transport = Some(Transport::Tcp));
    assert!(
        rig.host
            .run("")
            .await
            .unwrap_err()
            .to_string()
            .contains("--sandbox off")
    );
}

#[tokio::test]
async fn a_late_reply_is_not_given_to_the_next_call() {
    let script = "
import signal, time
def interrupt(*_): raise KeyError
signal.signal(signal.SIGALRM, interrupt)
tools.echo()
signal.setitimer(signal.ITIMER_REAL, 0.3)
attempt(lambda: tools.meet(late=True))
from concurrent.futures import ThreadPoolExecutor
print(sorted(got['n'] for got in ThreadPoolExecutor(7).map(lambda n: tools.meet(n=n), range(7))), tools.echo(n=9))";
    assert_eq!(
        Rig::plain().printed(script).await,
        "KeyError\n[0, 1, 2, 3, 4, 5, 6] {'n': 9}"
    );
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled_and_the_script_goes_on() {
    let rig = Rig::new(|settings| settings.call_timeout = Some(Duration::from_secs(1)));
    assert_eq!(
        rig.printed("attempt(tools.hang)\nprint(tools.echo(n=1))")
            .await,
        "ToolTimeoutError\n{'n': 1}"
    );
    assert_eq!(
        rig.seen.abandoned.load(std::sync::atomic::Ordering::SeqCst),
        1
    );
    assert_eq!(rig.reached(), ["hang", "echo"], "nothing is retried");
}

#[tokio::test]
async fn long_lines_and_line_separators_survive() {
    let script = "v = 'é\\u2028\\u2029\\x85\\r\\n\\x00' * 200_000\nprint(tools.echo(v=v, n=2**64 - 1) == {'v': v, 'n': 2**64 - 1})";
    assert_eq!(Rig::plain().printed(script).await, "True");
}

#[tokio::test]
async fn what_json_cannot_carry_fails_its_own_call() {
    let script = "
deep = []
for _ in range(200): deep = [deep]
for v in (float('nan'), '\\ud83d', object(), 2**70, deep, 'x' * (33 << 20)): attempt(lambda: tools.echo(v=v))
print(tools.echo())";
    let rig = Rig::plain();
    assert_eq!(
        rig.printed(script).await,
        "ToolArgumentError\n".repeat(6) + "{}"
    );
    assert_eq!(rig.reached(), ["echo"]);
}

#[tokio::test]
async fn a_forked_child_gets_an_error_and_leaves_the_connection_alone() {
    let script = "
import os
tools.echo()
if os.fork() == 0:
    attempt(tools.echo)
    os._exit(0)
os.wait()
print(tools.echo(n=1))";
    assert_eq!(Rig::plain().printed(script).await, "ToolError\n{'n': 1}");
}

#[tokio::test]
async fn a_failing_or_panicking_handler_fails_one_call() {
    assert_eq!(
        Rig::plain()
            .printed("for f in (fail, explode, echo): attempt(f)")
            .await,
        "ToolError\nToolError\ndone"
    );
}

#[tokio::test]
async fn a_wrong_or_finished_token_reaches_no_tool() {
    let rig = Rig::plain();
    let finished = rig
        .printed("import os; print(os.environ['PROTOAGENT_TOKEN'])")
        .await;
    for token in [&finished, "guess"] {
        let script =
            format!("import os\nos.environ['PROTOAGENT_TOKEN'] = '{token}'\nattempt(tools.echo)");
        assert_eq!(rig.printed(&script).await, "ToolError");
    }
    assert!(rig.reached().is_empty());
}

#[tokio::test]
async fn a_program_is_confined_and_checked_as_a_script_is() {
    let project = Project::new();
    let private = project.write("private.txt", "");
    let source = format!(
        "import json, os
link = open(int(os.environ['PROTOAGENT_BRIDGE'][3:]), 'r+b', 0)
link.write(os.environ['PROTOAGENT_TOKEN'].encode() + b'\\n')
for tool, args in [('count', {{'n': 1}}), ('count', {{'n': 'x'}}), ('count', [1]), ('echo', {{}})]:
    link.write(json.dumps({{'id': 1, 'tool': tool, 'args': args}}).encode() + b'\\n')
    print(json.loads(link.readline()).get('kind'))
open({private:?})"
    );
    let rig = Rig::plain();
    let outcome = rig
        .host
        .exec(
            [python(), project.write("client.py", source)],
            &RunOptions::default().fence(["count"]),
        )
        .await
        .unwrap();
    assert_eq!(
        outcome.stdout, "None\narguments\narguments\nblocked\n",
        "{}",
        outcome.stderr
    );
    assert!(outcome.stderr.contains("PermissionError"));
    assert_eq!(rig.reached(), ["count"]);
}

#[test]
fn a_long_temporary_path_works() {
    let project = Project::new();
    let folder = project.write(&format!("{}/x", "t".repeat(200)), "");
    let done = finish(
        project
            .command(&["run", "-"])
            .env("TMPDIR", folder.parent().unwrap()),
        "bool(current_time())",
    );
    assert_eq!(done.expect(0, &[]).stdout, "True\n");
}
