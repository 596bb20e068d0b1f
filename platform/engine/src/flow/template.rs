//! Running what a call names: a template, or an included script.

use super::args::Args;
use super::memory::Memory;
use super::sink::check_intrinsic;
use super::transfer::Transfer;
use crate::domain::{Atom, Closure, Ctx, HOLE, Need, Value};
use crate::ir::{Span, Sym};
use crate::lower::unescaped_names;

/// Runs the templates or scripts that `name` may be, with `context` as their variables.
pub(super) fn render(run: &mut Transfer<'_>, name: &Value, context: Value, span: Span) -> Value {
    let (view, from) = (run.memory.view, run.memory.file.index);
    let names = run.memory.known(name, Need::Required);
    let known_ends = names
        .atoms()
        .iter()
        .filter_map(|atom| atom.text()?.rsplit(HOLE).next());
    let mut files: Vec<_> = known_ends
        .flat_map(|end| view.files_named(from, end))
        .collect();
    files.dedup();
    let given = Args {
        receiver: Some(context.clone().or_unknown()),
        ..Args::new(span, [])
    };
    let is_many = files.len() > view.limits.exact_targets;
    let all = |run: &mut Transfer<'_>| {
        run.each(&files, |run, &id| {
            if view.traits_of(id).shares_script_variables && !context.is_empty() {
                extract(&mut run.memory, &context, true, span);
            }
            run.call_function(
                Closure {
                    id,
                    env: Ctx::SHARED,
                },
                &Value::default(),
                &given,
                is_many,
            )
        })
    };
    // A name that is not known in full may be another file's.
    let is_sure = names.surely(|atom| atom.text().is_some());
    let result = if is_sure { all(run) } else { run.maybe(all) };
    // What a template gives has been checked where it was written out.
    result.those(Atom::is_reference).or(&Value::unknown())
}

/// Makes a map's entries variables of the script.
pub(super) fn extract(memory: &mut Memory<'_>, map: &Value, replace: bool, span: Span) {
    for variables in memory.script_variables().containers() {
        memory.copy_fields(map, variables, replace, span);
    }
}

/// Checks the unescaped outputs of a template that is written in the code.
pub(super) fn render_inline<'p>(
    run: &mut Transfer<'p>,
    source: &Value,
    context: &Value,
    args: &Args<'p>,
) -> Value {
    let source = run.memory.known(source, Need::Required);
    for name in source
        .atoms()
        .iter()
        .filter_map(Atom::text)
        .flat_map(|text| unescaped_names(text))
    {
        let written = run.memory.field(context, Sym::of(name), args.span);
        check_intrinsic(
            run,
            "<raw>",
            &Args {
                callee: args.callee,
                ..Args::new(args.span, [written])
            },
        );
    }
    Value::unknown()
}
