//! What a script gets for each kind of result. The tools here answer with the result that they are given.

use serde_json::json;

use super::{CURRENT, OLDER, Q, offering, printed, project_with, quirky};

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
assert q_boxed_text.__annotations__['return'] is Text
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
fn a_resource_and_a_link_are_in_the_text() {
    holds(
        r#"
def resource(**fields): return {'type': 'resource', 'resource': {'uri': 'notes://a', **fields}}
link = {'type': 'resource_link', 'uri': 'notes://b', 'name': 'b'}
for blocks, joined in [
    ([resource(text='body')], 'body'),
    ([text('fetched'), resource(text='body')], 'fetched\nbody'),
    ([resource(blob='Y2Fmw6k=', mimeType='text/plain; charset=utf-8')], 'caf\xe9'),
    ([resource(blob='Y2Fm\nw6k=')], 'caf\xe9'),
    ([resource(blob='AAE='), link], 'notes://b'),
    ([resource(blob='Y2Fmw6k=', mimeType='image/png'), link], 'notes://b'),
    ([{'type': 'hologram', 'depth': 3}], '{"type":"hologram","depth":3}'),
]:
    result = q_repeat(result=of(*blocks))
    assert (result, result.blocks) == (joined, blocks), (result, result.blocks)
assert q_repeat(result=of(text('{"a": 1}'), link)).json() == {'a': 1}
assert q_repeat(result=of(text('fetched'), resource(text='[1]'))).json() == [1]
assert q_typed(result=of(text('fetched'), resource(text='{"a": 1}'))) == {'a': 1}
"#,
    );
}

#[test]
fn structured_content_that_no_schema_announced_is_what_json_gives() {
    holds(
        r#"
import pickle
result = q_repeat(result=of(text('Found 2.'), structuredContent={'names': ['a', 'b']}))
assert result == 'Found 2.' and result.json() == {'names': ['a', 'b']}
result.json()['names'].clear()
assert pickle.loads(pickle.dumps(result)).json() == {'names': ['a', 'b']}
assert q_repeat(result=of(text('{"count": 2}'), structuredContent=[1, 2])).json() == [1, 2]
assert q_repeat(result=of(text('[1]'), structuredContent={})).json() == [1]
assert q_repeat(result=of(text(''), structuredContent=[1])) == '[1]'
assert q_repeat(result=of(IMAGE, structuredContent={'width': 1})).json() == {'width': 1}
"#,
    );
}

#[test]
fn blocks_beside_a_structured_result_are_kept() {
    holds(
        r#"
import copy, json, pickle
for blocks in [IMAGE], [text('{"a": 1}'), text('Only the first page.')]:
    result = q_typed(result=of(*blocks, structuredContent={'a': 1}))
    assert (result, result.blocks, json.dumps(result)) == ({'a': 1}, blocks, '{"a": 1}')
    assert type(copy.deepcopy(result)) is type(pickle.loads(pickle.dumps(result))) is dict
for value in [1], 2, 2.5, 'words':
    result = q_boxed(result=of(IMAGE, structuredContent={'result': value}))
    assert (result, result.blocks) == (value, [IMAGE])
assert type(q_typed(result=of(text('{ "a": 1 }'), structuredContent={'a': 1}))) is dict
assert type(q_boxed(result=of(text('a'), text('2'), structuredContent={'result': ['a', 2]}))) is list
"#,
    );
}

#[test]
fn the_model_hears_of_blocks_that_printing_would_not_show() {
    let image = json!({"type": "image", "mimeType": "image/png", "data": "QUJD"});
    let caption = json!({"type": "text", "text": "A cat."});
    let project = project_with(quirky(&[]));
    for (tool, result, notice) in [
        (
            "q_repeat",
            json!({"content": [image]}),
            "q_repeat sent an image that wasn't displayed",
        ),
        (
            "q_typed",
            json!({"content": [image], "structuredContent": {}}),
            "`.blocks`",
        ),
        (
            "q_typed",
            json!({"content": [caption], "structuredContent": {}}),
            "text beside its data",
        ),
        (
            "q_repeat",
            json!({"content": [caption], "structuredContent": {"a": 1}}),
            "`.json()`",
        ),
        (
            "q_repeat",
            json!({"content": [caption, image]}),
            "sent an image",
        ),
        ("q_repeat", json!({"content": [caption, caption]}), ""),
        (
            "q_unmarked",
            json!({"content": [caption], "structuredContent": {"result": "A cat."}}),
            "",
        ),
    ] {
        let outcome = project.run(&format!("print({tool}(result={result}))"), &Q);
        let stderr = outcome["stderr"].as_str().unwrap();
        assert!(
            stderr.contains(notice) && stderr.is_empty() == notice.is_empty(),
            "{outcome}"
        );
    }
    let script = format!("q_repeat(result={}).blocks", json!({"content": [image]}));
    assert_eq!(project.run(&script, &Q)["stderr"], "");
    let done = json!({"content": [caption], "structuredContent": {"result": true}});
    let script = format!("import json\nprint(q_boxed(result=json.loads('{done}')))");
    assert!(
        project.run(&script, &Q)["stderr"]
            .as_str()
            .unwrap()
            .contains("A cat.")
    );
}

