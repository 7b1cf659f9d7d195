//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::{Detail, Error, Sandbox, Settings, Transport};

const EXAMPLES: &str = "\
Examples:
  protoagent-tools run script.py                     run a script on the built-in tools
  protoagent-tools list --mcp-config mcp.json        see a server's tools
  protoagent-tools run script.py --mcp-config mcp.json --allow mcp:git
  protoagent-tools preview --schemas tools.json      read the stub of saved definitions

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

impl Cli {
    pub(super) fn read(words: &[OsString]) -> Result<Self, clap::Error> {
        Self::read_quickly(words).map_or_else(|| Self::try_parse_from(words), Ok)
    }

    /// clap copies every flag into every command before it parses, so it is first shown only the command named.
    fn read_quickly(words: &[OsString]) -> Option<Self> {
        let named = Command::augment_subcommands(clap::Command::default())
            .find_subcommand(words.get(1)?)?
            .clone();
        let parser = Flags::augment_args(clap::Command::default())
            .subcommand(named)
            .disable_help_subcommand(true);
        Self::from_arg_matches_mut(&mut parser.try_get_matches_from(words).ok()?).ok()
    }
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
    Preview {
        /// Only these tools
        names: Vec<String>,
        /// The stub, the bindings, or the text for a model
        #[arg(long, value_enum, default_value = "python")]
        lang: Preview,
        /// Print it again whenever a source file changes
        #[arg(long)]
        watch: bool,
    },
    /// Write protoagent_tools.py and protoagent_tools.rs, where they have changed
    Generate {
        /// The folder to write to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Write only one of them
        #[arg(long, value_enum)]
        lang: Option<Language>,
        /// Write nothing, and exit 1 if a file is stale
        #[arg(long)]
        check: bool,
    },
    /// Validate every source and report every fault
    Check {
        /// Also say where a type is wider than its schema, and why
        #[arg(long)]
        widened: bool,
    },
    /// Run a Python script against the selected tools
    Run {
        /// A file, or - for standard input
        script: PathBuf,
        /// Print the outcome as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Run any program, such as one built on the Rust bindings, as `run` does a script
    Exec {
        /// The program and its arguments, after --
        #[arg(required = true, last = true)]
        program: Vec<OsString>,
        /// Print the outcome as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Call one tool and print its result as JSON. Naming it allows it, but deny still wins
    Call {
        /// The tool
        name: String,
        /// A JSON object, or - to read it from standard input
        #[arg(default_value = "{}", value_name = "JSON")]
        arguments: String,
    },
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
    },
    /// Be an MCP server on stdio: execute_code, tool search, and the selected user tools
    Serve,
    /// Find the tools that a run could call, best match first
    Search {
        /// What the tool should do
        #[arg(required = true)]
        query: Vec<String>,
        /// The most tools to show
        #[arg(long, default_value = "5", value_name = "N")]
        limit: usize,
    },
    /// Print the full description of tools that a run could call
    Describe {
        /// The tools
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Language {
    Python,
    Rust,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Preview {
    Python,
    Rust,
    Prompt,
}

const SOURCES: &str = "Sources (with none, the current folder is the workspace, except for serve)";
const SELECTION: &str = "Selection";
const RUNS: &str = "Runs";
const PROMPT: &str = "Text for the model";

#[derive(Args, Clone)]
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

    /// MCP servers, as Claude, Cursor, VS Code or Codex list them
    #[arg(long, global = true, value_name = "FILE", help_heading = SOURCES)]
    mcp_config: Vec<PathBuf>,
    /// Saved definitions, which can't be called; - is standard input
    #[arg(long, global = true, value_name = "FILE", help_heading = SOURCES)]
    schemas: Vec<PathBuf>,
    /// A folder of user tools
    #[arg(long, global = true, value_name = "DIR", help_heading = SOURCES)]
    tools_dir: Vec<PathBuf>,
    /// The folder that the built-in tools read
    #[arg(long, global = true, value_name = "DIR", help_heading = SOURCES)]
    workspace: Vec<PathBuf>,

    /// Add NAME, python_tools:NAME, mcp:SERVER or mcp:SERVER:read-only to the default read-only set
    #[arg(long, global = true, value_name = "X", help_heading = SELECTION)]
    allow: Vec<String>,
    /// Refuse a tool, whatever allows it
    #[arg(long, global = true, value_name = "NAME", help_heading = SELECTION)]
    deny: Vec<String>,
    /// Narrow the selection to these tools
    #[arg(long, global = true, value_name = "NAME", help_heading = SELECTION)]
    fence: Vec<String>,

    /// The interpreter [default: python3]
    #[arg(long, global = true, value_name = "PATH", help_heading = RUNS)]
    python: Option<PathBuf>,
    /// Seconds for a run [default: 30]
    #[arg(long, global = true, value_name = "S", value_parser = seconds, help_heading = RUNS)]
    timeout: Option<Duration>,
    /// Seconds for one call [default: 60]
    #[arg(long, global = true, value_name = "S", value_parser = seconds, help_heading = RUNS)]
    call_timeout: Option<Duration>,
    /// Characters kept of each output stream, from its head and tail [default: 6000]
    #[arg(long, global = true, value_name = "CHARS", help_heading = RUNS)]
    output_truncate: Option<usize>,
    /// Calls that a run may make [default: 1000]
    #[arg(long, global = true, value_name = "N", help_heading = RUNS)]
    max_calls: Option<usize>,
    /// Append a JSON line for every call
    #[arg(long, global = true, value_name = "FILE", help_heading = RUNS)]
    audit: Option<PathBuf>,
    /// auto confines as far as it can; required refuses to run with less; off [default: auto; required for serve]
    #[arg(long, global = true, value_enum, value_name = "MODE", hide_possible_values = true, help_heading = RUNS)]
    sandbox: Option<Sandbox>,
    /// How the script reaches the host: fd, or tcp with --sandbox off [default: fd]
    #[arg(long, global = true, value_enum, value_name = "KIND", hide_possible_values = true, help_heading = RUNS)]
    transport: Option<Transport>,
    /// Check the script's tool calls with ty before anything runs
    #[arg(long, global = true, help_heading = RUNS)]
    typecheck: bool,
    /// Learn the shapes of results in this file, and type later stubs with them
    #[arg(long, global = true, value_name = "FILE", help_heading = RUNS)]
    shapes: Option<PathBuf>,
    /// Interpreters that serve keeps started ahead of need [default: 1]
    #[arg(long, global = true, value_name = "N", help_heading = RUNS)]
    prestart: Option<usize>,

    /// How much to say of each tool: names, signatures or full [default: signatures]
    #[arg(long, global = true, value_enum, value_name = "LEVEL", hide_possible_values = true, help_heading = PROMPT)]
    detail: Option<Detail>,
    /// Say less until it fits this many characters
    #[arg(long, global = true, value_name = "CHARS", help_heading = PROMPT)]
    budget: Option<usize>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    crate::settings::duration(text.parse().map_err(|_| "expected a number of seconds")?)
}

impl Flags {
    pub(super) fn config_file(&self) -> Option<PathBuf> {
        self.config
            .as_ref()
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    }

    /// The config file's settings under the flags. `--allow` and `--deny` add to its lists; the rest replace.
    pub(super) fn into_settings(self) -> Result<Settings, Error> {
        let file = self
            .config_file()
            .map(Settings::load)
            .transpose()?
            .unwrap_or_default();
        let or =
            |flags: Vec<PathBuf>, file: Vec<PathBuf>| if flags.is_empty() { file } else { flags };
        Ok(Settings {
            mcp_config: or(self.mcp_config, file.mcp_config),
            schemas: or(self.schemas, file.schemas),
            tools_dir: or(self.tools_dir, file.tools_dir),
            workspace: or(self.workspace, file.workspace),
            allow: [file.allow, self.allow].concat(),
            deny: [file.deny, self.deny].concat(),
            fence: Some(self.fence)
                .filter(|fence| !fence.is_empty())
                .or(file.fence),
            python: self.python.or(file.python),
            timeout: self.timeout.or(file.timeout),
            call_timeout: self.call_timeout.or(file.call_timeout),
            output_truncate: self.output_truncate.or(file.output_truncate),
            max_calls: self.max_calls.or(file.max_calls),
            audit: self.audit.or(file.audit),
            sandbox: self.sandbox.or(file.sandbox),
            transport: self.transport.or(file.transport),
            typecheck: self.typecheck || file.typecheck,
            shapes: self.shapes.or(file.shapes),
            prestart: self.prestart.or(file.prestart),
            detail: self.detail.or(file.detail),
            budget: self.budget.or(file.budget),
            ..file
        })
    }

    /// The same, with the defaults that suit a person running one command.
    pub(super) fn one_shot_settings(&self) -> Result<Settings, Error> {
        let mut settings = self.clone().into_settings()?;
        settings.sandbox.get_or_insert(Sandbox::Auto);
        settings.prestart = Some(0);
        if !settings.names_a_source() {
            settings.workspace.push(".".into());
        }
        Ok(settings)
    }
}
