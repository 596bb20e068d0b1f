//! A finding with its evidence, put into words. Of the workspace, only relative paths and masked
//! code go in: nothing here knows its root, its origin or its user.

use std::collections::BTreeMap;

use goosy_protocol::mask::holds_mask;
use goosy_protocol::{Dependency, Finding, Kind, RelPath, Rule};

use crate::absence;
use crate::excerpt::{Excerpt, Focus};
use crate::prompt::{Data, FIX, Form, PROOF, Prompt, SHORT_VERDICT, VERDICT};

const MAX_STEPS: usize = 60;
const MAX_NOTE_CHARS: usize = 1000;

/// The masked texts of files. One that never left its machine is absent.
pub type Code = BTreeMap<RelPath, String>;

/// What a model is asked about.
pub struct Case<'a> {
    pub finding: &'a Finding,
    pub rule: &'a Rule,
    pub code: &'a Code,
}

impl Case<'_> {
    pub fn verdict(&self) -> Prompt {
        Prompt::new(VERDICT, &self.data(30, 24_000))
    }

    /// For a second try, after a reply that could not be read.
    pub fn short_verdict(&self) -> Prompt {
        let mut prompt = Prompt::new(SHORT_VERDICT, &self.data(6, 6000));
        prompt.form = Form::Verdict;
        prompt
    }

    pub fn fix(&self) -> Prompt {
        let mut data = self.data(60, 32_000);
        data.line(&format!("Usual remedy: {}", self.rule.remediation));
        Prompt::new(FIX, &data)
    }

    /// Asks for a script in `language` that reaches an oracle's `goal`.
    pub fn proof(&self, language: &str, goal: &str) -> Prompt {
        let task = format!("{PROOF}\nWrite it for {language}. It must {goal}.");
        Prompt::new(&task, &self.data(60, 32_000))
    }

    fn data(&self, context: u32, bytes: usize) -> Data {
        let Self {
            finding,
            rule,
            code,
        } = self;
        let mut data = Data::default();
        let cwe = String::from_iter(finding.cwe.iter().map(|cwe| format!(", CWE-{cwe}")));
        let title = brief(&finding.title);
        data.line(&format!(
            "Finding: {title} ({}{cwe}), rated {}",
            finding.rule_id, finding.severity
        ));
        data.numbered(&format!("Line {} of ", finding.line), finding.path.as_str());
        data.line(&format!("Rule: {}", rule.description));
        if let Some(source) = &finding.source {
            data.line(&format!(
                "Reported by: {}, rule {}",
                source.tool, source.rule_id
            ));
        }
        // The engine's message repeats its trace, with line numbers.
        if finding.trace.len() < 2 || finding.source.is_some() {
            data.line(&format!("Message: {}", brief(&finding.message)));
        }
        if let Some(dependency) = &finding.dependency {
            data.line(&package(dependency));
        }

        // In the order of their weight: the sink, then the trace from both ends inwards.
        let mut steps = Vec::from_iter(finding.trace.iter().enumerate());
        steps.sort_by_key(|&(index, _)| index.min(finding.trace.len() - 1 - index));
        steps.truncate(MAX_STEPS);
        let (path, line, end_line, column) = (
            &finding.path,
            finding.line,
            finding.end_line,
            finding.column,
        );
        let mut foci = vec![Focus {
            path,
            line,
            end_line,
            column,
        }];
        foci.extend(steps.iter().map(|(_, step)| Focus {
            path: &step.path,
            line: step.line,
            end_line: step.end_line,
            column: step.column,
        }));
        steps.sort_by_key(|&(index, _)| index);
        for (index, step) in steps {
            let place = format!(
                "Step {} of {}, line {} of ",
                index + 1,
                finding.trace.len(),
                step.line
            );
            data.numbered(&place, &format!("{}: {}", step.path, brief(&step.note)));
        }
        if let Some(absence) = code
            .get(path)
            .and_then(|text| absence::search(finding, text))
        {
            data.line(&absence.account);
            foci.extend(absence.foci);
        }

        let is_shown = code.contains_key(path) && finding.can_be_quoted();
        // A lockfile's other lines are about other packages.
        let context = if finding.kind == Kind::Dependency {
            0
        } else {
            context
        };
        let excerpt = Excerpt::fit(code, if is_shown { &foci } else { &[] }, context, bytes);
        if finding.kind == Kind::Secret {
            data.line(&secret(finding));
        } else if excerpt.lines().any(|line| holds_mask(line)) {
            data.line("The scanner has masked secrets in this code with X. Those are real values, not placeholders.");
        }
        if !is_shown {
            data.line("The file was withheld, so its code cannot be shown.");
        }
        excerpt.write(&mut data);
        data
    }
}

fn secret(finding: &Finding) -> String {
    let length = finding.end_column.saturating_sub(finding.column);
    let size = match finding.end_line.saturating_sub(finding.line) {
        _ if finding.source.is_some() => String::new(),
        0 => format!(" of {length} characters"),
        lines => format!(" of {} lines", lines + 1),
    };
    let name = finding
        .symbol
        .as_ref()
        .map(|name| format!(", bound to {name},"));
    format!(
        "The scanner has masked a value{size}{} that it recognised as: {}. Where the code is shown, each character of it is replaced by X. The real file holds a real value there, so the mask is not a placeholder and is no ground for a false positive.",
        name.unwrap_or_default(),
        finding.title,
    )
}

fn package(dependency: &Dependency) -> String {
    let Dependency {
        ecosystem,
        package,
        version,
        advisory_id,
        ..
    } = dependency;
    let known = |fact: Option<bool>| fact.map_or("unknown", |it| if it { "yes" } else { "no" });
    format!(
        "Package: {package} {version} ({ecosystem}), affected by {advisory_id}. Direct: {}. Only for development: {}. Imported by the project's code: {}. Whether the vulnerable function is called was not analysed.",
        known(dependency.direct),
        known(dependency.development_only),
        known(dependency.imported),
    )
}

fn brief(text: &str) -> String {
    text.chars().take(MAX_NOTE_CHARS).collect()
}
