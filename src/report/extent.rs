//! Which part of a git checkout a scan reports on. CI services name files from the checkout's top.

#[derive(Debug)]
pub(crate) struct Extent {
    /// The workspace's folder in the checkout, unless it is the top.
    pub(crate) root: Option<String>,
    /// The file or folder of the workspace that was asked for, unless it is all of it.
    pub(crate) target: Option<String>,
}

impl Extent {
    /// A path of the workspace, or with none its root, as the checkout names it. None for the top.
    pub(super) fn in_checkout(&self, path: Option<&str>) -> Option<String> {
        let parts = Vec::from_iter(self.root.as_deref().into_iter().chain(path));
        (!parts.is_empty()).then(|| parts.join("/"))
    }
}
