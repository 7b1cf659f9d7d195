//! The stub at run time, against a stand-in host.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::fixtures::observed_library;
use crate::support::{PYTHONS, Project, module, tool};

fn project() -> Project {
    let edit = json!({
        "type": "object",
        "required": ["parent"],
        "properties": {
            "parent": {"type": ["integer", "null"]},
            "owner": {"type": ["string", "null"]},
            "limit": {"type": "integer", "default": 10},
            "from": {"type": "string"},
            "name": {"type": "string"},
            "self": {"type": "string"},
        },
    });
    Project::new(&module([tool("edit-note", edit), tool("echo", json!({}))]))
}

#[test]
fn omitted_null_and_set_are_three_states() {
    let sent = project().run(
        "
edit_note(None)
edit_note(1, owner=None, limit=None, from_=None)
edit_note(0, owner='', limit=0, from_='x')
echo(extra=None)
",
    );
    let expected = [
        json!({"parent": null}),
        json!({"parent": 1, "owner": null}),
        json!({"parent": 0, "owner": "", "limit": 0, "from": "x"}),
        json!({"extra": null}),
    ];
    assert_eq!(sent, expected);
}

#[test]
fn the_tools_object_follows_the_same_rules_with_the_schemas_spellings() {
    project().run(
        "
import copy
given = {'parent': None, 'owner': None, 'limit': None, 'from': None, 'name': 'n', 'self': 's', 'typo': None}
sent = {'tool': 'edit-note', 'args': {'parent': None, 'owner': None, 'name': 'n', 'self': 's', 'typo': None}}
assert tools('edit-note', **given) == tools('edit_note', **given) == tools.edit_note(**given) == sent
assert tools.unknown(a=None) == {'tool': 'unknown', 'args': {'a': None}}
assert dir(copy.copy(tools)) == ['echo', 'edit_note']
",
    );
}

#[test]
fn each_kind_of_failure_has_its_exception() {
    project().run(
        "
kinds = {'arguments': ToolArgumentError, 'blocked': ToolBlockedError, 'timeout': ToolTimeoutError, 'tool': ToolError, 'later': ToolError}
for kind, expected in kinds.items():
    error = raises(RuntimeError, lambda: echo(reply={'ok': False, 'kind': kind, 'error': 'why', 'new': 1}))
    assert type(error) is expected and isinstance(error, ToolError) and str(error) == 'why'
",
    );
}

#[test]
fn a_string_arrives_as_text() {
    project().run(
        r#"
import pickle
text = echo(reply={'ok': True, 'result': ' {"id": 9007199254740993}\n'})
assert type(text) is Text and text.json() == {'id': 2**53 + 1}
assert text.blocks == [{'type': 'text', 'text': text}]
picture = echo(reply={'ok': True, 'result': '1 2', 'blocks': [{'type': 'image'}]})
assert pickle.loads(pickle.dumps(picture)).blocks == [{'type': 'image'}]
raises(ValueError, picture.json)
raises(ValueError, Text('{"a": ').json)
"#,
    );
}

#[test]
fn threads_overlap_and_get_their_own_replies() {
    // No call is answered until all sixteen have arrived, and then the last is answered first.
    project().run(
        "
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(16) as pool:
    assert list(pool.map(lambda n: echo(meet=16, delay=80 - 5 * n, n=n)['args']['n'], range(16))) == list(range(16))
    assert list(pool.map(lambda n: echo(n=n)['args']['n'], range(1000))) == list(range(1000))
",
    );
}

#[test]
fn a_late_reply_is_not_given_to_the_next_call() {
    project().run(
        "
def interrupt(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, interrupt)
echo()
signal.setitimer(signal.ITIMER_REAL, 0.2)
raises(TimeoutError, lambda: echo(meet=2, n='late'))
signal.alarm(120)
assert echo(meet=2, delay=100, n='next')['args']['n'] == 'next'
",
    );
}

