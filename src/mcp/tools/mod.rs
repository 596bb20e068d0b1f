//! The tools. Each is one file, and one line of [`TOOLS`].

mod check_dependencies;
mod check_package;
mod draft_disclosure;
mod estimate_cost;
mod explain_advisory;
mod explain_finding;
mod generate_fix;
mod get_finding;
mod list_findings;
mod list_routes;
mod list_rules;
mod scan_code;
mod scan_local;
mod scan_status;
mod triage_finding;
mod update_finding;
mod verify_finding;

use futures_util::future::BoxFuture;
use goosy_protocol::{ApiError, Scope};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::arguments;
use super::call::Call;
use crate::shape::Reply;

const TOOLS: &[Entry] = &[
    Entry::of::<scan_local::ScanLocal>(),
    Entry::of::<scan_status::ScanStatus>(),
    Entry::of::<list_findings::ListFindings>(),
    Entry::of::<get_finding::GetFinding>(),
    Entry::of::<generate_fix::GenerateFix>(),
    Entry::of::<explain_finding::ExplainFinding>(),
    Entry::of::<scan_code::ScanCode>(),
    Entry::of::<list_routes::ListRoutes>(),
    Entry::of::<check_dependencies::CheckDependencies>(),
    Entry::of::<check_package::CheckPackage>(),
    Entry::of::<explain_advisory::ExplainAdvisory>(),
    Entry::of::<triage_finding::TriageFinding>(),
    Entry::of::<estimate_cost::EstimateCost>(),
    Entry::of::<draft_disclosure::DraftDisclosure>(),
    Entry::of::<list_rules::ListRules>(),
    Entry::of::<update_finding::UpdateFinding>(),
    Entry::of::<verify_finding::VerifyFinding>(),
];

/// A tool, as the struct of its arguments. The fields' comments are what the agent reads.
trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const TITLE: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect = Effect::None;
    /// True for a tool that may ask the OSV API or a model.
    const OPEN_WORLD: bool = false;
    const USES_WORKSPACE: bool;
    /// The tool exists only where a flag of `serve` grants this.
    const NEEDS: Option<Scope> = None;

    fn call(self, call: Call) -> impl Future<Output = Result<Reply, ApiError>> + Send;
}

/// What a call does besides answering, by which a host decides whether to ask its user. None writes
/// to the workspace, and a stored scan is only the answer to later calls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    /// It costs money if it is given a `model`, and there is one to ask.
    MaySpend,
    /// It is there to spend, or to run a script.
    Acts,
    /// It can take a finding out of every gate.
    Dismisses,
}

/// What the user has allowed.
pub(crate) struct Offer {
    pub(crate) granted: Vec<Scope>,
    pub(crate) can_spend: bool,
}

pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) uses_workspace: bool,
    needs: Option<Scope>,
    effect: Effect,
    open_world: bool,
    pub(super) call: fn(JsonObject, Call) -> BoxFuture<'static, Result<Reply, ApiError>>,
    definition: fn() -> rmcp::model::Tool,
}

impl Entry {
    const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            uses_workspace: T::USES_WORKSPACE,
            needs: T::NEEDS,
            effect: T::EFFECT,
            open_world: T::OPEN_WORLD,
            call: |json, call| Box::pin(async { arguments::parse::<T>(json)?.call(call).await }),
            definition: || {
                rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, arguments::schema::<T>())
                    .with_title(T::TITLE)
            },
        }
    }

    /// Whether a call with these arguments asks a model.
    pub(super) fn spends(&self, arguments: &JsonObject) -> bool {
        let model = arguments.get("model");
        self.effect != Effect::None && model.is_some_and(|it| !arguments::is_left_out(it))
    }

    fn annotations(&self, can_spend: bool) -> ToolAnnotations {
        let read_only = match self.effect {
            Effect::None => true,
            Effect::MaySpend => !can_spend,
            Effect::Acts | Effect::Dismisses => false,
        };
        ToolAnnotations::new()
            .read_only(read_only)
            .destructive(self.effect == Effect::Dismisses)
            .open_world(self.open_world)
    }
}

pub(crate) fn definitions(offer: &Offer) -> Vec<rmcp::model::Tool> {
    let define =
        |tool: &Entry| (tool.definition)().with_annotations(tool.annotations(offer.can_spend));
    offered(&offer.granted).map(define).collect()
}

pub(super) fn named(name: &str, granted: &[Scope]) -> Option<&'static Entry> {
    offered(granted).find(|tool| tool.name == name)
}

fn offered(granted: &[Scope]) -> impl Iterator<Item = &'static Entry> {
    let is_offered = |tool: &&Entry| tool.needs.is_none_or(|scope| granted.contains(&scope));
    TOOLS.iter().filter(is_offered)
}
