//! Waits for the answer to a login: from the browser on loopback, or pasted by its person.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{Receiver, channel};
use tokio::task::JoinSet;

use super::super::terminal;

/// A port of 0 stands for any that is free.
const ANY_PORT: &str = "http://127.0.0.1:0/callback";

pub(super) struct Callback {
    /// Where the browser is sent back to.
    pub(super) redirect: String,
    /// `None` if that isn't this machine, so that the answer can only be pasted.
    listener: Option<TcpListener>,
}

impl Callback {
    pub(super) async fn at(redirect: &str) -> Result<Self, String> {
        let mut callback = Self {
            redirect: redirect.to_owned(),
            listener: None,
        };
        let mut url = Url::parse(redirect).map_err(|cause| format!("{redirect}: {cause}"))?;
        let Some(ip) = loopback_address(&url) else {
            return Ok(callback);
        };
        let port = url.port_or_known_default().unwrap_or_default();
        let failed = |cause| format!("can't listen at {redirect}: {cause}");
        let listener = TcpListener::bind((ip, port)).await.map_err(failed)?;
        if port == 0 {
            _ = url.set_port(Some(listener.local_addr().map_err(failed)?.port()));
            callback.redirect = url.into();
        }
        callback.listener = Some(listener);
        Ok(callback)
    }

    /// At the address of an earlier login if that is free, and otherwise at any port.
    pub(super) async fn preferring(earlier: Option<String>) -> Result<Self, String> {
        if let Some(earlier) = earlier
            && let Ok(callback) = Self::at(&earlier).await
        {
            return Ok(callback);
        }
        Self::at(ANY_PORT).await
    }

    /// The first address that comes with this `state`. Any other ends nothing.
    pub(super) async fn answer(
        self,
        state: String,
        mut pasted: Receiver<String>,
        patience: Duration,
    ) -> Result<Url, String> {
        let mut visits = JoinSet::new();
        let mut time_up = std::pin::pin!(tokio::time::sleep(patience));
        loop {
            tokio::select! {
                Some(stream) = self.accept() => {
                    visits.spawn(serve(stream, state.clone()));
                }
                Some(visit) = visits.join_next() => {
                    if let Ok(Some(answer)) = visit {
                        return Ok(answer);
                    }
                }
                Some(line) = pasted.recv() => match Url::parse(line.trim()) {
                    Ok(answer) if has_state(&answer, &state) => return Ok(answer),
                    _ if line.trim().is_empty() => {}
                    _ => terminal::note("That is not this login's answer. Paste the whole address."),
                },
                () = &mut time_up => {
                    return Err(format!("no answer came within {} s", patience.as_secs()));
                }
            }
        }
    }

    async fn accept(&self) -> Option<TcpStream> {
        let (stream, _) = self.listener.as_ref()?.accept().await.ok()?;
        Some(stream)
    }
}

/// The lines of standard input. Its end only means that nothing will be pasted.
pub(super) fn pasted_lines() -> Receiver<String> {
    let (sender, lines) = channel(1);
    // Without a thread, the browser can still answer.
    _ = std::thread::Builder::new().spawn(move || {
        let mut typed = std::io::stdin().lines().map_while(Result::ok);
        typed.try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

fn loopback_address(url: &Url) -> Option<IpAddr> {
    let ip = match url.host()? {
        url::Host::Domain("localhost") => IpAddr::from(Ipv4Addr::LOCALHOST),
        url::Host::Domain(_) => return None,
        url::Host::Ipv4(ip) => ip.into(),
        url::Host::Ipv6(ip) => ip.into(),
    };
    (url.scheme() == "http" && ip.is_loopback()).then_some(ip)
}

fn has_state(answer: &Url, state: &str) -> bool {
    let mut pairs = answer.query_pairs();
    pairs.any(|(name, value)| name == "state" && value == state)
}

/// Answers one request, and gives its address if it is the login's answer.
async fn serve(stream: TcpStream, state: String) -> Option<Url> {
    let answer = std::sync::OnceLock::new();
    let respond = |request: Request<Incoming>| {
        let url = Url::parse(ANY_PORT).and_then(|base| base.join(&request.uri().to_string()));
        let (status, text) = match url {
            Ok(url) if has_state(&url, &state) => {
                _ = answer.set(url);
                (
                    StatusCode::OK,
                    "You can close this page. The terminal says how the login ended.",
                )
            }
            _ => (
                StatusCode::NOT_FOUND,
                "This is not the answer to the login that is waiting.",
            ),
        };
        let mut response = Response::new(text.to_owned());
        *response.status_mut() = status;
        let plain = header::HeaderValue::from_static("text/plain");
        response.headers_mut().insert(header::CONTENT_TYPE, plain);
        std::future::ready(Ok::<_, Infallible>(response))
    };
    let mut server = http1::Builder::new();
    let server = server.keep_alive(false);
    // The answer counts even if the browser doesn't stay for the page.
    _ = server
        .serve_connection(TokioIo::new(stream), service_fn(respond))
        .await;
    answer.into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn with_no_browser_and_no_input_it_gives_up() {
        let callback = Callback::preferring(None).await.unwrap();
        let (_, ended_input) = channel(1);
        let answer = callback.answer("s".into(), ended_input, Duration::from_secs(300));
        assert_eq!(answer.await.unwrap_err(), "no answer came within 300 s");
    }
}