#[test]
fn long_lines_and_odd_separators_survive() {
    project().run(
        r"
text = 'é😀\u2028\u2029\x85\x00\r\n' * 50_000
assert echo(text=text, big=2**63 + 1)['args'] == {'text': text, 'big': 2**63 + 1}
",
    );
}

#[test]
fn a_value_that_is_not_json_fails_only_its_own_call() {
    let sent = project().run(
        r"
loop = []
loop.append(loop)
for value in (float('nan'), float('inf'), '\ud83d', object(), b'a', loop, {(1, 2): 3}, 'x' * 2**25):
    assert 'echo' in str(raises(ToolArgumentError, lambda: echo(value=value)))
echo(alive=True)
",
    );
    assert_eq!(sent, [json!({"alive": true})]);
}

#[test]
fn a_forked_child_gets_an_error_and_the_parent_goes_on() {
    let sent = project().run(
        "
import os
echo()
if os.fork() == 0:
    os._exit(0 if 'forked' in str(raises(ToolError, echo)) else 1)
assert os.wait()[1] == 0
echo()
",
    );
    assert_eq!(sent.len(), 2);
}

#[test]
fn a_closed_connection_fails_every_waiting_call() {
    project().run(
        "
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    waiting = [pool.submit(echo, meet=4, unanswered=True) for _ in range(3)]
    assert 'closed' in str(raises(ToolError, lambda: echo(meet=4, hang_up=True)))
    assert all(isinstance(call.exception(), ToolError) for call in waiting)
raises(ToolError, echo)
",
    );
}

#[test]
fn with_no_host_a_call_says_how_to_get_one() {
    project().run(
        "
import os
del os.environ['PROTOAGENT_BRIDGE']
assert 'protoagent-tools run' in str(raises(ToolError, echo))
",
    );
}

#[test]
fn it_connects_over_tcp() {
    for python in PYTHONS {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let bridge = format!("tcp:{}", listener.local_addr().unwrap());
        let host = std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            let lines: Vec<_> = BufReader::new(&stream)
                .lines()
                .take(2)
                .map(Result::unwrap)
                .collect();
            (&stream)
                .write_all(b"{\"id\": 1, \"ok\": true, \"result\": 7}\n")
                .unwrap();
            lines
        });
        let project = project();
        let mut command = project.command(python);
        command.args([
            "-c",
            "import protoagent_tools as stub; assert stub.echo() == 7",
        ]);
        assert!(
            command
                .envs([("PROTOAGENT_BRIDGE", &*bridge), ("PROTOAGENT_TOKEN", "t")])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(
            host.join().unwrap(),
            ["t", r#"{"id":1,"tool":"echo","args":{}}"#]
        );
    }
}

#[test]
fn a_call_imports_nothing_beyond_json_and_os() {
    project().run_alone(
        "
import json, os, sys
before = set(sys.modules)
import protoagent_tools as stub
stub.echo(reply={'ok': True, 'result': '[1]'}).json()
assert set(sys.modules) - before <= {'protoagent_tools', '__future__'}, set(sys.modules) - before
",
    );
}

#[test]
fn tools_may_be_named_after_the_clients_imports() {
    let module = module(["json", "os", "stat", "socket"].map(|name| tool(name, json!({}))));
    Project::new(&module).run("assert json(reply={'ok': True, 'result': '[1]'}).json() == [1]");
}

#[test]
fn types_work_at_run_time() {
    Project::new(&observed_library()).run(
        "
from protoagent_tools import Book, Format
def shelve(books: list[Book], best: Book | None, kind: None | Format | int) -> Text[Book] | None: ...
assert set(shelve.__annotations__) == {'books', 'best', 'kind', 'return'}
book = Book(isbn='1', format='audio')
assert type(book) is dict and book == {'isbn': '1', 'format': 'audio'}
assert Address({'post-code': 'a'}, cls='b') == {'post-code': 'a', 'cls': 'b'}
assert not hasattr(stub, 'Unused')
",
    );
}
