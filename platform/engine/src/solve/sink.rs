//! Noticing that untrusted data has reached a sink, or that a check applies.

use std::sync::Arc;

use goosy_protocol::{Confidence, Mode, Severity};
use serde::{Deserialize, Serialize};

use super::args::Args;
use super::run::{Phase, Run};
use super::taint::{MAX_DOUBT, Taint, Trail};

use super::value::{Atom, ObjKind, Value};
use crate::ir::{Span, Sym};
use crate::link::{FuncId, Site};
use crate::models::{Classes, Name, Sink};
use crate::rules::RuleId;

/// One path to one flaw.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hit {
    pub(crate) rule: RuleId,
    pub(crate) site: Site,
    /// The whole call, of which `site` may be only the end. How it is wrapped does not change this.
    pub(crate) call: Site,
    /// The function that holds the site.
    pub(crate) function: FuncId,
    pub(crate) severity: Severity,
    pub(crate) confidence: Confidence,
    /// Absent for a check.
    pub(crate) trail: Option<Arc<Trail>>,
}

impl<'p> Run<'p> {
    /// Checks need no taint, so linking finds them; its last run of a function is the one kept.
    pub(super) fn check_sinks(&mut self, name: Name, args: &Args<'p>) {
        let rows = self.program.models.rows(name);
        if !self.state.live {
            return;
        }
        if self.phase == Phase::Trace {
            return rows
                .sinks
                .iter()
                .for_each(|sink| self.check_sink(sink, args));
        }
        let is_deep = self.mode == Mode::Deep;
        for sink in rows
            .sinks
            .iter()
            .filter(|sink| is_deep || sink.confidence != Some(Confidence::Low))
        {
            let (value, class) = (self.select_joined(&sink.arg, args), class_of(sink));
            let is_fixed = value.surely(|atom| {
                atom.is_scalar() || matches!(atom, Atom::Str(_) | Atom::Null | Atom::Regex(..))
            });
            // A field of a value whose origin linking does not know selects nothing yet.
            let has_steps = sink.arg.0.iter().any(|path| !path.steps.is_empty());
            if (!is_fixed && !value.is_empty()) || has_steps {
                self.out.harms = self.out.harms | class;
            }
            self.out.runs_unknown |= class.meets(Classes::STATEMENT)
                && value
                    .atoms()
                    .iter()
                    .any(|atom| matches!(atom, Atom::Unknown | Atom::Text(_)));
            if sink.deep {
                // Reading the arguments has this function traced if shared state in them gains taint.
                self.deep_taints(&value);
            }
        }
        for check in &rows.checks {
            let confidence = check.confidence.unwrap_or(Confidence::High);
            if (confidence > Confidence::Low || self.mode == Mode::Deep)
                && !check.lacks.0.iter().any(|package| {
                    self.program
                        .imports(self.frame.file.module.language, package)
                })
                && check.when.iter().all(|when| self.holds(when, args, true))
                && !check
                    .unless
                    .iter()
                    .any(|unless| self.holds(unless, args, false))
            {
                if check.excuses {
                    self.out.excused.push(check.rule);
                    continue;
                }
                self.hit(
                    check.rule,
                    args,
                    check.severity.unwrap_or(check.rule.definition().severity),
                    confidence,
                    None,
                );
            }
        }
    }

    /// Checks something that is not a call as if it were one, of this built-in name.
    pub(super) fn check_intrinsic(&mut self, name: &str, args: &Args<'p>) {
        if let Some(name) = self
            .frame
            .file
            .builtins
            .and_then(|builtins| self.program.models.member(builtins, Sym::of(name)))
        {
            self.check_sinks(name, args);
        }
    }

    /// Treats `base.name = value` as a call of that member.
    pub(super) fn check_store(&mut self, base: &Value, name: Sym, value: &Value, site: Site) {
        let is_own = base.surely(|atom| matches!(atom, Atom::Object(object) if !matches!(object.kind, ObjKind::Overlay(_))));
        let mut libraries: Vec<_> = base
            .libraries()
            .chain(self.frame.file.untyped.filter(|_| !is_own))
            .collect();
        for object in base.objects() {
            if let ObjKind::Instance(class) = object.kind {
                libraries.extend(
                    self.library_bases(class)
                        .into_iter()
                        .filter_map(|base| self.program.models.result(base)),
                );
            }
        }
        libraries
            .into_iter()
            .for_each(|library| self.check_member_store(library, name, base, value, site));
    }

    pub(super) fn check_member_store(
        &mut self,
        library: Name,
        name: Sym,
        base: &Value,
        value: &Value,
        site: Site,
    ) {
        let Some(member) = self.program.models.member(library, name) else {
            return;
        };
        let args = Args {
            receiver: Some(base.clone()),
            stored: Some(value.clone()),
            ..Args::new(site, [])
        };
        self.check_sinks(member, &args);
        for guard in &self.program.models.rows(member).guards {
            self.guard(guard, &args, Value::default());
        }
    }

