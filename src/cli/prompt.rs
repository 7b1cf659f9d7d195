//! Asks the person at the terminal about calls.

use std::io::IsTerminal;

use super::spools::Spools;
use super::terminal;
#[cfg(windows)]
use super::windows::keyboard;
use crate::approval::Approver;
use crate::{Decision, Question, Via};

/// Ends an unfinished escape sequence, and undoes the modes in which a script's output could have
/// left the question hidden or in other letters.
const RESET_TERMINAL: &str = "\x18\x1b\\\x1b[!p\x1b[?7h\x1b[0m\x1b(B\x0f";

/// `None` if nobody would see a question, or could answer it.
pub(super) fn approver() -> Option<Approver> {
    let is_attended = std::io::stderr().is_terminal() && keyboard::open().is_ok();
    is_attended.then(|| Approver::new(ask))
}

async fn ask(question: Question) -> Result<Decision, String> {
    let unreadable = |cause| format!("the terminal can't be read: {cause}");
    let keyboard = keyboard::open().map_err(unreadable)?;
    let spools = Spools::start();
    spools.flush(std::future::pending()).await;
    // What was typed ahead, or what the script had the terminal say, is no answer.
    keyboard.discard_input();

    let is_in_script = question.call.via == Via::Ptc;
    let choices = if is_in_script {
        "y: yes, a: yes to this tool until the script ends, n: no"
    } else {
        "y: yes, n: no"
    };
    terminal::note(&format!("{RESET_TERMINAL}\n{}", question.text_for_all()));
    loop {
        spools.stderr.write(format!("{choices} [n] ").into());
        let open_line = OpenLine;
        let line = keyboard.read_line().await.map_err(unreadable)?;
        if line.ends_with('\n') {
            std::mem::forget(open_line);
        }
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Decision::YesToAll),
            "a" if is_in_script => return Ok(Decision::YesForRun),
            "n" | "no" | "" => return Ok(Decision::NoToAll),
            _ => {}
        }
    }
}

/// Ends the prompt's line, where no Enter has.
struct OpenLine;

impl Drop for OpenLine {
    fn drop(&mut self) {
        terminal::note("");
    }
}

#[cfg(unix)]
mod keyboard {
    use std::fs::File;
    use std::io::{self, IsTerminal, Read};
    use std::os::fd::AsFd;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::termios::{QueueSelector, tcflush};

    /// A terminal can't be waited on everywhere, and a blocked thread would take the next answer.
    const LOOK_INTERVAL: Duration = Duration::from_millis(20);

    pub(super) struct Keyboard(File);

    /// Standard input, unless the script came from there.
    pub(super) fn open() -> io::Result<Keyboard> {
        let stdin = io::stdin();
        if stdin.is_terminal() {
            return Ok(Keyboard(stdin.as_fd().try_clone_to_owned()?.into()));
        }
        File::open("/dev/tty").map(Keyboard)
    }

    impl Keyboard {
        pub(super) fn discard_input(&self) {
            _ = tcflush(&self.0, QueueSelector::IFlush);
        }

        /// Empty at the end of input.
        pub(super) async fn read_line(&self) -> io::Result<String> {
            let has_line = || {
                let waited_for = &mut [PollFd::new(&self.0, PollFlags::IN)];
                poll(waited_for, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
            };
            while !has_line() {
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            let mut line = [0; 4096];
            let length = (&self.0).read(&mut line)?;
            Ok(String::from_utf8_lossy(&line[..length]).into_owned())
        }
    }
}
