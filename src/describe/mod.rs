//! What a host says about its tools: to a model, to an operator, and as generated code.

mod definition;
mod environment;
mod execute_code;
mod generated;
mod info;
mod lookup;
mod model_text;
mod model_tools;
mod providers;
mod servers;
mod survey;

pub use self::definition::ToolDefinition;
pub(crate) use self::execute_code::{ScriptContext, Surface, execute_code_tool};
pub(crate) use self::generated::{GeneratedText, TextKind};
pub use self::info::ToolInfo;
pub(crate) use self::lookup::Lookup;
pub(crate) use self::model_text::{describe_functions, prompt, search_functions};
pub(crate) use self::model_tools::{DEFAULT_SEARCH_LIMIT, ModelTool, ModelTools};
pub(crate) use self::survey::{Survey, setting_faults};
