use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::Served;

/// Notes the largest block that any server thread asks for.
struct Watching;

static LARGEST: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_CLIENT: Cell<bool> = const { Cell::new(false) });

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_CLIENT.get() {
            LARGEST.fetch_max(layout.size(), Ordering::Relaxed);
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

const VALID: &str = r#"{"id": 7, "tool": "echo", "args": {"a": ["é", -1.5e3, null, {"b": "\"\\"}]}, "later": true}"#;

#[test]
fn unreadable_arguments_fail_their_own_call() {
    let served = Served::tcp();
    let mut raw = served.raw();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (arguments, cause) in [
        ("NaN", "not valid JSON"),
        (r#""\ud83d""#, "not valid JSON"),
        (&deep, "128"),
        ("18446744073709551616", "64 bits"),
        ("-9223372036854775809", "64 bits"),
    ] {
        let reply = raw.ask(format!(
            r#"{{"id": "a", "tool": "echo", "args": {{"v": {arguments}}}}}"#
        ));
        assert_eq!(
            (&reply["id"], &reply["kind"]),
            (&json!("a"), &json!("arguments"))
        );
        assert!(reply["error"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_eq!(
        raw.ask(r#"{"id": 1, "tool": "echo", "args": {"v": "\"18446744073709551616"}}"#)["ok"],
        true
    );
    assert_eq!(served.finish(), ["echo"]);
}

#[test]
fn every_mangled_line_gets_one_reply_in_bounded_memory() {
    IS_CLIENT.set(true);
    let served = Served::tcp();
    let mut raw = served.raw();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..3000 {
        if round % 1500 == 0 {
            raw.send(br#"{"id": 9, "tool": "echo", "args": {"v": ""#);
            let megabyte = vec![random.alphabetic() as u8; 1 << 20];
            (0..if round == 0 { 160 } else { 32 }).for_each(|_| raw.send(&megabyte));
            let reply = raw.ask(r#""}}"#);
            assert!(
                reply["id"] == 9 && reply["error"].as_str().unwrap().contains("32 MiB"),
                "{reply}"
            );
        }
        let mut line = VALID.as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..line.len());
            match random.u8(..4) {
                0 => line[at] = random.u8(..),
                1 => line.truncate(at + 1),
                2 => line.insert(at, random.choice(*b"{}[]\",:\\0e-").unwrap()),
                _ => line.extend_from_within(at..),
            }
        }
        line.retain(|byte| *byte != b'\n');
        if !line.trim_ascii().is_empty() {
            assert!(raw.ask(&line)["ok"].is_boolean());
        }
    }
    assert_eq!(raw.ask(VALID)["result"]["a"][1], -1500.0);
    assert!(LARGEST.load(Ordering::Relaxed) < 128 << 20);
}
