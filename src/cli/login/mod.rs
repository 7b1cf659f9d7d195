//! `login` and `logout`.

mod callback;

use std::time::Duration;

use clap::Args;

use self::callback::Callback;
use super::status::Status;
use super::terminal;
use crate::sources::{Account, LoggedOut};
use crate::text::short_line;
use crate::{Error, Host};

const PATIENCE: Duration = Duration::from_secs(300);
const MAX_CAUSE_CHARS: usize = 1000;

#[derive(Args)]
pub(super) struct LoginArguments {
    /// The server's name in its config
    server: String,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
}

pub(super) async fn log_in(host: &Host, arguments: &LoginArguments) -> Result<Status, Error> {
    let server = &arguments.server;
    let account = host.account(server)?;
    match Box::pin(authorize(&account, arguments)).await {
        Ok(will_last) => {
            terminal::note(&format!("Logged in to `{server}`."));
            if !will_last {
                let warning =
                    "no refresh token came, so you must log in again when this token expires";
                terminal::warn(&[warning.to_owned()]);
            }
            Ok(Status::Success)
        }
        Err(cause) => {
            let cause = shown(&account, cause);
            terminal::show_error(Error::new(format!("can't log in to `{server}`: {cause}")));
            Ok(Status::Failure)
        }
    }
}

/// Says whether the login will outlast its first token.
async fn authorize(account: &Account, arguments: &LoginArguments) -> Result<bool, String> {
    let callback = match account.configured_redirect() {
        Some(redirect) => Callback::at(redirect).await?,
        None => Callback::preferring(account.registered_redirect()).await?,
    };
    let login = account.begin_login(&callback.redirect).await?;
    let (server, address) = (&arguments.server, &login.address);
    terminal::note(&format!(
        "To log in to `{server}`, open this address:\n\n{address}\n\n\
         If the browser ends at a page that doesn't load, paste that page's address here."
    ));
    if !arguments.no_browser
        && let Err(cause) = open::that_detached(address.as_str())
    {
        terminal::warn(&[format!("can't start a browser: {cause}")]);
    }
    let answer = callback.answer(login.state(), callback::pasted_lines(), PATIENCE);
    login.finish(&answer.await?).await
}

pub(super) async fn log_out(host: &Host, server: &str) -> Result<Status, Error> {
    let account = host.account(server)?;
    let logged_out = account.log_out().await;
    match logged_out.map_err(|cause| Error::new(format!("can't log out of `{server}`: {cause}")))? {
        LoggedOut::HadNoLogin => terminal::note(&format!("There is no login to `{server}`.")),
        LoggedOut::Revoked => terminal::note(&format!("Logged out of `{server}`.")),
        LoggedOut::NotRevoked(cause) => terminal::note(&format!(
            "Logged out of `{server}`. Its tokens are deleted here, but not revoked: {}",
            shown(&account, cause)
        )),
    }
    Ok(Status::Success)
}

/// Words that may be a server's, fit for a terminal.
fn shown(account: &Account, cause: String) -> String {
    let line = short_line(&account.hide(cause), MAX_CAUSE_CHARS);
    crate::text::printable(&line)
}
