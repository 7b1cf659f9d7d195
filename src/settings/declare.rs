//! Turns the list of settings into everything that has one part for each.

/// Makes `Settings`, its merging and its flags. A declaration is a field, followed by:
///
/// - `merge`: how a flag or a keyword combines with the config file's value;
/// - `resolve`, if it holds paths: how they are made relative to the config file;
/// - `flag`, if it has one: its heading and its line in `--help`, then options for clap;
/// - `commands`, with a flag: those whose help shows it, as a constant of the module `commands`.
macro_rules! declare_settings {
    ($(
        $(#[$attribute:meta])*
        $name:ident: $type:ty {
            merge: $merge:path,
            $(resolve: $resolve:path,)?
            $(flag: ($heading:ident, $help:literal, $($option:tt)*), commands: $commands:ident,)?
        }
    )*) => {
        /// A host's settings. Start from [`Settings::default`] or [`Settings::load`], then set fields.
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$attribute])* pub $name: $type,)*
            /// The file that these were loaded from, which the built-in tools refuse to read.
            #[serde(skip)]
            pub(crate) file: Option<PathBuf>,
            /// The Python that embeds the host, which is the default on this machine.
            #[serde(skip)]
            pub(crate) own_python: Option<PathBuf>,
            /// Whether the names file may be missing, since it is about to be written.
            #[serde(skip)]
            pub(crate) writes_names: bool,
            /// Whether servers' and launchers' stderr is copied to ours, as the command's `--verbose` asks.
            #[serde(skip)]
            pub(crate) logs_servers: bool,
        }

        impl Settings {
            /// Each setting's name and Rust type.
            #[cfg(test)]
            const DECLARED: &[(&str, &str)] = &[$((stringify!($name), stringify!($type))),*];

            /// Lays the settings of `given` whose names pass `is_given` over these.
            pub(crate) fn merge(&mut self, given: Self, is_given: impl Fn(&str) -> bool) {
                $(if is_given(stringify!($name)) {
                    $merge(&mut self.$name, given.$name);
                })*
            }

            fn resolve_against(&mut self, folder: &Path) {
                $($($resolve(&mut self.$name, folder);)?)*
            }
        }

        // The settings that have a flag. A doc comment here would become the command's help.
        #[cfg(feature = "cli")]
        #[derive(Clone, Default, clap::Args)]
        pub(crate) struct SettingFlags {
            $($(
                #[arg(long, global = true, help_heading = $heading, help = $help, $($option)*)]
                $name: $type,
            )?)*
        }

        #[cfg(feature = "cli")]
        impl SettingFlags {
            /// Each flag's id, and the commands that it applies to.
            pub(crate) const COMMANDS: &[(&str, commands::Commands)] =
                &[$($((stringify!($name), commands::$commands),)?)*];

            /// Lays the flags that were given over `settings`.
            pub(crate) fn apply_to(self, settings: &mut Settings) {
                let absent = Self::default();
                $($(
                    // Naming the heading makes this repeat only for settings that have a flag.
                    let _ = $heading;
                    if self.$name != absent.$name {
                        $merge(&mut settings.$name, self.$name);
                    }
                )?)*
            }
        }
    };
}

pub(super) fn replace<T>(value: &mut T, given: T) {
    *value = given;
}

pub(super) fn extend<T: IntoIterator + Extend<T::Item>>(value: &mut T, given: T) {
    value.extend(given);
}
