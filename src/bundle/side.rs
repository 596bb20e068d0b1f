//! One side of a workspace, such as its work tree or a diff's base, from its listing to a bundle.

use std::collections::BTreeSet;

use goosy_protocol::reading::adoption::{self, Candidate};
use goosy_protocol::reading::started;
use goosy_protocol::{ApiError, Exclusion, RelPath, SkippedFile};

use super::listing::Listing;
use super::selection::{self, Selected};
use super::{Bundle, Collector, Configuration, RepoConfig, Source, read};

impl Collector<'_> {
    /// `base` is the side that this one is compared with.
    pub(super) fn side(
        &self,
        name: &str,
        mut listing: Listing,
        config: RepoConfig,
        base: Option<&Bundle>,
    ) -> Result<Bundle, ApiError> {
        let Self {
            workspace, options, ..
        } = *self;
        let mut bundle = Bundle::empty(self.identity.clone(), self.target.clone(), options);
        bundle.versions = std::mem::take(&mut listing.blobs);
        let mut selection =
            selection::select(workspace, listing, self.named, &config, base, options)?;
        let inspections = read::all(workspace, &self.root, &selection.files, name, options)?;
        let inspected = selection.files.iter_mut().zip(&inspections);
        let candidates = inspected.map(|(file, (inspection, _))| Candidate {
            path: &file.path,
            doubt: &mut file.doubt,
            is_generated: inspection.is_generated,
            mentions: &inspection.mentions,
        });
        adoption::adopt(&mut Vec::from_iter(candidates));

        bundle.workspace = Some(workspace.clone());
        bundle.manifest.warnings = selection.warnings;
        bundle.manifest.disabled_rules = config.disabled_rules.clone();
        bundle.manifest.fail_on = config.fail_on;
        let is_read = |it: &Selected| {
            it.doubt.is_none() && self.named.is_none_or(|named| it.path.is_within(named))
        };
        if !selection.files.iter().any(is_read) {
            let what = self.named.map_or("the workspace", RelPath::as_str);
            let warning = format!("No file of {what} was read; `goosy-mcp bundle` shows why");
            bundle.manifest.warnings.push(warning);
        }
        for file in selection.skipped {
            bundle.skip(file);
        }
        bundle.passed_over = selection.passed_over.clone();
        let mut stems = BTreeSet::new();
        for (file, (mut inspection, text)) in selection.files.into_iter().zip(inspections) {
            let Some(doubt) = file.doubt else {
                stems.extend(std::mem::take(&mut inspection.started));
                let source = text.map_or(Source::Unread(file.origin), Source::Masked);
                bundle.add(file.path, inspection, source);
                continue;
            };
            if doubt.is_sure || inspection.is_generated {
                inspection.secrets.retain(goosy_secrets::is_known_by_form);
            }
            bundle.add_secrets(inspection.secrets);
            *bundle.passed_over.entry(doubt.group).or_default() += 1;
        }
        bundle.manifest.started = started::files(&stems, &bundle.manifest.files);
        for (group @ (path, reason), count) in &bundle.passed_over {
            *bundle.manifest.excluded.entry(*reason).or_default() += count;
            // Named so that a finding in there is not taken for fixed. An image has none.
            if *reason != Exclusion::Binary {
                bundle.manifest.skipped.push(SkippedFile {
                    searched: !selection.passed_over.contains_key(group),
                    ..SkippedFile::new(path.clone(), *reason, 0)
                });
            }
        }
        bundle.manifest.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        bundle.configuration = Configuration::of(config.clone(), &bundle.manifest);
        bundle.repo_config = config;
        Ok(bundle)
    }
}
