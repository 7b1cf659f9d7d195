//! Writing to a console on Windows, which takes only UTF-8 where other terminals take any bytes.

use std::io::{self, IsTerminal, Write};

use encoding_rs::{Decoder, UTF_8};

/// `stream`, or for a console a writer that replaces what isn't UTF-8, rather than failing on it.
pub(crate) fn for_any_bytes(
    stream: impl Write + IsTerminal + Send + 'static,
) -> Box<dyn Write + Send> {
    if cfg!(windows) && stream.is_terminal() {
        return Box::new(Lossy::new(stream));
    }
    Box::new(stream)
}

struct Lossy<W> {
    target: W,
    /// It keeps the start of a character that a write ended in.
    decoder: Decoder,
}

impl<W> Lossy<W> {
    fn new(target: W) -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { target, decoder }
    }
}

impl<W: Write> Write for Lossy<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        let mut text = String::with_capacity(room.ok_or(io::ErrorKind::OutOfMemory)?);
        let (_, taken, _) = self.decoder.decode_to_string(bytes, &mut text, false);
        self.target.write_all(text.as_bytes())?;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.target.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_character_stays_whole_and_a_stray_byte_is_replaced() {
        let mut console = Lossy::new(Vec::new());
        console.write_all(b"caf\xc3").unwrap();
        console.write_all(b"\xa9 \x82!").unwrap();
        assert_eq!(console.target, "café \u{fffd}!".as_bytes());
    }
}
