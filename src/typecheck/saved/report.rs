//! What a check of saved scripts found, with each finding in its place.

use protoagent_generator::internal::{Diagnostic, Level};

use super::survey::LinePart;

/// A script to check.
pub(crate) struct SavedScript {
    /// What its file is called in reports.
    label: String,
    /// With `\n` for every line end, so that Python and our reports count lines alike.
    pub(super) source: String,
}

impl SavedScript {
    pub(crate) fn new(label: String, source: &str) -> Self {
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        Self { label, source }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    /// It fails whenever it is reached.
    Fault,
    /// It probably does.
    Likely,
    /// It fails, and the script has a plan for that.
    Expected,
    /// Only a run would tell.
    Unchecked,
}

impl Verdict {
    pub(super) fn fault_unless(is_expected: bool) -> Self {
        if is_expected {
            Self::Expected
        } else {
            Self::Fault
        }
    }
}

pub(super) struct Finding {
    place: LinePart,
    verdict: Verdict,
    text: String,
    help: Option<String>,
}

impl Finding {
    pub(super) fn new(place: LinePart, verdict: Verdict, text: impl Into<String>) -> Self {
        Self {
            place,
            verdict,
            text: text.into(),
            help: None,
        }
    }

    pub(super) fn with_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }
}

#[derive(Default)]
pub(crate) struct ScriptsReport {
    /// In the order of the scripts and of their lines.
    pub(crate) findings: Vec<(Level, Diagnostic)>,
    /// How many scripts were checked. Each of the others has an error among the findings.
    pub(crate) checked: usize,
    pub(crate) faults: usize,
    /// How many places only a run could check.
    pub(crate) unchecked: usize,
}

impl ScriptsReport {
    pub(super) fn add(&mut self, script: &SavedScript, mut findings: Vec<Finding>) {
        self.checked += 1;
        findings.sort_by_key(|finding| finding.place);
        let line_ends = script.source.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts: Vec<_> = [0].into_iter().chain(line_ends).collect();
        for finding in findings {
            let LinePart { line, start, end } = finding.place;
            let text = finding.text;
            let (level, text) = match finding.verdict {
                Verdict::Fault => (Level::Error, text),
                Verdict::Likely => (Level::Warning, text),
                Verdict::Expected => (Level::Note, format!("the script expects this: {text}")),
                Verdict::Unchecked => (Level::Note, format!("not checked: {text}")),
            };
            self.faults += usize::from(finding.verdict == Verdict::Fault);
            self.unchecked += usize::from(finding.verdict == Verdict::Unchecked);

            let offset = line_starts.get(line.saturating_sub(1)).unwrap_or(&0);
            let span = offset + start..offset + end;
            let mut diagnostic = Diagnostic::at(&script.label, &script.source, span, text);
            if let Some(help) = finding.help {
                diagnostic = diagnostic.with_help(help);
            }
            self.findings.push((level, diagnostic));
        }
    }

    pub(super) fn add_failure(&mut self, script: &SavedScript, cause: &str) {
        let message = format!("can't check {}: {cause}", script.label);
        self.findings.push((Level::Error, Diagnostic::new(message)));
    }

    /// Says that ty didn't look at `what`.
    pub(super) fn add_lack_of_types(&mut self, what: &str, cause: &Diagnostic) {
        let mut note = Diagnostic::new(format!(
            "not checked: the types of computed arguments in {what}: {}",
            cause.message()
        ));
        if let Some(help) = cause.help() {
            note = note.with_help(help);
        }
        self.findings.push((Level::Note, note));
    }

    pub(super) fn add_lack_of_types_in(&mut self, script: &SavedScript) {
        let cause = Diagnostic::new("it can't be restated for ty");
        self.add_lack_of_types(&script.label, &cause);
    }
}
