//! Splits a body into server-sent events.
//!
//! The parser that rmcp uses ends a stream at a bad byte or an unknown field, and drops a last
//! event that lacks its blank line. Here the data stays bytes, to be read as on any transport.

#[derive(Debug, Default, PartialEq)]
pub(super) struct Event {
    pub(super) name: Vec<u8>,
    pub(super) data: Vec<u8>,
    pub(super) id: Option<String>,
    /// The milliseconds to wait before resuming the stream.
    pub(super) retry: Option<u64>,
}

#[derive(Default)]
pub(super) struct EventSplitter {
    line: Vec<u8>,
    event: Event,
    /// Whether the last byte was a CR, which an LF may belong to.
    is_after_return: bool,
}

impl EventSplitter {
    /// The events that `chunk` completes.
    pub(super) fn feed(&mut self, chunk: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let was_after_return = self.is_after_return;
            self.is_after_return = piece.ends_with(b"\r");
            match piece {
                b"\n" if was_after_return => {}
                [line @ .., b'\r' | b'\n'] => {
                    self.line.extend(line);
                    events.extend(self.end_line());
                }
                unfinished => self.line.extend(unfinished),
            }
        }
        events
    }

    pub(super) fn bytes_held(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    /// The event that the body ended in, if any. It may be cut short, so its id is not kept.
    pub(super) fn finish(&mut self) -> Option<Event> {
        let event = self.end_line().or_else(|| self.end_line())?;
        Some(Event { id: None, ..event })
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            let event = std::mem::take(&mut self.event);
            return (event != Event::default()).then_some(event);
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let field = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = || String::from_utf8_lossy(value);
        match field {
            b"data" => {
                self.event.data.extend(value);
                self.event.data.push(b'\n');
            }
            b"event" => self.event.name = value.to_vec(),
            b"id" => self.event.id = Some(text().into_owned()),
            b"retry" => self.event.retry = text().trim().parse().ok(),
            // Plain JSON, under the wrong content type.
            [b'{', ..] => self.event.data.extend(line),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_body_is_cut() {
        let body = b"\xef\xbb\xbfid: 1\r\ndata: a\r\n: note\r\nodd\r\ndata:\xff\r\n\r\n\
                     retry: 5\r\revent: error\ndata: last";
        let expected = [
            Event {
                data: b"a\n\xff\n".to_vec(),
                id: Some("1".to_owned()),
                ..Event::default()
            },
            Event {
                retry: Some(5),
                ..Event::default()
            },
            Event {
                name: b"error".to_vec(),
                data: b"last\n".to_vec(),
                ..Event::default()
            },
        ];
        for size in 1..=body.len() {
            let mut splitter = EventSplitter::default();
            let chunks = body.chunks(size);
            let mut events: Vec<_> = chunks.flat_map(|chunk| splitter.feed(chunk)).collect();
            events.extend(splitter.finish());
            assert_eq!(events, expected, "in chunks of {size}");
        }
    }
}
