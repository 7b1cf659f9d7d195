//! What a script gets for each kind of result. The tools here answer with the result that they are given.

use super::{CURRENT, OLDER, printed, project_with, quirky};

/// Runs a script's assertions in both protocols.
#[track_caller]
fn holds(assertions: &str) {
    let helpers = "
def text(words): return {'type': 'text', 'text': words}
def of(*blocks, **rest): return {'content': list(blocks), **rest}
IMAGE = {'type': 'image', 'mimeType': 'image/png', 'data': 'QUJDREVG'}
";
    for protocol in [CURRENT, OLDER] {
        let project = project_with(quirky(&["--protocol", protocol]));
        assert_eq!(
            printed(&project, &format!("{helpers}{assertions}\nprint('held')")),
            "held"
        );
    }
}

#[test]
fn only_a_marked_schema_is_unboxed() {
    holds(
        r#"
box = of(text('[1]'), structuredContent={'result': [1]})
assert q_boxed(result=box) == [1]
assert q_unmarked(result=box) == q_typed(result=box) == {'result': [1]}
assert q_repeat(result=box) == '[1]' and q_repeat(result=box).json() == [1]
assert q_boxed(result=of(structuredContent={'result': {'result': 1}})) == {'result': 1}
assert q_boxed(result=of(structuredContent={'result': None})) is None
assert q_boxed_text(result=of(text('12'), structuredContent={'result': '12'})).json() == 12
assert q_boxed_text.__annotations__['return'] == 'Text'
"#,
    );
}

#[test]
fn an_error_keeps_its_text_and_its_data() {
    holds(
        r#"
log = {'type': 'resource', 'resource': {'uri': 'file:///log', 'text': 'line 9'}}
failed = of(text('no room'), IMAGE, text('try later'), log, structuredContent={'wait': 30}, isError=True)
for tool in q_repeat, q_typed, q_boxed:
    assert failure(tool, result=failed).endswith(': no room\ntry later\nline 9\n{"wait":30}')
assert failure(q_typed, result=of(text('no'), structuredContent=None, isError=True)) == 'q_typed: no'
assert 'no message' in failure(q_repeat, result={'isError': True})
"#,
    );
}

#[test]
fn every_block_arrives_and_only_text_is_printed() {
    holds(
        r#"
unknown = {'type': 'hologram', 'depth': 3}
noted = {**text('a'), 'annotations': {'priority': 0.7}, 'extra': 1}
for blocks, joined in [
    ([text('a'), text('b')], 'a\nb'),
    ([text('a'), IMAGE, text('b')], 'a\nb'),
    ([IMAGE], ''),
    ([unknown, text('a')], 'a'),
    ([noted], 'a'),
    ([text(' 1\u2028\r\n\n')], ' 1\u2028\r\n\n'),
]:
    result = q_repeat(result=of(*blocks))
    assert (result, result.blocks) == (joined, blocks), (result, result.blocks)
assert q_typed(result=of(unknown, structuredContent={'a': 1})) == {'a': 1}
"#,
    );
}

#[test]
fn a_result_needs_no_content() {
    holds(
        r#"
for empty in {}, of(), {'content': None}, {'isError': False}, {'_meta': {'a': 1}}, of(structuredContent=None):
    assert q_repeat(result=empty) == '', empty
assert q_typed(result={'structuredContent': {'a': 1}}) == {'a': 1}
assert q_repeat(result={'structuredContent': {'a': 1}}).json() == {'a': 1}
"#,
    );
}

#[test]
fn missing_structured_content_is_read_from_the_text() {
    holds(
        r#"
assert q_typed(result=of(text('{"a": 1}'))) == {'a': 1}
assert q_typed(result=of(text('{"a": 1}'), structuredContent=None)) == {'a': 1}
assert q_boxed(result=of(text('[1]'))) == q_boxed(result=of(text('{"result": [1]}'))) == [1]
assert q_boxed(result=of(text('{"result": 1, "unit": "m"}'))) == {'result': 1, 'unit': 'm'}
assert q_boxed_text(result=of(text('12'))) == '12'
error = failure(q_typed, result=of(text('Done!')))
assert 'structured content' in error and 'Done!' in error
"#,
    );
}

#[test]
fn numbers_are_exact_both_ways() {
    holds(
        r#"
numbers = {'all': [2**53 + 1, 2**64 - 1, -2**63, 0.1, 1.0, 5e-324]}
assert repr(q_typed(result=of(structuredContent=numbers))) == repr(numbers)
assert q_typed(result=of(text('{"id": 9007199254740993}'))) == {'id': 2**53 + 1}
"#,
    );
}

#[test]
fn text_that_was_cut_in_mid_character_still_arrives() {
    holds(
        r#"
line = r'{"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "%s"}]}}'
assert q_raw(line=line % r'\ud83d\ude00 \\ud83d \ud83d') == '\U0001f600 \\ud83d \ufffd'
assert q_raw(line=line % 'caf\xe9') == 'caf\ufffd'
"#,
    );
}
