//! Judges the changes in a tool's arguments, which must not narrow, or in its result, which must
//! not widen.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::change::{Change, ChangeKind};
use super::graph::Graph;
use super::inclusion::{Doubt, Gap, Loss, Values, gaps};
use super::literal::literals;
use super::outline::{Edit, Notes, edits};
use super::place::{self, Path, Step};
use super::wording::{Direction, TOO_COMPLEX, describe};
use crate::definition::Part;
use crate::diagnostic::quoted;

/// Every change from the old values to the new, in the order of their places.
pub fn judge<'a>(
    tool: &str,
    part: Part,
    graph: &'a Graph<'a>,
    old: &Values<'a>,
    new: &Values<'a>,
) -> Vec<Change> {
    let (narrower, wider) = (gaps(graph, old, new), gaps(graph, new, old));
    let (harmful, harmless) = match part {
        Part::Input => (narrower, wider),
        Part::Output => (wider, narrower),
    };
    let mut judge = Judge {
        part,
        harmful: by_path(harmful),
        harmless: by_path(harmless),
        verdicts: Vec::new(),
    };
    for (path, edit) in edits(graph, &old.schemas, &new.schemas) {
        judge.take_edit(path, edit);
    }
    judge.take_gaps();
    judge.finish(tool)
}

type Gaps<'a> = BTreeMap<Path<'a>, Vec<Gap<'a>>>;

struct Judge<'a> {
    part: Part,
    /// The gaps that no verdict has covered yet.
    harmful: Gaps<'a>,
    harmless: Gaps<'a>,
    verdicts: Vec<Verdict<'a>>,
}

struct Verdict<'a> {
    path: Path<'a>,
    kind: ChangeKind,
    breaking: bool,
    doubt: Doubt,
    message: String,
}

impl<'a> Judge<'a> {
    fn take_edit(&mut self, path: Path<'a>, edit: Edit<'a>) {
        let mut doubt = None;
        let (kind, breaking, message) = match edit {
            Edit::Added => {
                let harmful = self.cover(&path);
                let is_all_in_doubt = harmful.iter().all(|gap| gap.doubt.is_some());
                doubt = harmful
                    .first()
                    .filter(|_| is_all_in_doubt)
                    .and_then(|gap| gap.doubt);
                let message = self.addition(&path, &harmful).to_owned();
                (ChangeKind::FieldAdded, !harmful.is_empty(), message)
            }
            // A caller may send what it did, and the gaps say that it may send more.
            Edit::Removed { is_free_form: true } if self.stays_allowed(&path) => return,
            Edit::Removed { .. } => {
                self.cover(&path);
                (ChangeKind::FieldRemoved, true, "was removed".to_owned())
            }
            Edit::Renamed(name) => {
                self.cover(&path);
                self.cover(&[&path[..path.len() - 1], &[Step::Field(name)]].concat());
                let message = format!("is gone, and seems to be renamed to {}", quoted(name));
                (ChangeKind::FieldRenamed, true, message)
            }
            Edit::Description => {
                let message = "its description changed".to_owned();
                (ChangeKind::Description, false, message)
            }
            Edit::Deprecated(is_now) => {
                let when = if is_now { "now" } else { "no longer" };
                (
                    ChangeKind::Deprecated,
                    false,
                    format!("is {when} deprecated"),
                )
            }
            Edit::Default {
                old,
                new,
                was_required,
            } => {
                // Defaults are never sent, so a call that leaves this out now does something else.
                let is_replaced = !new.is_empty() && old.keys().any(|key| !new.contains_key(key));
                let breaking = self.part == Part::Input && is_replaced && !was_required;
                (ChangeKind::Default, breaking, changed_default(&old, &new))
            }
            Edit::TooComplex => {
                doubt = Some("it takes too much work");
                (ChangeKind::TooComplex, true, TOO_COMPLEX.to_owned())
            }
        };
        self.verdicts.push(Verdict {
            path,
            kind,
            breaking,
            doubt,
            message,
        });
    }

