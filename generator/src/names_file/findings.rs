//! What a person should know about generated names.

use std::collections::BTreeMap;

use super::NamesFile;
use super::views::Views;
use crate::catalog::Tool;
use crate::diagnostic::{Diagnostic, quoted};
use crate::lock::Language;
use crate::type_names::Contest;
use crate::{python, rust};

/// Where the fixed names don't fit the tools as they are.
#[derive(Debug, Default)]
pub struct NameFindings {
    /// A name that a person gave to two types.
    pub faults: Vec<Diagnostic>,
    /// A name that can't stay with all of its places, or pulled names that were ignored.
    pub warnings: Vec<Diagnostic>,
}

impl NamesFile {
    /// What doesn't fit the selected tools in these languages. `views` must have this file's lock.
    pub fn findings(
        &self,
        views: &Views,
        selected: &dyn Fn(&Tool) -> bool,
        languages: &[Language],
    ) -> NameFindings {
        let mut findings = NameFindings::default();
        let tools = views.python.catalog().tools();
        for &language in languages {
            let has_pinned = |tool: &Tool| !tool.definition().pinned.is_empty();
            if self.lock.section(language).is_empty() && !tools.iter().any(has_pinned) {
                continue;
            }
            let locked = views.locked_tools(language);
            findings.warnings.extend_from_slice(&locked.faults);
            let mut contests: Vec<_> = views.contests(language).iter().collect();
            contests.retain(|contest| tools.get(contest.loser.0).is_none_or(selected));
            self.report(&contests, language, &locked.keys, &mut findings);
        }
        findings
    }

    fn report(
        &self,
        contests: &[&Contest],
        language: Language,
        keys: &[String],
        findings: &mut NameFindings,
    ) {
        let described = |(tool, place): &(usize, String)| {
            format!("{} of {}", quoted(place), quoted(&keys[*tool]))
        };
        let mut in_file = Vec::new();
        let mut were_one = Vec::new();
        for contest in contests {
            let name = quoted(&contest.name);
            let (winner, loser) = (described(&contest.winner), described(&contest.loser));
            let message = if contest.were_one {
                format!(
                    "{name} stays with {winner}, and no longer names {loser}, which now differs"
                )
            } else {
                format!("{name} names two different types: {winner}, and {loser}")
            };
            let (tool, place) = &contest.loser;
            if self.lock.section(language).contains_key(&keys[*tool]) {
                let path = [language.key(), &keys[*tool], place, "name"];
                in_file.push((path.map(str::to_owned).into(), message));
                were_one.push(contest.were_one);
            } else {
                let help = "`pull` all the tools into one file";
                findings
                    .warnings
                    .push(Diagnostic::new(message).with_help(help));
            }
        }
        for (found, were_one) in self.placed(in_file).into_iter().zip(were_one) {
            if were_one {
                let help = "programs must use this place's own name, which `generate` writes here";
                findings.warnings.push(found.with_help(help));
            } else {
                findings.faults.push(found.with_help("rename one of them"));
            }
        }
    }

    /// Says so if `generate` would add to the file, since what it lacks can still move.
    pub fn staleness(
        &self,
        views: &Views,
        selected: &dyn Fn(&Tool) -> bool,
        languages: &[Language],
    ) -> Option<Diagnostic> {
        if views
            .extended(selected, languages)
            .fixes_same_as(&self.lock)
        {
            return None;
        }
        let message = format!(
            "{} is behind the tools, and what it lacks can move",
            self.label
        );
        let help = "update it with `protoagent-tools generate --names FILE`";
        Some(Diagnostic::new(message).with_help(help))
    }
}

impl Views<'_> {
    /// A warning for each tool whose function is numbered because another tool wants its name.
    pub fn rivalries(&self) -> Vec<Diagnostic> {
        let tools = self.python.catalog().tools();
        let mut found = BTreeMap::new();
        for language in Language::ALL {
            let mut rivals: BTreeMap<String, Vec<usize>> = BTreeMap::new();
            for (index, tool) in tools.iter().enumerate() {
                let wanted = match language {
                    Language::Python => python::function_name(tool.name()),
                    Language::Rust => rust::method_words(tool.name()),
                };
                rivals.entry(wanted).or_default().push(index);
            }
            for (wanted, rivals) in rivals.iter().filter(|(_, rivals)| rivals.len() > 1) {
                for &index in rivals {
                    let other = if index == rivals[0] {
                        rivals[1]
                    } else {
                        rivals[0]
                    };
                    if let Some(warning) = self.rivalry(language, wanted, index, other) {
                        found.entry(index).or_insert(warning);
                    }
                }
            }
        }
        found.into_values().collect()
    }

    fn rivalry(
        &self,
        language: Language,
        wanted: &str,
        index: usize,
        other: usize,
    ) -> Option<Diagnostic> {
        let tools = self.python.catalog().tools();
        let name = match language {
            Language::Python => self.python.function_name(&tools[index]).to_owned(),
            Language::Rust => self.rust().method_name(index),
        };
        let (stem, number) = name.rsplit_once('_')?;
        if stem.trim_matches('_') != wanted.trim_matches('_') || number.parse::<usize>().is_err() {
            return None;
        }
        let message = format!(
            "it competes with {} for the name {}, so its function is {}",
            quoted(tools[other].name()),
            quoted(wanted),
            quoted(&name),
        );
        let help = "choose its name in a names file (--names), which also keeps names from moving";
        Some(
            tools[index]
                .definition()
                .name_fault(message)
                .with_help(help),
        )
    }
}
