//! Assignment to variables, and to the members of objects, modules and libraries.

use smallvec::SmallVec;

use super::args::Args;
use super::member::{PROTOTYPE, constant_keys, statics};
use super::run::{Phase, Run};
use super::taint::Move;
use super::value::{Atom, Ctx, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::{Binding, Expr, ExprKind, Op, Shape, Span, Sym};
use crate::link::{FuncId, Site, SpaceId, Target};

impl<'p> Run<'p> {
    /// Stores `value` in a place.
    pub(super) fn assign(&mut self, place: &'p Expr, value: Value) {
        match &place.kind {
            ExprKind::Var(var) => match self.frame.file.module.bindings[var.0 as usize] {
                Binding::Local { function, index } => {
                    if let Some(settings) = self
                        .frame
                        .file
                        .settings
                        .filter(|_| function == 0 && self.phase == Phase::Link)
                    {
                        let name = Sym::of(place.span.text(self.frame.file.text));
                        self.check_member_store(
                            settings,
                            name,
                            &Value::default(),
                            &value,
                            self.site(place.span),
                        );
                    }
                    self.store_var(self.frame.file.function_id(function), index, value);
                }
                Binding::Global(name) if let Some((owner, index)) = self.package_variable(name) => {
                    self.store_var(owner, index, value)
                }
                Binding::Global(name) => {
                    let globals = self
                        .frame
                        .file
                        .builtins
                        .map(|name| Atom::Library(name, None))
                        .into_iter()
                        .collect();
                    self.set_member(&globals, None, Some(name), value, self.site(place.span));
                }
            },
            ExprKind::Op(Op::Pointee, pointer) => {
                self.store_through(&pointer[0], value, self.site(place.span))
            }
            ExprKind::Field(base, name) => {
                let object = self.eval(base);
                self.set_member(
                    &object,
                    Some(base),
                    Some(*name),
                    value,
                    self.site(place.span),
                );
            }
            ExprKind::Index(base, key) => {
                let (object, key) = (self.eval(base), self.eval(key));
                self.set_index(&object, Some(base), &key, value, self.site(place.span));
            }
            _ => {}
        }
    }

    /// A variable that another file of the current file's namespace declares.
    fn package_variable(&self, name: Sym) -> Option<(FuncId, u32)> {
        let Some(&Target::Space(own)) = self.frame.file.in_scope.first() else {
            return None;
        };
        self.space_variable(own, name)
    }

    fn space_variable(&self, space: SpaceId, name: Sym) -> Option<(FuncId, u32)> {
        let files = self.program.space(space, name).members.get(&name)?;
        let file = self.program.file(*files.first()?);
        Some((file.top_level, file.module.globals[&name]))
    }

    pub(super) fn set_index(
        &mut self,
        base: &Value,
        place: Option<&'p Expr>,
        key: &Value,
        value: Value,
        site: Site,
    ) {
        let name = constant_keys(key)
            .filter(|names| names.len() == 1)
            .map(|names| names[0]);
        if base.has(&Atom::Chosen) && value.is_tainted() {
            self.check_intrinsic("<chosen>", &Args::new(site, [key.clone()]));
        }
        self.set_member(base, place, name, value, site);
        if key.is_tainted() {
            base.objects()
                .for_each(|object| self.store_field(object, Sym::KEYS, key.clone(), false));
        }
    }

    /// Stores in `base`, which was read from `place`, under a name or under one that is not known.
    pub(super) fn set_member(
        &mut self,
        base: &Value,
        place: Option<&'p Expr>,
        name: Option<Sym>,
        value: Value,
        site: Site,
    ) {
        if let Some(name) = name {
            self.check_store(base, name, &value, site);
        }
        let key = name.unwrap_or(Sym::ANY);
        for package in base.atoms().iter().filter_map(|atom| {
            if let Atom::Package(p) = atom {
                Some(*p)
            } else {
                None
            }
        }) {
            let file = self
                .program
                .packages
                .file(package)
                .map(|file| self.program.file(file));
            if let Some((file, &index)) =
                file.and_then(|file| Some((file, file.module.globals.get(&key)?)))
            {
                return self.store_var(file.top_level, index, value);
            }
        }
        if let Some(&Atom::Space(space)) = base.only()
            && let Some((owner, index)) = self.space_variable(space, key)
        {
            return self.store_var(owner, index, value);
        }
        let targets = self.writable(base, place, site);
        for &object in &targets {
            let mut replace = name.is_some() && targets.len() == 1;
            match object.kind {
                ObjKind::Statics(_) if key == PROTOTYPE => {
                    self.store_field(object, Sym::BASES, value.clone(), false)
                }
                ObjKind::Overlay(_) if name.is_some() => {
                    let before = self.field(
                        &base
                            .those(|_| false)
                            .with_taints(base.taints().iter().cloned()),
                        key,
                        site,
                    );
                    self.underlay(object, key, &before.or_unknown());
                }
                // One name stands for all of a library's objects, and only its own fields are sure to be one's.
                ObjKind::Library(library) => {
                    let modelled = self
                        .program
                        .models
                        .member(library, key)
                        .map(|name| self.library_value(name, None, site));
                    replace &= modelled.is_some();
                    self.underlay(object, key, &modelled.unwrap_or_else(Value::unknown));
                }
                _ => {}
            }
            self.store_field(object, key, value.clone(), replace);
        }
    }

    /// The objects that a store in `base` goes to. A value that has none is given one.
    pub(super) fn writable(
        &mut self,
        base: &Value,
        place: Option<&'p Expr>,
        site: Site,
    ) -> SmallVec<[Obj; 2]> {
        let object = |atom: &Atom| match atom {
            Atom::Object(object) if !atom.is_relayed() => Some(*object),
            Atom::Func(function) => Some(statics(function.id)),
            Atom::Library(name, _) if !base.is_tainted() => {
                Some(Obj::shared(ObjKind::Library(*name)))
            }
            _ => None,
        };
        let mut objects: SmallVec<_> = base.atoms().iter().filter_map(object).collect();
        if let Some(place) =
            place.filter(|place| objects.is_empty() && !base.is_empty() && place.is_plain_place())
        {
            let overlay = self.allocate(
                ObjKind::Overlay(self.spot(Site {
                    span: place.span,
                    ..site
                })),
                self.frame.ctx,
            );
            self.assign(place, base.clone().or(&Atom::Object(overlay).into()));
            objects.push(overlay);
        }
        objects
    }

    /// Evaluates an object, map or list literal's spread of `from` into `object`.
    pub(super) fn copy_fields(&mut self, from: &Value, object: Obj, replace: bool, span: Span) {
        let site = self.site(span);
        let is_sure = replace && from.only().is_some();
        let is_vague = from.objects().count() > 2;
        for source in from.objects() {
            // Which keys there are says little where it may be any of several objects.
            if is_vague && source.ctx == Ctx::SHARED {
                let any = self.any_value(&Atom::Object(source).into(), site);
                self.store_field(object, Sym::ANY, any, false);
                continue;
            }
            for name in self.field_names(source, false) {
                let value = self.load_field(source, name).unwrap_or_default();
                self.store_field(object, name, value, is_sure && name != Sym::ANY);
            }
        }
        let libraries = from.those(|atom| matches!(atom, Atom::Library(..)));
        if !libraries.is_empty() && self.frame.file.module.language == Language::JavaScript {
            self.store_field(object, Sym::BASES, libraries, false);
        }
        if !from.surely(|atom| matches!(atom, Atom::Object(_) | Atom::Null)) {
            // Its entries keep their identities, so a check of `body.id` holds for a copy's `id`.
            let rest = Value::unknown().with_taints(
                from.taints()
                    .iter()
                    .map(|taint| taint.moved(Move::Store, site)),
            );
            self.store_field(
                object,
                Sym::ANY,
                rest.map_taints(|t| super::taint::Taint {
                    whole: false,
                    ..t.clone()
                }),
                false,
            );
        }
    }

    pub(super) fn new_map(&mut self, site: Site) -> Obj {
        self.literal(site, Shape::Map)
    }
}
