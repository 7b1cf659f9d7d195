//! `.json()` reads JSON or a Python literal, alike in the stub and in the wheel.

use std::process::Command;

use protoagent_tools::Host;

use crate::support::{every_python, finish, python, repository, settings};

/// Needs `read`, which gives the `.json()` of a text.
const CASES: &str = r#"
import json, pickle, warnings
warnings.simplefilter('error')
for data in (
    [{'a': None}],
    {'on': True, 'off': False, 'numbers': [-1, 2**70, 1.5e-07], 'empty': [{}, [], '']},
    ["it's", 'a "b"', '\'"', 'é€😀\\€\n\x00\u2028\U000e0001', 'None', '[', '#'],
    None,
    'a',
):
    assert read(repr(data)) == read(ascii(data)) == data, data
assert read("[(1, 'a'), (2,), (), (3)]") == [[1, 'a'], [2], [], 3]
assert read(" {\n  1: 'a',\n  None: [2,],\n}\n") == {'1': 'a', 'null': [2]}
assert read('{"a": null}') == {'a': None}

def failure(text):
    try:
        data = read(text)
    except json.JSONDecodeError as error:
        assert error.doc == text and len(str(error)) < 400
        return pickle.loads(pickle.dumps(error)) and str(error)
    raise AssertionError((text[:50], data))

assert failure('No issues.') == (
    'Expecting value: line 1 column 1 (char 0). '
    "The text is not JSON or a Python literal: 'No issues.'"
)
for text in (
    '', '{1}', "b'a'", '1j', '...', '1,000', '2024-01-02', '007', '[1 2]', '[,]', '[1)', '[1',
    "{'a'}", "{'a': }", '{(1, 2): 3}', "{1: 'a', '1': 'b'}", "'a' 'b'", "'a", r"'\d'", r"'\x1'",
    "[Decimal('1')]", 'print(1)',
):
    assert repr(text) in failure(text)
for unit in '[', '(', "{'a':", '-', '1+', "'\\", '\\\'', ' ':
    assert failure(unit * 1_000_000).endswith('...')
"#;

#[tokio::test]
async fn a_scripts_text_reads_literals_and_quotes_what_it_cannot() {
    for python in every_python() {
        let mut settings = settings(&[]);
        settings.python = Some(python);
        let script = format!("read = lambda text: Text(text).json(){CASES}");
        let outcome = Host::new(settings).unwrap().run(&script).await.unwrap();
        assert!(outcome.ok, "{}", outcome.stderr);
    }
}

#[test]
fn a_direct_calls_text_does_the_same() {
    let script = format!(
        "import runpy, sys\n\
         read_result = runpy.run_path(sys.argv[1])['read_result']\n\
         read = lambda text: read_result(dict(result=text, blocks=[])).json(){CASES}"
    );
    let source = repository().join("python/protoagent_host/_results.py");
    finish(Command::new(python()).arg("-").arg(source), &script).expect(0, &[]);
}

#[test]
fn the_wheels_copy_of_the_reader_is_the_stubs() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let original = read("templates/python/client/text.py");
    assert!(
        read("python/protoagent_host/_results.py").ends_with(&original),
        "copy templates/python/client/text.py over the end of python/protoagent_host/_results.py"
    );
}

#[tokio::test]
async fn a_literal_given_to_json_loads_gets_a_hint() {
    let host = Host::new(settings(&[])).unwrap();
    let script = "import json\njson.loads(Text(\"{'a': 1}\"))";
    let stderr = host.run(script).await.unwrap().stderr;
    let hint = "Hint: this text isn't JSON, but the result's own `.json()` gives its data.";
    assert!(stderr.contains(hint), "{stderr}");
}
