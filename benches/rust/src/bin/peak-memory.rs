//! Runs a command and prints its peak resident size in bytes.
//!
//! Linux starts a child's peak from its parent's, so the parent must be smaller than a Python.

use std::error::Error;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1);
    let status = Command::new(words.next().ok_or("usage: peak-memory COMMAND...")?)
        .args(words)
        .status()?;
    if !status.success() {
        return Err(status.to_string().into());
    }
    // SAFETY: all zeroes is a valid `rusage`, and the pointer to it outlives the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    println!("{}", usage.ru_maxrss * 1024);
    Ok(())
}