    fn check_sink(&mut self, sink: &Sink, args: &Args<'p>) {
        if sink.confidence == Some(Confidence::Low) && self.mode == Mode::Fast {
            return;
        }
        let value = self.select_joined(&sink.arg, args);
        let value = self.rendered(&value, args.site);
        let taints = if sink.deep {
            self.deep_taints(&value)
        } else {
            value.taints().to_vec()
        };
        let live = self
            .state
            .cleared
            .apply(Value::default().with_taints(taints));
        let class = class_of(sink) - self.state.cleared.for_response();
        if !live.taints().iter().any(|taint| taint.classes.meets(class))
            || !sink.when.iter().all(|when| self.holds(when, args, false))
            || sink
                .unless
                .iter()
                .any(|unless| self.holds(unless, args, true))
        {
            return;
        }
        for taint in live
            .taints()
            .iter()
            .filter(|taint| taint.classes.meets(class))
        {
            let is_reload = class == Classes::REDIRECT && self.is_own_address(taint);
            let Some(confidence) = confidence(sink, class, taint).filter(|_| !is_reload) else {
                continue;
            };
            let confidence = confidence.min(sink.confidence.unwrap_or(Confidence::High));
            let severity = sink.severity.unwrap_or(sink.rule.definition().severity);
            let trail = Some(taint.trail.clone());
            if class == Classes::RANDOM {
                // The flaw is the generator, wherever its number ends up.
                let (site, function) = (
                    taint.trail.origin,
                    self.program.function_at(taint.trail.origin),
                );
                self.out.hits.push(Hit {
                    rule: sink.rule,
                    site,
                    call: site,
                    function,
                    severity,
                    confidence,
                    trail: None,
                });
            } else if taint.trail.source.is_unknown_caller() {
                let is_statement = taint.built
                    && confidence == Confidence::High
                    && (class != Classes::SQL || taint.shaped.meets(class));
                if is_statement || self.mode == Mode::Deep {
                    self.hit(
                        sink.rule,
                        args,
                        severity.min(Severity::Medium),
                        Confidence::Low,
                        trail,
                    );
                }
            } else if confidence > Confidence::Low || self.mode == Mode::Deep {
                self.hit(sink.rule, args, severity, confidence, trail);
                if sink.early {
                    self.early
                        .extend(self.out.hits.pop().map(|hit| (taint.id, hit)));
                }
            }
        }
    }

    fn hit(
        &mut self,
        rule: RuleId,
        args: &Args<'_>,
        severity: Severity,
        confidence: Confidence,
        trail: Option<Arc<Trail>>,
    ) {
        let mut site = args.site;
        // In a chain over several lines, the flaw is on the line of the call that has it.
        if let Some(callee) = args.callee.filter(|callee| {
            callee.span.start == site.span.start && callee.span.end < site.span.end
        }) {
            let text = self.program.text(Site {
                span: callee.span,
                ..site
            });
            let last_line = text.rsplit('\n').next().unwrap_or(text);
            let name = if last_line.len() < text.len() {
                &last_line[last_line.rfind('.').unwrap_or(0)..]
            } else {
                text
            };
            site.span = Span {
                start: callee.span.end - name.trim_start().len() as u32,
                ..site.span
            };
        }
        self.out.hits.push(Hit {
            rule,
            site,
            call: args.site,
            function: self.frame.function,
            severity,
            confidence,
            trail,
        });
    }
}

fn class_of(sink: &Sink) -> Classes {
    sink.class.unwrap_or(sink.rule.definition().class)
}

/// How likely this data at this sink is a flaw; `None` where it is none.
fn confidence(sink: &Sink, class: Classes, taint: &Taint) -> Option<Confidence> {
    let is_shaped = taint.shaped.meets(class) || sink.raw;
    // A whole map of values is sent as JSON, not as a page.
    if (sink.shaped && !is_shaped)
        || (sink.leading && taint.prefixed)
        || (sink.whole && !taint.whole)
        || ((class == Classes::XSS || sink.text) && taint.whole && !sink.raw)
    {
        return None;
    }
    let doubt = taint.doubt + u8::from(taint.relayed || taint.trail.source.is_unlikely);
    Some(match doubt {
        // What comes before it in an address is not known, and may well end the host.
        0 if class.meets(Classes::HOST) && taint.prefixed => Confidence::Medium,
        0 => Confidence::High,
        // What an unknown function returns is often a record, which these sinks take safely.
        _ if (sink.text || class.meets(Classes::XSS | Classes::NOSQL)) && !is_shaped => {
            Confidence::Low
        }
        1..MAX_DOUBT => Confidence::Medium,
        _ => Confidence::Low,
    })
}
