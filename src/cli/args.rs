//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::diff::DiffArguments;
use super::login::LoginArguments;
use crate::settings::SettingFlags;
use crate::{Error, Sandbox, Settings};

const EXAMPLES: &str = "\
Examples:
  protoagent-tools run script.py                     run a script on the built-in tools
  protoagent-tools list --mcp-config mcp.json        see a server's tools
  protoagent-tools run script.py --mcp-config mcp.json --allow mcp:git
  protoagent-tools preview --schemas tools.json      read the stub of saved definitions
  protoagent-tools check job.py --schemas tools.json find the calls that these tools would refuse
  protoagent-tools doctor                            see what works on this machine

`protoagent-tools COMMAND --help` shows the options that apply to one command.
Exit status: 0; 1 if the script, call or check failed; 2 for wrong usage or unusable input.";

/// Lets an AI agent call its tools from code: typed stubs from live schemas, a guarded bridge, a confined script.
#[derive(Parser)]
#[command(name = "protoagent-tools", bin_name = "protoagent-tools", version, after_help = EXAMPLES, max_term_width = 110)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) flags: Flags,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Show each tool, whether a run could call it, and if not, why
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print the generated text
    Preview(PreviewArguments),
    /// Write protoagent_tools.py and protoagent_tools.rs, where they have changed
    Generate(GenerateArguments),
    /// Report every fault of every source, or of saved scripts' tool calls
    Check {
        /// Python scripts to check against the tools, without running them; - is standard input
        #[arg(value_name = "SCRIPT")]
        scripts: Vec<PathBuf>,
        /// Also say where a type is wider than its schema, and why
        #[arg(long, conflicts_with = "scripts")]
        widened: bool,
    },
    /// Run a Python script against the selected tools
    Run(RunArguments),
    /// Run any program, such as one built on the Rust bindings, as `run` does a script
    Exec {
        /// The program and its arguments, after --
        #[arg(required = true, last = true)]
        program: Vec<OsString>,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Call one tool and print its result as JSON. Naming it allows it, but deny still wins
    Call(CallArguments),
    /// Start a user tool in --tools-dir
    New {
        /// The name of the tool and of its folder
        name: String,
    },
    /// Save the tools' schemas as a file, for build.rs and for review
    Pull {
        /// The file to write, or - for standard output
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Write nothing, and exit 1, if a selected tool has a fault
        #[arg(long)]
        strict: bool,
    },
    /// Say what changed between two lists of tools, and whether it breaks a caller
    Diff(DiffArguments),
    /// Be an MCP server: execute_code, tool search, and the selected user tools
    Serve {
        /// Listen on HOST:PORT in place of stdio, for callers with the token in PROTOAGENT_SERVE_TOKEN
        #[arg(long, value_name = "ADDRESS")]
        http: Option<String>,
    },
    /// Log in to an MCP server that uses OAuth
    Login(LoginArguments),
    /// Delete the login to an MCP server, and revoke it
    Logout {
        /// The server's name in its config
        server: String,
    },
    /// Find tools, live or saved, best match first
    Search {
        /// What the tool should do
        #[arg(required = true)]
        query: Vec<String>,
        /// The most tools to show
        #[arg(long, default_value = "5", value_name = "N")]
        limit: usize,
    },
    /// Print the full description of tools, live or saved
    Describe {
        /// The tools
        #[arg(required = true, value_name = "NAME")]
        tools: Vec<String>,
    },
    /// Try the interpreter, each protection, the launcher and each source, and say what to do
    Doctor {
        /// Print the report as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct PreviewArguments {
    /// Only these tools
    #[arg(value_name = "NAME")]
    pub(super) tools: Vec<String>,
    /// The stub, the bindings, or the text for a model
    #[arg(long, value_enum, default_value = "python")]
    pub(super) lang: PreviewKind,
    /// Print it again whenever a source file changes
    #[arg(long)]
    pub(super) watch: bool,
    /// Show the whole file on a terminal too, where NAME and --watch show only functions and types
    #[arg(long)]
    pub(super) full: bool,
}

#[derive(Args)]
pub(super) struct GenerateArguments {
    /// The folder to write to. Without it, only the names file is written
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Write only one of them
    #[arg(long, value_enum)]
    pub(super) lang: Option<Language>,
    /// Write nothing, and exit 1 if a file is stale
    #[arg(long)]
    pub(super) check: bool,
    /// Write them again whenever a source file changes
    #[arg(long, conflicts_with = "check")]
    pub(super) watch: bool,
}

#[derive(Args)]
pub(super) struct CallArguments {
    /// The tool
    pub(super) name: String,
    /// KEY=VALUE, read as the tool's schema says, or KEY:=JSON. Or else one JSON object, or - to
    /// read that from standard input
    #[arg(value_name = "ARGUMENT")]
    pub(super) arguments: Vec<String>,
    /// Print a result that is text as it is, and not as JSON
    #[arg(long)]
    pub(super) raw: bool,
}

#[derive(Args)]
pub(super) struct RunArguments {
    /// A file, or - for standard input
    pub(super) script: PathBuf,
    /// The script's own arguments, after --
    #[arg(last = true)]
    pub(super) arguments: Vec<String>,
    /// Copy a file into the script's folder
    #[arg(long = "file", value_name = "PATH")]
    pub(super) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) output: OutputFlags,
}

#[derive(Args)]
pub(super) struct OutputFlags {
    /// Print the outcome as one JSON object
    #[arg(long)]
    pub(super) json: bool,
    /// Cut nothing from the output, as on a terminal
    #[arg(long)]
    pub(super) full_output: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Language {
    Python,
    Rust,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum PreviewKind {
    Python,
    Rust,
    Prompt,
}

#[derive(Args)]
pub(super) struct Flags {
    /// A TOML file of these settings; flags win
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "PROTOAGENT_TOOLS_CONFIG",
        hide_env_values = true,
        display_order = 90
    )]
    config: Option<OsString>,
    /// Show all that MCP servers and a launcher write to their stderr
    #[arg(short, long, global = true, display_order = 91)]
    verbose: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

impl Flags {
    pub(super) fn config_file(&self) -> Option<PathBuf> {
        let path = self.config.as_ref()?;
        // An empty variable is as good as none.
        if path.is_empty() {
            None
        } else {
            Some(path.into())
        }
    }

    /// The config file's settings under the flags.
    pub(super) fn settings(&self) -> Result<Settings, Error> {
        let from_file = Settings::load_or_default(self.config_file().as_deref())?;
        Ok(self.laid_over(from_file))
    }

    pub(super) fn laid_over(&self, mut settings: Settings) -> Settings {
        self.settings.clone().apply_to(&mut settings);
        settings.logs_servers = self.verbose;
        settings
    }

    /// [`Self::settings`], with the defaults that suit a person running one command.
    pub(super) fn one_off_settings(&self) -> Result<Settings, Error> {
        let mut settings = self.settings()?;
        settings.sandbox.get_or_insert(Sandbox::Auto);
        settings.prestart = Some(0);
        if !settings.names_a_source() {
            settings.workspace.push(".".into());
        }
        Ok(settings)
    }

    /// The same for `generate`, which writes the names file if there is none yet.
    pub(super) fn generating_settings(&self) -> Result<Settings, Error> {
        let mut settings = self.one_off_settings()?;
        settings.writes_names = true;
        Ok(settings)
    }
}
