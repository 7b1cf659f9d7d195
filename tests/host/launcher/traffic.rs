//! Calls, output and files share one stream, and none is lost or holds up another.

use protoagent_tools::RunOptions;

use super::launched;
use crate::support::Project;

#[tokio::test]
async fn large_calls_and_output_from_many_threads_arrive_whole() {
    let rig = launched(|settings| settings.output_truncate = Some(4 << 20));
    let script = "
import os
from concurrent.futures import ThreadPoolExecutor
def work(n):
    meet()
    text = str(n) * 2_000_000
    for _ in range(100): os.write(1, bytes([97 + n]) * 4000)
    assert echo(text=text)['text'] == text
list(ThreadPoolExecutor(8).map(work, range(8)))
pass";
    let printed = rig.printed(script).await;
    for letter in 'a'..='h' {
        assert_eq!(printed.matches(letter).count(), 400_000);
    }
}

#[tokio::test]
async fn files_of_any_bytes_and_size_go_both_ways() {
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(1);
    let rig = launched(|settings| settings.output_dir = Some(project.path("out")));
    for size in [0, 1, 64 << 10, 1 << 20, (3 << 20) + 1] {
        let content: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
        let options = RunOptions::default()
            .file(project.write("from path", &content))
            .file_content("in/é.bin", &content);
        let script =
            "import shutil\nshutil.copy('from path', 'a')\nshutil.copy('in/é.bin', 'in/b')";
        let outcome = rig.host.run_with(script, &options).await.unwrap();
        let names: Vec<_> = outcome.files.iter().map(|file| &file.name).collect();
        assert_eq!(names, ["a", "in/b"], "{outcome:?}");
        for file in &outcome.files {
            assert!(std::fs::read(file.path.as_ref().unwrap()).unwrap() == content);
        }
    }
}

#[tokio::test]
async fn a_script_that_reads_no_reply_is_still_stopped_with_its_output() {
    let rig = launched(|settings| settings.timeout = Some(std::time::Duration::from_secs(3)));
    let script = r#"
import json, os
print('so far')
os.write(3, os.environ['PROTOAGENT_TOKEN'].encode() + b'\n')
request = json.dumps({'id': 1, 'tool': 'echo', 'args': {'a': 'x' * 100_000}}).encode() + b'\n'
for _ in range(100): os.write(3, request)
os.system('sleep 600')"#;
    let outcome = rig.host.run(script).await.unwrap();
    assert!(
        outcome.timed_out && outcome.stdout == "so far\n",
        "{}",
        outcome.stderr
    );
}

#[tokio::test]
async fn a_call_still_needs_its_runs_token() {
    let rig = launched(|_| {});
    let script = "import os\nos.environ['PROTOAGENT_TOKEN'] = '0' * 64\nattempt(echo)";
    assert_eq!(rig.printed(script).await, "ToolError");
    assert!(rig.reached().is_empty());
}
