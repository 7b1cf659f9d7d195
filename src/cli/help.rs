//! Help that shows each command only the flags that apply to it.
//!
//! Every command takes every setting's flag, before or after its name. Sorting them costs time, so
//! it is done only once help has been asked for.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, CommandFactory};

use super::args::Cli;
use crate::settings::SettingFlags;
use crate::settings::commands::{self, Commands};

/// The global flags that aren't settings.
const OTHER_FLAGS: [(&str, Commands); 2] = [
    ("config", commands::WITH_SETTINGS),
    ("verbose", commands::WITH_TOOLS),
];

/// The command line, with the flags that a command has no use for hidden in it.
pub(super) fn command_line() -> clap::Command {
    let mut line = Cli::command();
    // Only now does each command have its own copies of the global flags.
    line.build();
    for command in line.get_subcommands_mut() {
        let name = command.get_name().to_owned();
        *command = std::mem::take(command).mut_args(|flag| {
            let is_hidden = flag.is_hide_set() || !applies(&flag, &name);
            flag.hide(is_hidden)
        });
    }
    line
}

/// `outcome` is what parsing gave in place of a command. If that is help, this is the shorter one.
pub(super) fn narrowed(outcome: clap::Error, arguments: &[OsString]) -> clap::Error {
    if outcome.kind() != ErrorKind::DisplayHelp {
        return outcome;
    }
    let again = command_line().try_get_matches_from(arguments);
    again.err().unwrap_or(outcome)
}

fn applies(flag: &Arg, command: &str) -> bool {
    let mut global = SettingFlags::COMMANDS.iter().chain(&OTHER_FLAGS);
    match global.find(|(id, _)| flag.get_id() == id) {
        Some((_, commands)) => commands.split(' ').any(|name| name == command),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_global_flag_names_commands_that_exist() {
        let line = command_line();
        for flag in line.get_arguments().filter(|flag| flag.is_global_set()) {
            let mut global = SettingFlags::COMMANDS.iter().chain(&OTHER_FLAGS);
            let (id, commands) = global.find(|(id, _)| flag.get_id() == id).unwrap();
            for name in commands.split(' ') {
                assert!(line.find_subcommand(name).is_some(), "{id}: {name}");
            }
        }
    }
}
