//! Scripts that run through a launcher. `scripts/test` also repeats other modules through one, and
//! `scripts/test-launchers` tries real ones.

mod endings;
mod settings;
mod starting;
mod traffic;
mod untrusted;

use protoagent_tools::Settings;

use crate::tools::Rig;

/// A far side that is this machine, reached as ssh would reach it.
const SHELL: &str = "sh -c {shell}";

fn launched(adjust: impl FnOnce(&mut Settings)) -> Rig {
    Rig::new(|settings| {
        settings.launcher = Some(SHELL.parse().unwrap());
        adjust(settings);
    })
}
