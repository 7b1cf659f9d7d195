//! Arguments that aren't plain JSON: the form that each arrives in, or why it is refused.

use std::path::PathBuf;

use protoagent_tools::{Host, Outcome, Tool};
use serde_json::{Value, json};

use crate::support::{every_python, installed, python, settings};

/// `sent` and `refused` each take one argument. The count shows that no refused call was made.
const PRELUDE: &str = "
import json
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
calls = 0
def sent(expected, **argument):
    global calls
    calls += 1
    (arrived,) = put_item(**argument).values()
    assert json.dumps(arrived, sort_keys=True) == json.dumps(expected, sort_keys=True), arrived
def refused(start, **argument):
    try:
        arrived = put_item(**argument)
    except ToolArgumentError as error:
        assert str(error).startswith('put_item: ' + start), error
    else:
        raise AssertionError(arrived)
";

fn parameters() -> Value {
    let text = json!({"type": "string"});
    let base64 = json!({"type": "string", "contentEncoding": "base64"});
    let day = json!({"type": "string", "format": "date"});
    let part = |kind: &str, data: &Value| json!({"type": "object", "properties": {"kind": {"const": kind}, "data": data}});
    json!({
        "type": "object",
        "properties": {
            "value": {},
            "from": {},
            "text": text,
            "number": {"type": "number"},
            "amount": {"type": ["number", "string"]},
            "day": {"anyOf": [day, {"type": "null"}]},
            "days": {"type": "array", "items": day},
            "moment": {"type": "string", "format": "date-time"},
            "list": {"type": "array"},
            "row": {"type": "object"},
            "rows": {"type": "array", "items": {"properties": {"day": day, "price": text}}},
            "blob": base64,
            "byte": {"allOf": [text, {"format": "byte"}]},
            "url": {"type": "string", "format": "base64url"},
            "binary": {"type": "string", "format": "binary"},
            "files": {"properties": {"note": {}}, "additionalProperties": base64},
            "pair": {"prefixItems": [text, base64]},
            "tree": {"$ref": "#/$defs/Tree"},
            "part": {"oneOf": [{"$ref": "#/$defs/Words"}, part("image", &base64)]},
            "upload": {
                "properties": {"encoding": text, "it's": text},
                "if": {"properties": {"encoding": {"const": "base64"}}},
                "then": {"properties": {"it's": base64}},
            },
        },
        "$defs": {
            "Words": part("words", &text),
            "Tree": {"properties": {"data": base64, "children": {"items": {"$ref": "#/$defs/Tree"}}}},
        },
    })
}

async fn run_on(python: PathBuf, script: &str) -> Outcome {
    let mut settings = settings(&["put-Item"]);
    settings.python = Some(python);
    let host = Host::new(settings).unwrap();
    let echo = Tool::new("put-Item", "Echoes.", parameters(), async |call| {
        Ok(call.arguments)
    });
    host.register(echo).unwrap();
    host.run(&format!("{PRELUDE}{script}")).await.unwrap()
}

async fn check_on(python: PathBuf, script: &str) {
    let outcome = run_on(python, &format!("{script}\nprint(calls)")).await;
    assert!(outcome.ok, "{}", outcome.stderr);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.stdout.trim(), outcome.calls.len().to_string());
}

async fn check(script: &str) {
    for python in every_python() {
        check_on(python, script).await;
    }
}

#[tokio::test]
async fn dates_and_times_are_iso_8601_in_the_schemas_format() {
    check(
        "
west = timezone(timedelta(hours=-5))
sent('2024-01-02', value=date(2024, 1, 2))
sent('2024-01-02T03:04:00-05:00', value=datetime(2024, 1, 2, 3, 4, tzinfo=west))
sent('2024-01-02T00:00:00', text=datetime(2024, 1, 2))
sent('03:04:00', value=time(3, 4))
sent('2024-01-02', day=datetime(2024, 1, 2, tzinfo=west))
sent('2024-01-02T00:00:00', moment=date(2024, 1, 2))
refused('`days[0]`: it takes a date', days=[datetime(2024, 1, 2, 0, 0, 0, 1)])
sent('PT0S', value=timedelta())
sent('P2D', value=timedelta(2))
sent('P1DT1H0M10.5S', text=timedelta(1, 3610.5))
sent('-PT1M', value=timedelta(minutes=-1))
refused('`number`: it takes a number', number=timedelta(1))
",
    )
    .await;
}

