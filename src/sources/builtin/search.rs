//! `find_files` and `search_files`.

use std::io::ErrorKind;

use grep_regex::RegexMatcher;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limit::{MAX_RESULTS, collect_results};
use super::pattern;
use super::reader::CountedLines;
use super::workspace::Workspace;
use crate::resources::{Reservation, Resources, is_abandoned};

const MAX_LINE_CHARS: usize = 500;

/// Finds files in the workspace by name, skipping what .gitignore does. Returns sorted paths that read_file takes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct FindFiles {
    /// A glob. "*.py" matches at any depth; one with a slash, such as "src/**/*.py", starts from `path`.
    pattern: String,
    /// The folder to look in; by default the whole workspace.
    path: Option<String>,
    /// The most paths to return.
    limit: Option<usize>,
}

pub(super) fn find_files(
    workspace: &Workspace,
    arguments: FindFiles,
    _: &Resources,
) -> Result<Vec<String>, String> {
    let folder = arguments.path.as_deref();
    let files = walk(workspace, folder, &arguments.pattern)?;
    collect_results(files, arguments.limit, "narrow `pattern` or `path`")
}

/// Searches the workspace for lines that match a pattern, like grep. Skips binary files and what .gitignore does.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SearchFiles {
    /// A regular expression, matched against each line.
    pattern: String,
    /// The folder or file to search; by default the whole workspace.
    path: Option<String>,
    /// Only files that match this glob, such as "*.py".
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// The most matches to return.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct LineMatch {
    path: String,
    /// Counting from 1.
    line: u64,
    /// The line's first 500 characters.
    text: String,
}

pub(super) fn search_files(
    workspace: &Workspace,
    arguments: SearchFiles,
    resources: &Resources,
) -> Result<Vec<LineMatch>, String> {
    let mut pattern_memory = resources.reservation();
    let ignores_case = arguments.ignore_case.unwrap_or(false);
    let matcher = pattern::regex(&arguments.pattern, ignores_case, &mut pattern_memory)?;
    let mut searcher = SearcherBuilder::new()
        .line_terminator(grep_matcher::LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(64 << 20))
        .build();
    let glob = arguments.glob.as_deref().unwrap_or("*");
    let files = walk(workspace, arguments.path.as_deref(), glob)?;
    let mut line_memory = resources.reservation();
    let mut failure = None;
    let by_file = files.map_while(|path| {
        let found = matching_lines(workspace, &path, &mut searcher, &matcher, &mut line_memory);
        found.map_err(|cause| failure = Some(cause)).ok()
    });
    let advice = "narrow `pattern`, `path` or `glob`";
    let matches = collect_results(by_file.flatten(), arguments.limit, advice);
    failure.map_or(matches, Err)
}

/// The matches in one file. One that is refused or unreadable is passed over, as grep does.
fn matching_lines(
    workspace: &Workspace,
    path: &str,
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    line_memory: &mut Reservation,
) -> Result<Vec<LineMatch>, String> {
    let Ok(file) = workspace.open_file(path) else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    let collect = Lossy(|line, text: &str| {
        let text = text.trim_end_matches(['\r', '\n']);
        found.push(LineMatch {
            path: path.to_owned(),
            line,
            text: text.chars().take(MAX_LINE_CHARS).collect(),
        });
        let wants_more = found.len() <= MAX_RESULTS;
        Ok(wants_more)
    });
    match searcher.search_reader(matcher, CountedLines::new(file, line_memory), collect) {
        Err(cause) if cause.kind() == ErrorKind::OutOfMemory => Err(format!(
            "a line of `{path}` is too long to search, since {cause}"
        )),
        _ => Ok(found),
    }
}

/// The files under `path` that match `glob`, sorted, and spelt as a call would name them.
fn walk<'a>(
    workspace: &'a Workspace,
    path: Option<&str>,
    glob: &str,
) -> Result<impl Iterator<Item = String> + use<'a>, String> {
    let start = workspace.resolve(path.unwrap_or("."))?.real;
    if glob.starts_with('/') || glob.starts_with("../") {
        return Err(format!(
            "the glob {glob:?} must start inside `path`: \
             pass its folder as `path`, and the rest here"
        ));
    }
    let by_name = !glob.contains('/');
    let glob = pattern::glob(glob.trim_start_matches("./"))?;
    let hidden = workspace.hidden_folders();
    let entries = ignore::WalkBuilder::new(&start)
        .hidden(false)
        .git_global(false)
        .require_git(false)
        .filter_entry(move |entry| {
            entry.file_name() != ".git" && !hidden.iter().any(|folder| folder == entry.path())
        })
        .sort_by_file_name(Ord::cmp)
        .build();
    let files = entries
        .take_while(|_| !is_abandoned())
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let matches = move |entry: &ignore::DirEntry| match entry.path().strip_prefix(&start) {
        Ok(relative) if !by_name => glob.is_match(relative),
        _ => glob.is_match(entry.file_name()),
    };
    Ok(files
        .filter(matches)
        .map(|entry| workspace.spelling(entry.path())))
}
