//! Finds the tools' folders inside a folder.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::file_names::{MAIN, ONE_TOOL, TOOL_LIST};
use super::freeze::{self, FrozenFile};
use super::manifest::{Manifest, UserTool};
use crate::diagnostic::{Diagnostic, closest, quoted};
use crate::read::text::unreadable;

/// What a `--tools-dir` holds.
#[derive(Clone, Debug, Default)]
pub struct UserTools {
    /// The folders with at least one valid tool, in order of name.
    pub folders: Vec<ToolFolder>,
    /// Each fault, with the name of the tool that it rules out, or of the folder when no tool has a
    /// name.
    pub faults: Vec<(String, Diagnostic)>,
}

/// One folder, as it was when it was read.
#[derive(Clone, Debug)]
pub struct ToolFolder {
    /// Where it was found.
    pub path: PathBuf,
    /// Its files by relative path, without caches and virtual environments.
    pub files: BTreeMap<PathBuf, FrozenFile>,
    /// Its valid tools, defined by those same bytes.
    pub tools: Vec<UserTool>,
}

/// Reads each tool folder directly inside `dir`. An error means that `dir` itself is unusable.
pub fn find_user_tools(dir: &Path) -> Result<UserTools, Diagnostic> {
    let label = dir.display().to_string();
    let real_dir = fs::canonicalize(dir).map_err(|error| unreadable(&label, &error))?;
    if !real_dir.is_dir() {
        let help = format!("name the folder that holds NAME/{ONE_TOOL} and NAME/{MAIN}");
        return Err(Diagnostic::new(format!("{label} is not a folder")).with_help(help));
    }
    // A project's root may have a main.py or a tools.json for other ends, so either alone is no
    // sign.
    if has(dir, ONE_TOOL) || (has(dir, TOOL_LIST) && has(dir, MAIN)) {
        let parent = match dir.parent() {
            Some(parent) if dir.file_name().is_some() && parent != Path::new("") => parent,
            _ => real_dir.parent().unwrap_or(dir),
        };
        let message = format!("{label} is one tool's folder, not a folder of tools");
        let help = format!("name its parent: --tools-dir {}", parent.display());
        return Err(Diagnostic::new(message).with_help(help));
    }

    let mut found = UserTools::default();
    let listing = WalkDir::new(dir).min_depth(1).max_depth(1);
    for entry in listing.sort_by_file_name() {
        let entry = entry.map_err(|error| freeze::walk_fault(&error, dir))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.into_path();
        if name.starts_with('.') || !path.is_dir() {
            continue;
        }
        match inspect(&path, &real_dir) {
            Ok(Some(real_path)) => found.add_folder(path, &real_path, &name),
            Ok(None) => {}
            Err(fault) => found.faults.push((name, fault)),
        }
    }
    found.drop_duplicates();
    found.folders.retain(|folder| !folder.tools.is_empty());
    Ok(found)
}

fn has(folder: &Path, file: &str) -> bool {
    folder.join(file).symlink_metadata().is_ok()
}

/// The real path of a folder that defines tools; `None` for one that isn't meant to.
fn inspect(path: &Path, real_dir: &Path) -> Result<Option<PathBuf>, Diagnostic> {
    let label = path.display().to_string();
    let listing = fs::read_dir(path).map_err(|error| unreadable(&label, &error))?;
    if has(path, ONE_TOOL) || has(path, TOOL_LIST) {
        return freeze::resolve_inside(path, real_dir).map(Some);
    }
    if !has(path, MAIN) {
        return Ok(None);
    }
    let names = listing.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let is_near = |name: &String| closest(name, [ONE_TOOL]).is_some() || name.starts_with("tool.");
    let help = match names.filter(is_near).min() {
        Some(name) => format!("is {} meant to be `{ONE_TOOL}`?", quoted(&name)),
        None => "add one with a `description` and `parameters`".to_owned(),
    };
    Err(Diagnostic::new(format!("{label} has a {MAIN} but no {ONE_TOOL}")).with_help(help))
}

impl UserTools {
    fn add_folder(&mut self, path: PathBuf, real_path: &Path, name: &str) {
        let (files, mut folder_faults) = freeze::freeze(&path, real_path);
        let label = path.display();
        if !has(&path, MAIN) || path.join(MAIN).is_dir() {
            let help = "add one that defines the tool's function, such as `def run(input):`";
            folder_faults.push(Diagnostic::new(format!("{label} has no {MAIN}")).with_help(help));
        }
        if has(&path, ONE_TOOL) && has(&path, TOOL_LIST) {
            let message = format!("{label} has both {ONE_TOOL} and {TOOL_LIST}");
            folder_faults.push(Diagnostic::new(message).with_help("keep one of them"));
        }

        let mut manifest = Manifest::default();
        for file_name in [ONE_TOOL, TOOL_LIST] {
            let file_path = path.join(file_name);
            match files.get(Path::new(file_name)) {
                Some(file) => manifest.read(&file_path, &file.bytes, name),
                None if folder_faults.is_empty() && has(&path, file_name) => {
                    folder_faults.push(Diagnostic::new(format!(
                        "{} is not a file",
                        file_path.display()
                    )));
                }
                None => {}
            }
        }

        let mut names = manifest.names;
        if names.is_empty() {
            names.insert(name.to_owned());
        }
        // A fault of the folder rules out every tool in it, and each may have been selected.
        for (index, name) in names.iter().enumerate() {
            let shown = if index == 0 { folder_faults.len() } else { 1 };
            let faults = folder_faults
                .iter()
                .take(shown)
                .map(|fault| (name.clone(), fault.clone().about_tool(name)));
            self.faults.extend(faults);
        }
        self.faults.extend(manifest.faults);
        if folder_faults.is_empty() {
            self.folders.push(ToolFolder {
                path,
                files,
                tools: manifest.tools,
            });
        }
    }

    /// No tool keeps a name that two were given, since either might be the one that was meant.
    fn drop_duplicates(&mut self) {
        let mut first_folders = HashMap::new();
        for folder in &self.folders {
            for UserTool { definition, .. } in &folder.tools {
                if let Some(first) = first_folders.get(&definition.name) {
                    let fault =
                        definition.name_fault(format!("a tool in {first} has this name too"));
                    self.faults.push((
                        definition.name.clone(),
                        fault.with_help("rename one of them"),
                    ));
                } else {
                    first_folders.insert(&definition.name, folder.path.display());
                }
            }
        }
        let invalid: HashSet<&String> = self.faults.iter().map(|(name, _)| name).collect();
        for folder in &mut self.folders {
            folder
                .tools
                .retain(|tool| !invalid.contains(&tool.definition.name));
        }
    }
}
