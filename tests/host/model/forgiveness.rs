//! Slips that just work.

use protoagent_tools::Host;

use super::{every_python, tracker_on};
use crate::support::{Project, settings};

#[tokio::test]
async fn a_script_that_can_mean_only_one_thing_runs() {
    let scripts = [
        ("```python\nprint(1)\n```", "1"),
        (
            "Here's the script:\n\n```py\nprint(1)\n```\nIt prints one.",
            "1",
        ),
        ("# A script\n~~~\nprint(1)\n~~~\n", "1"),
        ("```python\nprint(1)", "1"),
        ("```python\nprint(1)```", "1"),
        ("print(1)\n```\n", "1"),
        ("  ```python\r\n  x = 1\r\n\r\n  print(x)\r\n  ```\r\n", "1"),
        ("\n    if True:\n        print(1)\n", "1"),
        (
            "```python\nprint('''\n```sh\nls\n```\n''')\n```",
            "```sh\nls\n```",
        ),
        ("text = '''\n```python\nprint(2)\n```\n'''\nprint(1)", "1"),
        ("x = 1\nx + 1", "2"),
        ("print(1)\n[2]", "1\n[2]"),
        ("print(1)\nlen('ab')", "1\n2"),
        ("tracker_list_sprints().count('id')", "2"),
        ("def main():\n    print(1)\n    return 0\nmain()", "1"),
        ("print(1)\ntracker_add_labels(1, [])", "1"),
        ("async def main():\n    print(1)\nmain()", "1"),
        ("print((await tracker_list_issues('open'))['total'])", "1"),
        (
            "(await tracker_get_issue(1).json())['title']",
            "Kettle whistles",
        ),
        (
            "await tools.tracker_add_labels(number=1, labels=[])",
            "Labelled.",
        ),
        (
            "await tools('tracker_add_labels', number=1, labels=[])",
            "Labelled.",
        ),
        (
            "import protoagent_tools as p\nawait p.tracker_add_labels(1, [])",
            "Labelled.",
        ),
        (
            "from protoagent_tools import tracker_add_labels as add\nawait add(1, [])",
            "Labelled.",
        ),
        (
            "import asyncio\nawait asyncio.to_thread(tracker_add_labels, 1, [])",
            "Labelled.",
        ),
        (
            "async def tracker_get_issue():\n    return 1\nprint(await tracker_get_issue())",
            "1",
        ),
    ];
    let project = Project::new();
    for host in every_python().map(|python| tracker_on(&project, python, false)) {
        for (script, printed) in scripts {
            let outcome = host.run(script).await.unwrap();
            assert_eq!(
                (outcome.stdout.trim(), outcome.stderr.as_str()),
                (printed, ""),
                "{script}"
            );
        }
    }
}

#[test]
fn a_fenced_script_keeps_its_line_numbers() {
    let outcome = Project::new().run("Try this:\n```python\nx = 1\nx / 0\n```", &[]);
    assert!(
        outcome["stderr"]
            .as_str()
            .unwrap()
            .contains("line 4, in <module>\n    x / 0\n"),
        "{outcome}"
    );
}

#[test]
fn part_of_a_broken_script_never_runs_in_its_place() {
    let broken = [
        "oops oops\ntext = '''\n```python\nprint(1)\n```\n'''",
        "x = 1\n```python\nprint(1)\n```",
        "```python\nprint(1)\n```\nThen:\n```python\nprint(2)\n```",
    ];
    for script in broken {
        let outcome = Project::new().run(script, &[]);
        assert!(
            outcome["stdout"] == "" && outcome["stderr"].as_str().unwrap().contains("SyntaxError"),
            "{outcome}"
        );
    }
}

#[tokio::test]
async fn a_script_runs_alike_whether_or_not_its_interpreter_was_started_early() {
    let scripts = [
        "'Notes.'\ndef f(x: int): pass\nprint(f.__annotations__, f.__code__.co_filename, __doc__, __name__)",
        "import sys\nprint(sys.getprofile())",
        "def f():\n    1 / 0\nfor _ in [1]:\n    f()",
        "for n in [1]:\n    pass\n[n, n]",
        "if True:\n    pass\n# The answer.\n-1\n",
        "print(1); 2 + len('')",
        "print('n:') or len('ab')",
        "'''\nprint(1)\n '''",
        "print(1)\nprint(2 3)",
        "print(1)\nif True:\n    eval('2 3')",
        "import sys\nif True:\n    sys.exit(3)",
    ];
    for python in every_python() {
        let [early, on_demand] = [1, 0].map(|prestart| {
            let mut settings = settings(&[]);
            (settings.python, settings.prestart) = (Some(python.clone()), Some(prestart));
            Host::new(settings).unwrap()
        });
        for script in scripts {
            early.prepare().await.unwrap();
            assert_eq!(
                on_demand.run(script).await.unwrap().for_model(),
                early.run(script).await.unwrap().for_model()
            );
        }
    }
}
