//! The signals that end a command in order.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

/// Completes at Ctrl-C, when the process is asked to end, or when its terminal goes.
pub(super) type Interrupt = Shared<BoxFuture<'static, ()>>;

/// Until this is first polled, the signals end the process at once.
pub(super) fn interrupt() -> Interrupt {
    signalled().boxed().shared()
}

#[cfg(unix)]
async fn signalled() {
    use futures_util::StreamExt;
    use futures_util::stream::FuturesUnordered;
    use tokio::signal::unix::signal;

    let mut numbers = vec![libc::SIGINT, libc::SIGTERM];
    // `nohup` ignores the first, and a shell ignores the second for a job in the background.
    for number in [libc::SIGHUP, libc::SIGQUIT] {
        if !is_ignored(number) {
            numbers.push(number);
        }
    }
    let mut arrivals = FuturesUnordered::new();
    for number in numbers {
        if let Ok(mut listener) = signal(number.into()) {
            arrivals.push(async move { listener.recv().await });
        }
    }
    if arrivals.next().await.is_none() {
        std::future::pending().await
    }
}

#[cfg(unix)]
fn is_ignored(number: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
async fn signalled() {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

    let (Ok(mut on_c), Ok(mut on_break), Ok(mut on_close)) = (ctrl_c(), ctrl_break(), ctrl_close())
    else {
        return std::future::pending().await;
    };
    tokio::select! {
        _ = on_c.recv() => {}
        _ = on_break.recv() => {}
        _ = on_close.recv() => {}
    }
}
