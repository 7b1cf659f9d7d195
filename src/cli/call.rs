//! `call`.

use std::path::Path;

use protoagent_runtime::server::Request;
use serde_json::Value;

use super::args::CallArguments;
use super::interrupt::Interrupt;
use super::run::attended_options;
use super::status::Status;
use super::terminal::{self, count};
use super::{input, pairs};
use crate::selection::Selector;
use crate::{Error, Host, Output};

const FRAME_LIMIT: usize = 32 << 20;

pub(super) async fn call(
    host: &Host,
    given: &CallArguments,
    interrupt: Interrupt,
) -> Result<Status, Error> {
    let selector = Selector::parse(&given.name);
    let Some(name) = selector.tool_name() else {
        let name = &given.name;
        return Err(Error::new(format!("`{name}` is a server, not a tool")));
    };
    let options = attended_options(interrupt);
    let arguments = match &given.arguments[..] {
        [] => Value::Object(Default::default()),
        [word] if !pairs::is_pair(word) => read_json(word)?,
        words => {
            let pairs = pairs::split(words)?;
            // If it is cancelled or refused, the call says so.
            let schema = options.unless_cancelled(host.callable_schema(name)).await;
            let schema = schema.transpose()?.flatten();
            pairs::to_arguments(&pairs, &schema.unwrap_or_default())?
        }
    };
    match host.try_call(name, arguments, &options).await? {
        Ok(output) => print_output(&output, given.raw),
        Err(error) => {
            terminal::note(&format!("error: {error}"));
            Ok(Status::Failure)
        }
    }
}

fn read_json(word: &str) -> Result<Value, Error> {
    let text = match word {
        "-" => input::read(Path::new("-"), FRAME_LIMIT, "a call's arguments")?,
        _ => word.to_owned(),
    };
    Request::read_arguments(&text).map_err(|cause| {
        Error::new(format!("can't read the arguments: {cause}")).with_help(
            r#"pass one object, such as '{"path": "a.txt"}', or pairs, such as path=a.txt"#,
        )
    })
}

fn print_output(output: &Output, is_raw: bool) -> Result<Status, Error> {
    let others = output
        .blocks
        .iter()
        .filter(|block| block["type"] != "text")
        .count();
    if others > 0 {
        let others = count(others, "image or resource block");
        terminal::note(&format!(
            "note: the result also has {others}, which a script reads in `.blocks`"
        ));
    }
    if let Some(data) = &output.structured {
        terminal::note(&format!(
            "note: the result also has data, which a script reads with `.json()`: {data}"
        ));
    }
    match output.result.as_str().filter(|_| is_raw) {
        Some(text) => terminal::print_untrusted(text)?,
        None => terminal::print(&format!("{:#}\n", output.result))?,
    }
    Ok(Status::Success)
}
