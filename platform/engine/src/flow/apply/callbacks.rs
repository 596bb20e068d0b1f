//! Makes the calls that a callee has left to its caller.

use super::Application;
use crate::digest::digest;
use crate::domain::{Callback, Root, Value};
use crate::flow::args::Args;
use crate::flow::transfer::Transfer;

impl<'p> Application<'_, 'p> {
    /// The callbacks see what the callee has stored, and the callee what they give.
    pub(super) fn call_back(&mut self) {
        let summary = self.summary;
        let is_result = |path| {
            summary.paths.has(path) && matches!(summary.paths.root_of(path), Root::Result(_))
        };
        let mut paths = Vec::from_iter(summary.paths.all().filter(|&path| !is_result(path)));
        paths.sort_unstable();
        paths
            .into_iter()
            .filter(|&it| !summary.paths.is_within(it))
            .for_each(|path| _ = self.actual(path));
        self.store_all(true);
        for callback in &summary.callbacks {
            let result = self.invoke(callback);
            self.actuals
                .retain(|&path, _| !is_result(path) || summary.paths.split(path).is_none());
            self.actuals
                .insert(Root::Result(callback.id).path(), result);
            self.objects.clear();
        }
    }

    fn invoke(&mut self, callback: &Callback) -> Value {
        let callee = self.value(&callback.callee);
        let mut args = Args::new(
            self.span(),
            callback.positional.iter().map(|it| self.value(it)),
        );
        args.named = callback
            .named
            .iter()
            .map(|(name, value)| (*name, self.value(value)))
            .collect();
        args.receiver = Some(self.value(&callback.receiver)).filter(|it| !it.is_empty());
        args.more = self.value(&callback.more);
        let call = |run: &mut Transfer<'p>| run.call_value(&callee, &args);
        let values = args.all().chain(&args.receiver).chain([&callee]);
        let data = values
            .flat_map(Value::taints)
            .map(|it| (it.origin, it.classes));
        let targets = callee.closures().fold(0, |all, it| all ^ digest(&it.id));
        let key = digest(&(self.call.closure.id, callback.id, targets));
        self.run
            .within_callback(self.call.closure.id, key, data, |run| run.maybe(call))
    }
}