    /// The words for a new field, which has these harmful gaps.
    fn addition(&self, path: &Path, harmful: &[Gap]) -> &'static str {
        let is_required = |gap: &Gap| gap.path == *path && matches!(gap.loss, Loss::Required);
        match self.part {
            _ if harmful.is_empty() => "is new",
            Part::Input if harmful.iter().any(is_required) => "is new, and required",
            Part::Input => {
                "is new, in an object that took any key: only a call that already sent this one \
                 can be refused"
            }
            Part::Output => "is new, where the old schema and its Rust bindings refuse it",
        }
    }

    /// Whether a field inside an argument takes all that it did.
    fn stays_allowed(&self, path: &Path<'a>) -> bool {
        let is_inside_argument = self.part == Part::Input && path.len() > 1;
        is_inside_argument && paths_within(&self.harmful, path).is_empty()
    }

    /// Takes out the gaps at a place and inside it, for one verdict to stand for them all. It
    /// returns the harmful ones.
    fn cover(&mut self, path: &Path<'a>) -> Vec<Gap<'a>> {
        for inner in paths_within(&self.harmless, path) {
            self.harmless.remove(&inner);
        }
        let paths = paths_within(&self.harmful, path);
        let removed = paths.iter().filter_map(|inner| self.harmful.remove(inner));
        removed.flatten().collect()
    }

    fn take_gaps(&mut self) {
        let (harm, relief) = match self.part {
            Part::Input => (Direction::Narrower, Direction::Wider),
            Part::Output => (Direction::Wider, Direction::Narrower),
        };
        let all = [
            (std::mem::take(&mut self.harmful), harm),
            (std::mem::take(&mut self.harmless), relief),
        ];
        for (gaps, direction) in all {
            for gap in gaps.into_values().flatten() {
                let (kind, message) = describe(&gap, direction);
                self.verdicts.push(Verdict {
                    path: gap.path,
                    kind,
                    breaking: direction == harm,
                    doubt: gap.doubt,
                    message,
                });
            }
        }
    }

    fn finish(mut self, tool: &str) -> Vec<Change> {
        // Of two with the same words, the breaking one stays, or else the certain one.
        self.verdicts
            .sort_by_cached_key(|it| (it.path.clone(), !it.breaking, it.doubt.is_some()));
        let mut said = HashSet::default();
        let mut broken = BTreeSet::new();
        let mut changes = Vec::new();
        for verdict in self.verdicts {
            let Verdict {
                path,
                breaking,
                doubt,
                ..
            } = verdict;
            let is_guess_beside_harm = !breaking && doubt.is_some() && broken.contains(&path);
            if is_guess_beside_harm || !said.insert((path.clone(), verdict.message.clone())) {
                continue;
            }
            let doubt = doubt.filter(|_| breaking);
            changes.push(Change {
                tool: tool.to_owned(),
                place: Some(place::written(self.part, &path)),
                kind: verdict.kind,
                breaking,
                undecided: doubt.is_some(),
                message: match doubt {
                    Some(reason) => format!("{} (can't decide: {reason})", verdict.message),
                    None => verdict.message,
                },
            });
            if breaking {
                broken.insert(path);
            }
        }
        changes
    }
}

fn by_path(gaps: Vec<Gap>) -> Gaps {
    let mut grouped = Gaps::new();
    for gap in gaps {
        grouped.entry(gap.path.clone()).or_default().push(gap);
    }
    grouped
}

fn paths_within<'a>(gaps: &Gaps<'a>, path: &Path<'a>) -> Vec<Path<'a>> {
    let later = gaps.range(path.clone()..).map(|(inner, _)| inner);
    later
        .take_while(|it| it.starts_with(path))
        .cloned()
        .collect()
}

fn changed_default(old: &Notes, new: &Notes) -> String {
    let [was, is] = [old, new].map(|notes| literals(notes.values().copied()));
    if old.is_empty() {
        format!("now states its default, {is}")
    } else if new.is_empty() {
        format!("no longer states its default, which was {was}")
    } else {
        format!("its default was {was}, and is now {is}")
    }
}
