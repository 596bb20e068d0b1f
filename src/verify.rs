//! The course of a verification, shared by the command line and the MCP server. The platform runs
//! the script; this holds it to the scope policy, and sends the files that the platform lacks.

use std::collections::{BTreeMap, HashMap, HashSet};

use goosy_protocol::{
    ApiError, ErrorCode, FindingId, MAX_POC_BYTES, Target, Verified, VerifyOrder, VerifyRequest,
};

use crate::api::ScanSelector;
use crate::bundle::{Bundle, Workspace};
use crate::scan::{self, Phase, Scanner, Subject};
use crate::scope;

pub(crate) async fn run(
    scanner: &Scanner<'_>,
    workspace: Workspace,
    id: &FindingId,
    within: &ScanSelector,
    mut order: VerifyOrder,
) -> Result<Verified, ApiError> {
    let api = scanner.api;
    scope::check_verification(scanner.settings, workspace.root())?;
    if let Some(bytes) = order
        .poc
        .as_ref()
        .map(String::len)
        .filter(|it| *it > MAX_POC_BYTES)
    {
        let message = format!("The script has {bytes} bytes, and the limit is {MAX_POC_BYTES}.");
        return Err(ApiError::new(ErrorCode::TooLarge, message));
    }
    let detail = api.finding(id, within).await?;
    let mask = |poc: String| {
        goosy_secrets::redact(&detail.finding.path, &poc)
            .text
            .into_owned()
    };
    order.poc = order.poc.map(mask);
    let mut request = VerifyRequest::default();
    if order.run_poc {
        let subject = Subject::Files {
            workspace,
            target: Target::Workspace,
            kinds: scan::DEFAULT_KINDS.to_vec(),
            repo_config: true,
            against: None,
            history: false,
            imports: Vec::new(),
        };
        let bundle = scanner.collect(subject).await?;
        request.files.clone_from(&bundle.manifest().files);
        let needed = api.plan_verification(&request).await?.needed;
        request.texts = scan::blocking(move || texts(&bundle, needed)).await?;
    }
    request.order = order;
    scanner.phase.send_replace(Phase::Verifying);
    api.verify(id, &ScanSelector::scan(detail.scan_id), &request)
        .await
}

/// The masked texts that have the `needed` hashes.
fn texts(bundle: &Bundle, needed: Vec<String>) -> BTreeMap<String, String> {
    let mut needed: HashSet<_> = needed.into_iter().collect();
    let files = bundle.manifest().files.iter();
    let wanted = files.filter_map(|file| Some((&file.path, needed.take(&file.blake3)?)));
    let hashes: HashMap<_, _> = wanted.collect();
    let texts = bundle.masked_texts(|path| hashes.contains_key(path));
    texts
        .map(|(path, text)| (hashes[path].clone(), text.into_owned()))
        .collect()
}