#[test]
fn an_answer_in_another_shape_gives_its_data() {
    holds(
        r#"
for answer, expected in [
    ({'content': 'plain'}, 'plain'),
    ({'content': text('one block')}, 'one block'),
    (text('bare block'), 'bare block'),
    ({'content': ['a', {'text': 'b'}]}, 'a\nb'),
    (of({'type': 'text', 'text': {'a': 1}}), '{"a":1}'),
    (of({'type': 'text', 'value': 'a'}), '{"type":"text","value":"a"}'),
    (of({'id': 1}, {'id': 2}), '[{"id":1},{"id":2}]'),
    (of({'type': 'file', 'name': 'a'}), '{"type":"file","name":"a"}'),
    ({'content': {'rows': 1}}, '{"rows":1}'),
    (of({'type': 'json', 'data': '1'}), '{"type":"json","data":"1"}'),
    ({'user': None}, '{"user":null}'),
    ({'jsonrpc': '2.0', 'id': 1, 'result': of(text('twice'))}, 'twice'),
    ({'rows': [1]}, '{"rows":[1]}'),
    ({'content': [], 'rows': [1]}, '{"rows":[1]}'),
    ({'title': 'a', 'content': 'b'}, '{"title":"a","content":"b"}'),
    ({'toolResult': {'a': 1}}, '{"a":1}'),
    ({'toolResult': of(text('wrapped'))}, 'wrapped'),
    ({'structured_content': {'a': 1}}, '{"a":1}'),
]:
    assert q_repeat(result=answer) == expected, (answer, q_repeat(result=answer))
assert q_repeat(result=of(text('Found 1.'), rows=[1])).json() == {'rows': [1]}
for result in [
    q_repeat(result=of(text('[1]'), next='c')),
    q_typed(result=of(structuredContent={'a': 1}, next='c')),
    q_boxed(result=of(structuredContent={'result': [1], 'next': 'c'})),
]:
    assert result.blocks[-1] == text('{"next":"c"}'), result
assert q_typed(result={'rows': [1]}) == {'rows': [1]}
for answer in [
    {'error': 'no room'},
    of(text(''), error='no room'),
    {'jsonrpc': '2.0', 'id': 1, 'error': 'no room'},
    of(text('failed'), {'type': 'json', 'json': 'no room'}, isError=True),
    {'error': {'code': 5, 'message': 'no room'}},
    {'content': 'no room', 'isError': True},
    {'message': 'no room', 'isError': True},
    of(text('no room'), is_error=True),
    of(text('no room'), isError='true'),
]:
    assert 'no room' in failure(q_repeat, result=answer), answer
"#,
    );
}

#[test]
fn a_success_that_its_schema_allows_is_no_failure() {
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let nothing = json!({"content": []});
    let optional_text = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    let boxed = |inner| json!({"properties": {"result": inner}, "x-fastmcp-wrap-result": true});
    let cases = [
        (json!({}), text("Done!"), "'Done!'"),
        (
            json!({"type": ["object", "string"]}),
            text("Done!"),
            "'Done!'",
        ),
        (boxed(optional_text.clone()), text("12"), "'12'"),
        (boxed(optional_text.clone()), text("[1]"), "'[1]'"),
        (boxed(optional_text), nothing.clone(), "None"),
        (boxed(json!({"type": "array"})), nothing.clone(), "[]"),
        (boxed(json!({"type": "array"})), text("one"), "['one']"),
        (json!({"type": "object"}), nothing, "{}"),
    ];
    let mut tools = Vec::new();
    let mut script = String::new();
    for (index, (schema, reply, _)) in cases.iter().enumerate() {
        tools.push(json!({"name": format!("t{index}"), "outputSchema": schema, "reply": reply}));
        script += &format!("print(repr(q_t{index}()))\n");
    }
    let expected = cases.map(|(_, _, value)| value).join("\n");
    assert_eq!(
        printed(&project_with(offering(tools.into(), &[])), &script),
        expected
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
