//! Running what a call names: a template, an included script, a function given as a string.

use super::args::Args;
use super::run::Run;
use super::text::HOLE;
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::Sym;
use crate::link::Site;
use crate::lower::unescaped_names;

impl<'p> Run<'p> {
    /// Runs the templates or scripts that `name` may be, with `context` as their variables.
    pub(super) fn render(&mut self, name: &Value, context: Value, args: &Args<'p>) -> Value {
        let known_end = |atom: &'_ Atom| match atom {
            Atom::Str(text) | Atom::Text(text) => text
                .rsplit(HOLE)
                .next()
                .map(|end| self.program.files_named(args.site.file, end)),
            _ => None,
        };
        let files: Vec<_> = name
            .atoms()
            .iter()
            .filter_map(known_end)
            .flatten()
            .collect();
        let given = Args {
            receiver: Some(context.clone()),
            ..Args::new(args.site, [])
        };
        let result = self.each(&files, |run, &file| {
            let file = run.program.file(file);
            if file.module.language == Language::Php && !context.is_empty() {
                run.copy_fields(
                    &context,
                    Obj::shared(ObjKind::Globals),
                    true,
                    args.site.span,
                );
            }
            run.nested(|run| {
                run.call_function(
                    Closure {
                        id: file.top_level,
                        env: Ctx::SHARED,
                        this: None,
                    },
                    &given,
                )
            })
        });
        // What a template gives has been checked where it was written out.
        result.those(Atom::is_reference).or(&Value::unknown())
    }

    /// A template's variables: the entries of these maps, and the named arguments.
    pub(super) fn context_of(&mut self, maps: &[Value], args: &Args<'p>) -> Value {
        match maps {
            [only] if args.named.is_empty() => only.clone(),
            [] if args.named.is_empty() && args.more_named.is_empty() => Value::default(),
            _ => {
                let map = self.new_map(args.site);
                self.copy_entries(map, maps, args, true);
                Atom::Object(map).into()
            }
        }
    }

    /// Checks the unescaped outputs of a template that is written in the code.
    pub(super) fn render_inline(&mut self, source: &Value, context: &Value, args: &Args<'p>) {
        for atom in source.atoms() {
            let (Atom::Str(text) | Atom::Text(text)) = atom else {
                continue;
            };
            for name in unescaped_names(text) {
                let written = self.field(context, Sym::of(name), args.site);
                self.check_intrinsic(
                    "<raw>",
                    &Args {
                        callee: args.callee,
                        ..Args::new(args.site, [written])
                    },
                );
            }
        }
    }

    /// A name that a template does not define.
    pub(super) fn template_variable(&mut self, name: Sym, site: Site) -> Value {
        let top_level = self.frame.file.top_level;
        let context = self
            .program
            .function(top_level)
            .this
            .map(|local| self.load_var(top_level, local));
        let exposed = self
            .load_field(Obj::shared(ObjKind::Exposed), name)
            .unwrap_or_default();
        self.field(&context.unwrap_or_default(), name, site)
            .or(&exposed)
            .or_unknown()
    }

    /// In PHP, `'name'` and `[$object, 'name']` are functions too.
    pub(super) fn as_callable(&mut self, value: &Value, site: Site) -> Value {
        if self.frame.file.module.language != Language::Php {
            return value.clone();
        }
        let named = match (value.only(), self.positions(value).as_deref()) {
            (Some(Atom::Str(name)), _) => self.global(Sym::of(&name.to_ascii_lowercase()), site),
            (_, Some([owner, method])) if let Some(Atom::Str(name)) = method.only() => {
                self.member(owner, Sym::of(name), site).0
            }
            _ => Value::default(),
        };
        if named.atoms().iter().any(Atom::is_reference) {
            named
        } else {
            value.clone()
        }
    }
}
