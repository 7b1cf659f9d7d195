//! A session together with what it must hold. Each step runs a script and checks the outcome.

use std::sync::Arc;
use std::time::Duration;

use protoagent_tools::{Host, Outcome, RunOptions, Session};
use serde::Deserialize;
use serde_json::json;

use super::caller::Caller;
use super::remains::Remains;
use super::{Checked, Holder, require};
use crate::witness::Witness;

pub const OWNER_FILE: &str = "owner.txt";

/// Puts the session's name in a variable, a module and a file, and tells what it found there.
const SET_UP: &str = r#"import base64, os, pathlib, signal, subprocess, sys, threading, time
from protoagent_tools import *

found_variables = "owner" in globals() or hasattr(os, "owner")
found_files = {name: pathlib.Path(name).read_text() for name in os.listdir()}
owner = os.owner = echo("{name}")
count = 0
pathlib.Path("owner.txt").write_text(owner)
result = {
    "variables": found_variables,
    "files": found_files,
    "remains": {"interpreter": os.getpid(), "folder": os.getcwd()},
}"#;

const RECALL: &str = r#"count += 1
result = [echo(owner), os.owner, pathlib.Path("owner.txt").read_text(), count, os.getpid()]"#;

/// A child that no interrupt ends, and a thread that will try a call during a later run.
const LEAVE_WORK: &str = r#"def call_later():
    global late_call
    later.wait()
    try:
        late_call = echo("from a thread that was left behind")
    except ToolError as error:
        late_call = type(error).__name__
    tried.set()
    time.sleep(600)

child = subprocess.Popen(
    [sys.executable, "-c", "import time; time.sleep(600)"],
    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
)
later, tried = threading.Event(), threading.Event()
threading.Thread(target=call_later, daemon=True).start()
result = child.pid"#;

pub struct CheckedSession<'a> {
    caller: &'a Caller,
    host: &'a Host,
    handle: Handle,
    pub name: String,
    /// What its variable `count` must be.
    pub count: u64,
    pub remains: Remains,
}

enum Handle {
    Program(Session),
    /// The id, or `new` until a reply has given one.
    Model(String),
}

/// What `SET_UP` found.
#[derive(Debug, Deserialize)]
struct Found {
    variables: bool,
    files: serde_json::Value,
    remains: Remains,
}

impl<'a> CheckedSession<'a> {
    pub fn new(caller: &'a Caller, host: &'a Host) -> Self {
        Self {
            caller,
            host,
            handle: match caller.holder {
                Holder::Program => Handle::Program(host.session()),
                Holder::Model => Handle::Model("new".to_owned()),
            },
            name: caller.name_session(),
            count: 0,
            remains: Remains::default(),
        }
    }

    /// A session of the main host, after its first run.
    pub async fn started(caller: &'a Caller) -> Checked<Self> {
        let mut session = Self::new(caller, &caller.hosts.main);
        session.start().await?;
        Ok(session)
    }

    /// The same, with a thread and a child process that ending it must also end.
    pub async fn with_work_left(caller: &'a Caller) -> Checked<Self> {
        let mut session = Self::started(caller).await?;
        session.leave_work().await?;
        Ok(session)
    }

    /// Runs a script, and checks nothing. The error is why it wasn't run.
    pub async fn run_with(&self, script: &str, options: &RunOptions) -> Checked<Outcome> {
        self.caller.note_run();
        match &self.handle {
            Handle::Program(session) => {
                let ran = session.run_with(script, options).await;
                ran.map_err(|error| error.to_string())
            }
            Handle::Model(id) => {
                let arguments = json!({"code": script, "session": id});
                let reply = self.host.handle("execute_code", arguments, options).await;
                let succeeded = reply.outcome.as_ref().is_some_and(|outcome| outcome.ok);
                require(reply.is_error != succeeded, "a true `is_error`", &reply)?;
                reply.outcome.ok_or(reply.text)
            }
        }
    }

    pub async fn run(&self, script: &str) -> Checked<Outcome> {
        let options = self.caller.options(&Arc::default());
        self.run_with(script, &options).await
    }

    pub async fn succeed(&self, script: &str) -> Checked<Outcome> {
        let outcome = self.run(script).await?;
        require(outcome.ok && !outcome.state_lost, "success", &outcome)?;
        Ok(outcome)
    }

    /// The first run, which must find nothing of any other session's.
    pub async fn start(&mut self) -> Checked<Outcome> {
        let (outcome, found) = self.set_up().await?;
        let is_clean = !found.variables && found.files == json!({}) && !outcome.state_lost;
        require(is_clean, "a clean start", &outcome)?;
        if let Handle::Model(id) = &mut self.handle {
            let text = outcome.for_model();
            let (_, given) = text.rsplit_once("Session: ").ok_or("no id in the reply")?;
            given.clone_into(id);
        }
        self.remains = found.remains;
        Ok(outcome)
    }

