//! The ways into a program, and what guards each.

use serde::{Deserialize, Serialize};

use crate::{Gap, RelPath, ScanId};

/// Which routes of a scan to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct RoutesQuery {
    /// The handler's file, or a folder around it.
    pub path: Option<RelPath>,
    pub authentication: Option<Authentication>,
    /// How many matching routes to pass over.
    pub offset: Option<u32>,
    /// 100 by default, 1,000 at most.
    pub limit: Option<u32>,
}

/// Routes by their handlers' paths and lines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RoutesPage {
    pub scan_id: ScanId,
    pub routes: Vec<Route>,
    /// How many match the query, on all pages.
    pub total: u32,
    /// Null on the last page.
    pub next_offset: Option<u32>,
    /// The code of the whole workspace that was not analysed. Routes and checks may be missing.
    pub gaps: Vec<Gap>,
}

/// One way into the program.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Route {
    pub kind: RouteKind,
    /// In capitals. Empty where it takes any, or is not HTTP.
    pub methods: Vec<String>,
    /// The whole path with its prefixes, in the framework's spelling, or the name of a tool, an
    /// action or a procedure. Empty where the code does not show it.
    pub route: String,
    /// Where the handler is.
    pub path: RelPath,
    pub line: u32,
    pub symbol: String,
    pub authentication: Authentication,
    /// Those that run before the handler or in it.
    pub checks: Vec<RouteCheck>,
    /// The kinds of sink that the request's data reaches, such as `sql` and `command`.
    pub reaches: Vec<String>,
    /// What runs before the handler and could not be read, such as a library's middleware.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// Whether the repository's models or a `goosy:ignore` comment say that it is meant to be open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declared_public: bool,
}

/// A test that stops a request which fails it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RouteCheck {
    pub kind: CheckKind,
    pub path: RelPath,
    pub line: u32,
    /// The start of its code.
    pub code: String,
}

named_enum! {
    /// How a route is called.
    RouteKind {
        Http = "http",
        Graphql = "graphql",
        Rpc = "rpc",
        /// A server action.
        Action = "action",
        /// An agent's tool.
        Tool = "tool",
        Message = "message",
    }
}

named_enum! {
    /// Whether a caller must prove who they are.
    Authentication {
        Required = "required",
        None = "none",
        /// Something that could not be read may ask it, or it depends on the request.
        Unknown = "unknown",
    }
}

named_enum! {
    /// What a check asks.
    CheckKind {
        /// That the caller is signed in.
        Authentication = "authentication",
        /// That they have some right.
        Role = "role",
        /// That the record is theirs, or shared with them.
        Ownership = "ownership",
        /// That the request is signed with a shared secret.
        Signature = "signature",
    }
}

impl Route {
    /// Its methods and path, or its handler's name where it has no path.
    pub fn title(&self) -> String {
        match (self.route.as_str(), self.methods.is_empty()) {
            ("", _) if self.symbol.is_empty() => self.path.to_string(),
            ("", _) => self.symbol.clone(),
            (route, true) => route.to_owned(),
            (route, false) => format!("{} {route}", self.methods.join("|")),
        }
    }

    /// Its methods, or else how it is called.
    pub fn called_by(&self) -> String {
        match (self.kind, self.methods.is_empty()) {
            (RouteKind::Http, true) => "ANY".to_owned(),
            (kind, true) => kind.to_string(),
            (_, false) => self.methods.join("|"),
        }
    }

    pub fn has(&self, kind: CheckKind) -> bool {
        self.checks.iter().any(|it| it.kind == kind)
    }
}
