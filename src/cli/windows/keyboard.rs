//! Reads a person's answer from the console.
//!
//! The console's own reading of a line can't be given up, and would take the next question's answer.
//! So this reads keys, and echoes them itself.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::System::Console::{
    FlushConsoleInputBuffer, GetNumberOfConsoleInputEvents, INPUT_RECORD, KEY_EVENT,
    ReadConsoleInputW,
};

use crate::stderr;

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
const BACKSPACE: char = '\x08';

pub(in crate::cli) struct Keyboard(File);

/// The console's input, even if the script came from standard input.
pub(in crate::cli) fn open() -> io::Result<Keyboard> {
    let console = File::options().read(true).write(true).open("CONIN$");
    console.map(Keyboard)
}

impl Keyboard {
    pub(in crate::cli) fn discard_input(&self) {
        // SAFETY: the handle is open.
        unsafe { FlushConsoleInputBuffer(self.0.as_raw_handle()) };
    }

    pub(in crate::cli) async fn read_line(&self) -> io::Result<String> {
        let echo = |text: &str| stderr::spool().write(text.into());
        let mut line = String::new();
        loop {
            match self.next_character().await? {
                '\r' | '\n' => {
                    echo("\n");
                    return Ok(line + "\n");
                }
                BACKSPACE if line.pop().is_some() => echo("\x08 \x08"),
                character if character.is_control() => {}
                character => {
                    line.push(character);
                    echo(&character.to_string());
                }
            }
        }
    }

    async fn next_character(&self) -> io::Result<char> {
        loop {
            let Some(event) = self.waiting_event()? else {
                tokio::time::sleep(LOOK_INTERVAL).await;
                continue;
            };
            if u32::from(event.EventType) != KEY_EVENT {
                continue;
            }
            // SAFETY: the event is a key's, and was read by the function for wide characters.
            let (key, unit) = unsafe {
                let key = event.Event.KeyEvent;
                (key, key.uChar.UnicodeChar)
            };
            if key.bKeyDown != 0 {
                return Ok(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
            }
        }
    }

    fn waiting_event(&self) -> io::Result<Option<INPUT_RECORD>> {
        let console = self.0.as_raw_handle();
        let mut event = INPUT_RECORD::default();
        let mut count = 0;
        // SAFETY: the handle is open, and `count` and the room for one event outlive the calls.
        let succeeded = unsafe {
            GetNumberOfConsoleInputEvents(console, &raw mut count) != 0
                && (count == 0
                    || ReadConsoleInputW(console, &raw mut event, 1, &raw mut count) != 0)
        };
        if !succeeded {
            return Err(io::Error::last_os_error());
        }
        Ok((count > 0).then_some(event))
    }
}