    /// Uses it again after what may have killed it, and says whether the variables were lost.
    pub async fn resume(&mut self) -> Checked<bool> {
        let (outcome, found) = self.set_up().await?;
        let is_lost = outcome.state_lost;
        let is_new = found.remains.interpreter != self.remains.interpreter;
        let is_truthful = is_lost != found.variables && is_lost == is_new;
        require(is_truthful, "a true `state_lost`", &outcome)?;
        let has_files = found.files == json!({OWNER_FILE: self.name});
        require(has_files, "the files to remain", &found)?;
        if is_lost {
            self.remains.wait_until_processes_are_gone().await?;
            self.remains = found.remains;
        }
        self.check_state().await?;
        Ok(is_lost)
    }

    /// Uses it again after a kill.
    pub async fn restart(&mut self) -> Checked {
        let was_lost = self.resume().await?;
        require(was_lost, "a new interpreter", &self.remains)
    }

    async fn set_up(&mut self) -> Checked<(Outcome, Found)> {
        let outcome = self.run(&SET_UP.replace("{name}", &self.name)).await?;
        self.caller.note_call("echo", Some(true));
        self.count = 0;
        require(outcome.ok, "a session that can be set up", &outcome)?;
        let found = serde_json::from_value(outcome.value.clone().unwrap_or_default());
        let found = found.map_err(|error| format!("{error} in {outcome:?}"))?;
        Ok((outcome, found))
    }

    /// It has its own variables, module and file, in the same process, and can still call tools.
    pub async fn check_state(&mut self) -> Checked {
        let outcome = self.succeed(RECALL).await?;
        self.caller.note_call("echo", Some(true));
        self.count += 1;
        let name = &self.name;
        let expected = json!([name, name, name, self.count, self.remains.interpreter]);
        let is_kept = outcome.value.as_ref() == Some(&expected);
        require(is_kept, &expected.to_string(), &outcome)?;
        let is_bare = outcome.stdout.is_empty()
            && outcome.stderr.is_empty()
            && outcome.files.is_empty()
            && outcome.blocks.is_empty();
        require(is_bare, "nothing from an earlier run", &outcome)
    }

    pub async fn leave_work(&mut self) -> Checked {
        let outcome = self.succeed(LEAVE_WORK).await?;
        let child = serde_json::from_value(outcome.value.unwrap_or_default());
        let child = child.map_err(|error| format!("no child's id: {error}"))?;
        self.remains.children.push(child);
        Ok(())
    }

    /// Runs a script whose one call is of `hang`. Once that has begun, `meanwhile` is awaited, and
    /// then the run is cancelled.
    pub async fn cancel_in_call(
        &self,
        script: &str,
        meanwhile: impl Future<Output = Checked>,
    ) -> Checked<Outcome> {
        let witness = Arc::<Witness>::default();
        let (cancel, cancelled) = tokio::sync::oneshot::channel::<()>();
        let options = self.caller.options(&witness);
        let options = options.cancel_on(async { _ = cancelled.await });
        let cancelling = async {
            witness.hang_began.notified().await;
            self.caller.note_call("hang", Some(false));
            meanwhile.await?;
            drop(cancel);
            Ok(())
        };
        let running = async {
            let outcome = self.run_with(script, &options).await?;
            let is_cancelled = outcome.cancelled && !outcome.ok && !outcome.timed_out;
            require(is_cancelled, "a cancelled run", &outcome)?;
            Ok::<_, String>(outcome)
        };
        let (outcome, ()) = tokio::try_join!(running, cancelling)?;
        Ok(outcome)
    }

    /// Runs a script that never ends by itself, and checks that it times out.
    pub async fn time_out(&self, script: &str) -> Checked<Outcome> {
        let options = self.caller.options(&Arc::default());
        let options = options.timeout(Duration::from_millis(200));
        let outcome = self.run_with(script, &options).await?;
        let has_timed_out = outcome.timed_out && !outcome.ok && !outcome.cancelled;
        require(has_timed_out, "a time-out", &outcome)?;
        Ok(outcome)
    }

    /// Whether a refusal says that the session has ended. Only a program is told which `cause` it was.
    pub fn tells_of_end(&self, refusal: &str, cause: &str) -> bool {
        match self.handle {
            Handle::Program(_) => refusal.contains("has ended") && refusal.contains(cause),
            Handle::Model(_) => refusal.contains("there is no session"),
        }
    }

    /// Nothing of it is left, and a run is refused.
    pub async fn check_ended(&self, cause: &str) -> Checked {
        self.remains.wait_until_gone().await?;
        // If this ran, the audit would have a row too many.
        let ran = self.run("echo('too late')").await;
        let refusal = ran.as_ref().err();
        let is_refused = refusal.is_some_and(|refusal| self.tells_of_end(refusal, cause));
        require(is_refused, &format!("a refusal, for {cause:?}"), ran)
    }

    /// Closes a program's. A model's is left to expire, which the census checks.
    pub async fn close(&self) -> Checked {
        let Handle::Program(session) = &self.handle else {
            return Ok(());
        };
        session.close().await;
        self.remains.check_closed().await?;
        self.check_ended("it was closed").await
    }
}