#[tokio::test]
async fn a_decimal_is_never_rounded() {
    check(
        "
third = Decimal(1) / 3
sent(19.9, value=Decimal('19.90'))
sent(2**53 + 1, number=Decimal(2**53 + 1))
sent(1e30, number=Decimal('1e30'))
sent('19.90', text=Decimal('19.90'))
sent('100', text=Decimal('1e2'))
sent(0.5, amount=Decimal('0.5'))
sent(str(third), amount=third)
for inexact in third, Decimal(2**64 + 1), Decimal('1e999999999'), Decimal('1e-999999999'):
    refused('`number`: this Decimal has more digits', number=inexact)
refused('`value`: nan is not JSON', value=Decimal('nan'))
refused('`value`: this Decimal', value=Decimal('snan'))
",
    )
    .await;
}

#[tokio::test]
async fn containers_and_other_standard_values_are_sent() {
    check(
        "
import array, collections, dataclasses, enum, pathlib, types, uuid
class Colour(enum.Enum):
    RED = 'red'
class Size(str, enum.Enum):
    BIG = 'big'
@dataclasses.dataclass
class Item:
    colour: Colour
    parts: object
sent('a/b', text=pathlib.PurePosixPath('a/b'))
sent('00000000-0000-0000-0000-000000000001', value=uuid.UUID(int=1))
sent({'colour': 'red', 'parts': [{'colour': 'big', 'parts': [True]}]}, value=Item(Colour.RED, [Item(Size.BIG, (True,))]))
sent([2, 9, 10], value={10, 9, 2})
sent(['a', 'b', 1, None], value=frozenset({None, 'b', 1, 'a'}))
fields = {'b': 1, 'a': {2}}
sent([['b', 'a'], [1, [2]], [['b', 1], ['a', [2]]]], value=[fields.keys(), fields.values(), fields.items()])
sent([[0, 1], [1], [2], {'a': 1}], value=[range(2), collections.deque([1]), array.array('i', [2]), types.MappingProxyType({'a': 1})])
sent({'2024-01-02': 1, 'red': 2, '1.50': 3, '4': 4, 'big': 5}, value={date(2024, 1, 2): 1, Colour.RED: 2, Decimal('1.50'): 3, 4: 4, Size.BIG: 5})
assert fields == {'b': 1, 'a': {2}}
refused(\"`from_[0].parts['a']`: a value of type object\", from_=[Item(Colour.RED, {'a': object()})])
refused('`value`: a value of type type', value=Item)
",
    )
    .await;
}

#[tokio::test]
async fn bytes_are_base64_only_where_the_schema_says_so() {
    check(
        r#"
data = b'\xfb\xff'
sent('+/8=', blob=data)
sent('+/8=', byte=bytearray(data))
sent('-_8=', url=memoryview(data))
sent({'a': '+/8='}, files={'a': data})
sent(['a', '+/8='], pair=('a', data))
sent({'children': [{'children': [{'data': '+/8='}]}]}, tree={'children': [{'children': [{'data': data}]}]})
sent({'kind': 'image', 'data': '+/8='}, part={'kind': 'image', 'data': data})
sent({'encoding': 'base64', "it's": '+/8='}, upload={'encoding': 'base64', "it's": data})
for name in 'value', 'text', 'binary':
    refused(f'`{name}`: bytes are sent only where the schema takes base64. Pass', **{name: data})
refused("`files['note']`: bytes", files={'note': data})
refused('`pair[0]`: bytes', pair=(data, data))
refused("`part['data']`: bytes", part={'kind': 'words', 'data': data})
refused('`upload["it\'s"]`: bytes', upload={"it's": data})
"#,
    )
    .await;
}

#[tokio::test]
async fn any_other_value_is_refused_by_name_and_left_as_it_was() {
    check(
        r#"
import sys
numbers = (n for n in range(2))
refused('`value`: a value of type generator is not JSON. Pass `list(...)`', value=numbers)
assert list(numbers) == [0, 1]
refused("`value['a'][1]`: nan is not JSON", value={'a': [1, float('nan')]})
refused('`number`: -inf is not JSON', number=-float('inf'))
refused('`text`: half a surrogate pair, at index 1', text='a\ud83d')
refused('`value`: a tuple can\'t be a key', value={(1, 2): 3})
refused('`value`: in one of its keys, bytes', value={b'a': 3})
refused('`value`: two of its keys', value={date(2024, 1, 2): 1, '2024-01-02': 2})
refused('`value`: this range is over', value=range(10**12))
refused('`text`: it takes the arguments over the 32 MiB', number=1, text='x' * 2**25)
loop = []
loop.append(loop)
sys.setrecursionlimit(10**8)
refused('`value`: it holds itself', value=loop)
"#,
    )
    .await;
}

#[tokio::test]
async fn what_the_host_cannot_read_is_refused_by_name() {
    let script = "
def nested(levels):
    return [nested(levels - 1)] if levels else 0
refused('`from_`: the integer 18446744073709551616', amount=str(2**64), from_=[{'a': 2**64}], value=1)
refused('`value`: the integer -9223372036854775809', value=-2**63 - 1, amount=2**64 - 1)
for levels in 127, 128, 500:
    refused('`value`: JSON is nested past', from_=nested(126), value=nested(levels))
";
    let outcome = run_on(python(), script).await;
    let text = outcome.for_model();
    assert!(outcome.ok && text.ends_with("No tool call ran."), "{text}");
}

#[tokio::test]
async fn numpy_values_are_sent() {
    let script = "
import numpy as np
sent([1, True, 0.1, 'a', 2**64 - 1, 3], value=[np.int64(1), np.True_, np.float32(0.1), np.str_('a'), np.uint64(2**64 - 1), np.array(3)])
sent([[1, 2]], value=np.array([[1, 2]]))
sent([[1, 2]], value=np.matrix([[1, 2]]))
sent([0.1, None], value=np.array([0.1, np.nan]))
sent([[0.1, None]], value=np.array([[0.1, np.nan]], 'float32'))
sent([[1, None], [0.5, None]], value=[np.ma.array([1, 2], mask=[0, 1]), np.ma.array([0.5, 2], 'float32', mask=[0, 1])])
sent([{'n': 1, 'day': '2024-01-02'}], value=np.array([(1, '2024-01-02')], [('n', 'i4'), ('day', 'M8[D]')]))
sent({'1': 2}, value={np.int64(1): np.int8(2)})
moments = np.array(['2024-01-02', '2024-01-02T00:00:00.000000001', 'NaT'], 'M8[ns]')
sent(['2024-01-02T00:00:00', '2024-01-02T00:00:00.000000001', None], value=moments)
sent('2024-01-02', day=moments[0])
sent('2024-01', value=np.datetime64('2024-01'))
sent(['PT1H30M', 'PT0.000000001S'], value=[np.timedelta64(90, 'm'), np.timedelta64(1, 'ns')])
refused('`day`: it takes a date', day=moments[1])
refused('`value`: a timedelta64', value=np.timedelta64(1, 'M'))
refused('`value`: nan', value=np.float32('nan'))
refused('`value[1]`: inf', value=np.array([1, np.inf]))
refused('`value[0]`: this complex128', value=np.array([1j]))
";
    check_on(installed("data/bin/python"), script).await;
}

#[tokio::test]
async fn pandas_values_are_sent() {
    let script = "
import pandas as pd
midnight = pd.Timestamp(2024, 1, 2)
sent('2024-01-02T00:00:00', value=midnight)
sent('2024-01-02', day=midnight)
sent([None, None, 'PT1.000000001S', '2024-01'], value=[pd.NA, pd.NaT, pd.Timedelta(10**9 + 1), pd.Period('2024-01')])
sent(['2024-01-02', '2024-01-03'], days=pd.date_range(midnight, periods=2))
for kind in 'float64', 'float32', 'Float32':
    sent([0.1, None], value=pd.Series([0.1, None], dtype=kind))
sent([1, None], value=pd.Series([1, None], dtype='Int64'))
sent(['a', None], value=pd.Series(['a', None, 'a']).unique())
sent(['a', None], value=pd.Series(['a', None], dtype='category'))
counts = pd.Series([7, 7, 8]).rename('n').value_counts()
sent({'7': 2, '8': 1}, value=counts)
sent([2, 1], list=counts)
sent({'0': 5}, row=pd.Series([5]))
table = pd.DataFrame({'id': [1, 2**53 + 1], 'score': [0.5, None], 'day': [midnight, None]})
records = [{'id': 1, 'score': 0.5, 'day': '2024-01-02T00:00:00'}, {'id': 2**53 + 1, 'score': None, 'day': None}]
sent(records, value=table)
sent(records[1:], value=table[table.id > 1])
sent(records, value=table.set_index('id'))
sent(records, value=table.set_index('id', drop=False))
sent(records, value=table.set_index(['id', 'score']))
sent(records[0], value=table.iloc[0])
sent([], value=table[:0])
sent([{'day': '2024-01-02', 'price': '1.50'}], rows=pd.DataFrame({'day': [midnight], 'price': [Decimal('1.50')]}))
refused('`value`: two of its columns', value=table[['id', 'id']])
refused('`value`: two of its keys', value=pd.Series([1, 2], index=['a', 'a']))
refused(\"`value[0]['a']`: bytes\", value=pd.DataFrame({'a': [b'']}))
";
    check_on(installed("data/bin/python"), script).await;
}
