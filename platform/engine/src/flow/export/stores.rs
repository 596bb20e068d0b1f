//! A summary's stores in its inputs.

use super::{Export, is_particular};
use crate::digest::digest;
use crate::domain::{Flags, Obj, PathId, Root, Store, Taint, Value};
use crate::ir::Sym;

impl Export<'_, '_> {
    pub(super) fn stores(&mut self, deferred: Vec<Store>) -> Vec<Store> {
        let mut stores = Vec::new();
        for path in self.memory.slots.inputs.clone() {
            let object = Obj::input(path);
            for (name, value, is_last) in self.fields(object) {
                let paths = &self.memory.inputs.paths;
                let is_itself = |it: PathId| {
                    paths.split(it) == Some((path, name)) || (it == path && name == Sym::POINTEE)
                };
                let is_one = |it| {
                    !matches!(
                        paths.split(it),
                        Some((_, Sym::ANY | Sym::ELEMENT | Sym::WITHIN))
                    )
                };
                let replaces = is_last
                    && !matches!(
                        name,
                        Sym::ANY | Sym::KEYS | Sym::ENTRIES | Sym::TAIL | Sym::BASES
                    )
                    && !value.inputs().any(is_itself)
                    && paths.prefixes(path).all(is_one);
                let others = value
                    .taints()
                    .iter()
                    .filter(|it| !it.exact_path().is_some_and(is_itself));
                let others: Vec<_> = others.copied().collect();
                let value = value
                    .keeping(|it| !it.path().is_some_and(is_itself))
                    .with_taints(others);
                stores.extend((!value.is_empty()).then_some(Store {
                    object,
                    name,
                    value,
                    replaces,
                }));
            }
        }
        // Stores that only spoil what the caller knows go first, and then ever shorter paths.
        let depths = (0..self.limits.path_depth).rev().map(Some);
        for depth in std::iter::once(None).chain(depths) {
            if stores.len() > self.limits.writes {
                stores = self.with_few_stores(stores, depth);
            }
        }
        if stores.len() > self.limits.writes {
            stores = self.with_few_variables(stores);
        }
        stores.extend(deferred);
        // Entries are copied before the fields that override them are set.
        stores.sort_by_key(|store| store.name != Sym::ENTRIES);
        for store in &mut stores {
            store.object.path().inspect(|&path| _ = self.path(path));
            store.value = self.value(&store.value, digest(&(store.object, store.name)), 0);
        }
        stores
    }

    /// Keeps apart the script's variables that hold a source's data. The table knows what the others
    /// refer to, and their data is left in any variable.
    fn with_few_variables(&mut self, stores: Vec<Store>) -> Vec<Store> {
        let (mut kept, mut rest) = (Vec::new(), Value::default());
        for store in stores {
            let paths = &self.memory.inputs.paths;
            let is_global = store
                .object
                .path()
                .is_some_and(|it| paths.root_of(it) == Root::Globals);
            let data = if is_global {
                self.memory.data_within(&store.value)
            } else {
                Value::default()
            };
            let is_sure = |it: &Taint| it.path().is_none() && !it.has(Flags::BLURRED);
            if !is_global || data.taints().iter().any(is_sure) {
                kept.push(store);
            } else {
                let data = data.map_taints(|it| it.with(Flags::WIDENED | Flags::BLURRED));
                rest = self.memory.bounded(rest.or(&data.or_unknown()));
            }
        }
        let object = Obj::input(Root::Globals.path());
        match kept
            .iter_mut()
            .find(|it| (it.object, it.name) == (object, Sym::ANY))
        {
            Some(known) => known.value.join(&rest),
            None if rest.is_empty() => {}
            None => kept.push(Store {
                object,
                name: Sym::ANY,
                value: rest,
                replaces: false,
            }),
        }
        kept
    }

    fn with_few_stores(&mut self, stores: Vec<Store>, depth: Option<u8>) -> Vec<Store> {
        let mut fewer = Vec::<Store>::new();
        for mut store in stores {
            let (paths, Some(path)) = (&mut self.memory.inputs.paths, store.object.path()) else {
                continue;
            };
            let is_variable =
                paths.split(path).is_none() && matches!(paths.root_of(path), Root::Frame(_));
            let shorter = depth.map_or(path, |depth| paths.shortened(path, depth));
            if !is_variable && !is_particular(&store.value) && store.name != Sym::LEN {
                (store.name, store.value, store.replaces) = (Sym::ANY, Value::unknown(), false);
            }
            if shorter != path {
                store.value = store
                    .value
                    .touch_taints(|it| it.flags |= self.limits.scattering());
                let name = if store.name == Sym::LEN {
                    Sym::LEN
                } else {
                    Sym::ANY
                };
                store = Store {
                    object: Obj::input(shorter),
                    name,
                    replaces: false,
                    ..store
                };
            }
            match fewer
                .iter_mut()
                .find(|it| (it.object, it.name) == (store.object, store.name))
            {
                Some(known) => {
                    known.value = self.memory.bounded(known.value.clone().or(&store.value))
                }
                None => fewer.push(store),
            }
        }
        fewer
    }
}
