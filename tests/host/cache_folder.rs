//! Keeps the tests' hosts, and the commands that they start, out of the developer's own cache and logins.

#[ctor::ctor(unsafe)]
fn use_a_cache_under_target() {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
    // SAFETY: this runs before `main`, when there is no other thread.
    unsafe {
        std::env::set_var("XDG_CACHE_HOME", folder);
        std::env::set_var(
            "XDG_STATE_HOME",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/state"),
        );
    }
}
