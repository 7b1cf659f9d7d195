//! How much memory JSON takes, which for `[[0]]` or `{"a": 0}` is some forty times its text.

use std::io;

use serde::Serialize;
use serde_json::Value;

use super::compact::MAX_EXACT;

/// What an allocator adds to a block, on average.
const BLOCK: usize = 16;
const ITEM: usize = size_of::<Value>();
/// A key, its hash and its value.
const FIELD: usize = size_of::<(String, u64, Value)>();
/// A place in an object's index.
const BUCKET: usize = 9;
/// The parser refuses anything deeper.
const MAX_DEPTH: usize = 128;

/// What a block takes. An allocator rounds it up, and a very large one by far.
pub(crate) fn block(bytes: usize) -> usize {
    const VERY_LARGE: usize = 16 << 20;
    match bytes {
        0..VERY_LARGE => BLOCK + bytes + bytes / 16,
        _ => (BLOCK + bytes).next_multiple_of(2 * VERY_LARGE),
    }
}

/// A long one's room has doubled as it was parsed.
fn list(items: usize) -> usize {
    match items {
        0 => 0,
        1..=MAX_EXACT => block(items * ITEM),
        _ => block(items.next_power_of_two() * ITEM),
    }
}

/// Its index keeps an eighth free, and a long one has room for as many fields.
fn object(fields: usize) -> usize {
    let buckets = (fields + fields.div_ceil(7)).next_power_of_two().max(4);
    match fields {
        0 => 0,
        1..=MAX_EXACT => block(fields * FIELD) + block(buckets * BUCKET),
        _ => block(buckets * (FIELD + BUCKET)),
    }
}

/// About what a value takes, if it is [compact](super::Compact).
pub(crate) fn memory_of(value: &Value) -> usize {
    match value {
        Value::String(text) => block(text.len()),
        Value::Array(items) => list(items.len()) + items.iter().map(memory_of).sum::<usize>(),
        Value::Object(fields) => {
            let of_field = |(key, value): (&String, _)| block(key.len()) + memory_of(value);
            object(fields.len()) + fields.iter().map(of_field).sum::<usize>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// The same for the value that `text` would be parsed to, found without building it.
///
/// For text that isn't JSON, it covers what a parser would build before it failed.
pub(crate) fn memory_when_parsed(text: &[u8]) -> usize {
    memory_when_pieces_are_parsed([text])
}

/// The same for text that is cut anywhere.
pub(crate) fn memory_when_pieces_are_parsed<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> usize {
    let mut scan = Scan::default();
    for piece in pieces {
        for &byte in piece {
            scan.step(byte);
        }
    }
    scan.end_string();
    while !scan.open.is_empty() {
        scan.close();
    }
    scan.bytes + scan.decoding_bytes
}

#[derive(Default)]
struct Scan {
    bytes: usize,
    /// The lists and objects that have begun and not ended.
    open: Vec<Container>,
    /// How many more there are, too deep to be parsed.
    too_deep: usize,
    string: Option<OpenString>,
    /// The parser decodes each string that has escapes in one buffer, which grows by doubling.
    decoding_bytes: usize,
}

#[derive(Default)]
struct OpenString {
    length: usize,
    is_in_escape: bool,
    has_escapes: bool,
}

struct Container {
    is_object: bool,
    members: usize,
}

impl Scan {
    fn step(&mut self, byte: u8) {
        if let Some(string) = &mut self.string {
            if byte == b'"' && !string.is_in_escape {
                return self.end_string();
            }
            string.is_in_escape = !string.is_in_escape && byte == b'\\';
            string.has_escapes |= string.is_in_escape;
            string.length += usize::from(!string.is_in_escape);
            return;
        }
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b':' => {}
            b',' => self.next_member(),
            b']' | b'}' => self.close(),
            b'[' | b'{' => self.open(byte == b'{'),
            b'"' => {
                self.string = Some(OpenString::default());
                self.note_content();
            }
            _ => self.note_content(),
        }
    }

    fn end_string(&mut self) {
        let Some(string) = self.string.take() else {
            return;
        };
        self.bytes += block(string.length);
        if string.has_escapes {
            self.decoding_bytes = self.decoding_bytes.max(block(2 * string.length));
        }
    }

    fn note_content(&mut self) {
        if let Some(container) = self.open.last_mut() {
            container.members = container.members.max(1);
        }
    }

    fn next_member(&mut self) {
        if let Some(container) = self.open.last_mut() {
            container.members += 1;
        }
    }

    fn open(&mut self, is_object: bool) {
        self.note_content();
        // A few more than the parser takes, since it may be given a part of the text.
        if self.open.len() > MAX_DEPTH + 4 {
            self.too_deep += 1;
            return;
        }
        let members = 0;
        self.open.push(Container { is_object, members });
    }

    fn close(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(Container { is_object, members }) = self.open.pop() {
            self.bytes += if is_object {
                object(members)
            } else {
                list(members)
            };
        }
    }
}

/// The length of a value's JSON, found without keeping it.
pub(crate) fn text_length(value: &impl Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_value(random: &mut fastrand::Rng, depth: usize) -> Value {
        let count = random.usize(..10);
        match random.u8(..if depth == 0 { 3 } else { 5 }) {
            0 => Value::Null,
            1 => random.f64().into(),
            2 => "[{,:é".repeat(count).into(),
            3 => (0..count)
                .map(|_| random_value(random, depth - 1))
                .collect(),
            _ => (0..count)
                .map(|key| (key.to_string(), random_value(random, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn text_is_given_the_size_of_its_value() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let value = random_value(&mut random, 3);
            for text in [value.to_string(), format!("{value:#}")] {
                assert_eq!(memory_when_parsed(text.as_bytes()), memory_of(&value));
                let pieces = text.as_bytes().chunks(3);
                assert_eq!(memory_when_pieces_are_parsed(pieces), memory_of(&value));
            }
            assert_eq!(text_length(&value), value.to_string().len());
        }
    }

    #[test]
    fn nothing_hides_behind_an_escape_a_missing_end_or_a_part_that_is_too_deep() {
        let costly = "[0],".repeat(1000);
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        for start in [r#"["\\", "\"", "#, "[", &format!("[{deep},")] {
            let bytes = memory_when_parsed(format!("{start}{costly}").as_bytes());
            assert!(bytes > 1000 * (list(1) + ITEM), "{start}");
        }
        assert_eq!(memory_when_parsed(br#"]},"\"#), 2 * block(0));
    }
}
