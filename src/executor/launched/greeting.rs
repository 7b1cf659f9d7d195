//! Turns whatever Python a launcher starts into the relay.

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use super::printed::Printed;
use crate::guest::{RELAY, RELAY_START};

/// What `start.py` writes once it can take the rest.
const GREETING: &[u8] = b"\0protoagent relay\0";

/// The line that Python's command line has it read and run.
pub(super) fn first_line() -> Vec<u8> {
    // A JSON string is a Python one too.
    format!("exec({})\n", serde_json::json!(RELAY_START)).into_bytes()
}

/// What `start.py` reads next: a size, and then the relay's modules by name.
pub(super) fn modules() -> Vec<u8> {
    let name = |path: &str| path.trim_end_matches(".py").replace('/', ".");
    let modules = RELAY.iter().map(|(path, source)| (name(path), source));
    let text = serde_json::json!(modules.collect::<Vec<_>>()).to_string();
    [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat()
}

/// Reads past the greeting, and says whether there was one. What comes before it goes to `banner`.
pub(super) async fn skip_to_greeting(
    output: &mut (impl AsyncBufRead + Unpin),
    banner: &mut Printed,
) -> bool {
    let mut matched = 0;
    while let Ok(chunk @ [_, ..]) = output.fill_buf().await {
        let end = chunk.iter().position(|byte| {
            // Only its first byte recurs in it, as its last.
            matched = match *byte {
                byte if byte == GREETING[matched] => matched + 1,
                byte => usize::from(byte == GREETING[0]),
            };
            matched == GREETING.len()
        });
        if let Some(end) = end {
            output.consume(end + 1);
            return true;
        }
        banner.push(chunk);
        let count = chunk.len();
        output.consume(count);
    }
    false
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::io::{AsyncReadExt, BufReader};

    use super::*;

    #[tokio::test]
    async fn the_greeting_is_found_however_it_is_cut() {
        let printed = [b"Welcome\0proto\0", GREETING, b"frames"].concat();
        for size in 1..printed.len() {
            let mut output = BufReader::with_capacity(size, &printed[..]);
            assert!(skip_to_greeting(&mut output, &mut Printed::new(Arc::default())).await);
            let mut rest = String::new();
            output.read_to_string(&mut rest).await.unwrap();
            assert_eq!(rest, "frames");
        }
    }

    #[tokio::test]
    async fn an_echo_is_no_greeting() {
        let echo = first_line();
        assert!(!skip_to_greeting(&mut &echo[..], &mut Printed::new(Arc::default())).await);
        // A terminal takes no longer line, and `start.py` must run there to refuse it.
        assert!(echo.len() < 4096);
    }
}
