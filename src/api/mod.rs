//! The platform's API, one method to a route. The same requests go to a server or stay in-process.

mod upload;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use goosy_protocol::{
    AdvisoryAnswer, ApiError, DashboardLink, ErrorCode, Estimate, Explanation, FindingDetail,
    FindingId, FindingsPage, FindingsQuery, Fix, FixRequest, LinkRequest, Manifest, Mode,
    ModelChoice, ModelList, PackageAnswer, PackageQuery, Plan, Project, Projects, RoutesPage,
    RoutesQuery, Rule, SaveRequest, SavedDecisions, Scan, ScanId, StatusRequest, StatusUpdate,
    TriageRequest, TriageRun, Verified, VerifyRequest, WhoAmI,
};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Builder;
use http::{Method, Request, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Body;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::upload::Upload;
use crate::auth::{Session, WithoutLogin};
use crate::bundle::Bundle;
use crate::config;
#[cfg(feature = "embedded")]
use crate::embedded::Embedded;
use crate::settings::{Settings, Timeouts};
use crate::transport::client::Prepare;
use crate::transport::{decode, unsendable};

/// A connection to the platform. Making one contacts nothing and starts nothing.
pub(crate) enum Api {
    #[cfg(feature = "embedded")]
    Embedded(Box<Embedded>),
    Remote(Arc<Session>),
}

/// Where to look for a finding: in one scan, else in the caller's latest that has it.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct ScanSelector {
    pub(crate) scan_id: Option<ScanId>,
    pub(crate) project: Option<String>,
    pub(crate) checkout: Option<String>,
}

impl ScanSelector {
    pub(crate) fn scan(scan_id: ScanId) -> Self {
        Self {
            scan_id: Some(scan_id),
            ..Self::default()
        }
    }
}

impl Api {
    /// The platform that `GOOSY_API_BASE` or a login names, else the embedded one.
    pub(crate) fn new(settings: &Settings, without_login: WithoutLogin) -> Result<Self, ApiError> {
        if let Some(base) = config::api_base(settings)? {
            return Ok(Self::Remote(Session::new(settings, base, without_login)?));
        }
        if settings.token.is_some() {
            return Err(ApiError::new(
                ErrorCode::InvalidArgument,
                "GOOSY_TOKEN is set, but no platform is named. Set GOOSY_API_BASE to the platform \
                 that issued the token, or unset GOOSY_TOKEN.",
            ));
        }
        #[cfg(feature = "embedded")]
        return Ok(Self::Embedded(Embedded::new(settings).into()));
        #[cfg(not(feature = "embedded"))]
        Err(ApiError::new(
            ErrorCode::InvalidArgument,
            "This build has no embedded platform. Set GOOSY_API_BASE, or run \
             `goosy-mcp login --api-base URL`.",
        ))
    }

    /// Starts the embedded platform, or makes sure that there is a token to send.
    pub(crate) async fn ready(&self) -> Result<(), ApiError> {
        match self {
            #[cfg(feature = "embedded")]
            Self::Embedded(embedded) => embedded.start().await,
            Self::Remote(session) => session.token().await.map(drop),
        }
    }

    /// The session with a served platform; the embedded one has none.
    pub(crate) fn session(&self) -> Option<&Session> {
        match self {
            #[cfg(feature = "embedded")]
            Self::Embedded(_) => None,
            Self::Remote(session) => Some(session),
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            #[cfg(feature = "embedded")]
            Self::Embedded(embedded) => embedded.shutdown().await,
            Self::Remote(session) => session.settle().await,
        }
    }

    pub(crate) async fn plan(&self, manifest: &Manifest, mode: Mode) -> Result<Plan, ApiError> {
        let planned = self
            .post(&format!("/scans/plan?mode={mode}"), manifest)
            .await;
        planned.map_err(|error| upload::with_sizes(error, manifest.files.iter()))
    }

    /// Uploads what `plan` asks for. However often that is retried, it makes one scan.
    pub(crate) async fn submit(
        &self,
        bundle: &Arc<Bundle>,
        plan: Plan,
        mode: Mode,
    ) -> Result<Scan, ApiError> {
        let upload = Upload::new(bundle.clone(), plan)?;
        let route = format!("/scans/local?mode={mode}");
        let request = || upload.request(head(Method::POST, &route));
        let accepted = self.send(self.timeouts().upload, request).await;
        accepted.map_err(|error| upload.explain(error))
    }

    /// The scan, as soon as it has ended or else after `wait_seconds`.
    pub(crate) async fn scan(&self, id: &ScanId, wait_seconds: u64) -> Result<Scan, ApiError> {
        let route = format!("/scans/{}?wait={wait_seconds}", segment(id.as_str())?);
        let timeout = self.timeouts().request + Duration::from_secs(wait_seconds);
        self.send(timeout, || head(Method::GET, &route).body(Body::default()))
            .await
    }

    pub(crate) async fn cancel(&self, id: &ScanId) -> Result<Scan, ApiError> {
        let route = format!("/scans/{}/cancel", segment(id.as_str())?);
        self.ask(Method::POST, &route, ()).await
    }

    pub(crate) async fn dashboard_link(&self, to: &LinkRequest) -> Result<DashboardLink, ApiError> {
        self.ask(Method::POST, "/dashboard/link", to).await
    }

    pub(crate) async fn latest(&self, within: &ScanSelector) -> Result<Scan, ApiError> {
        self.ask(Method::GET, "/scans/latest", within).await
    }

    pub(crate) async fn findings(
        &self,
        id: &ScanId,
        query: &FindingsQuery,
    ) -> Result<FindingsPage, ApiError> {
        let route = format!("/scans/{}/findings", segment(id.as_str())?);
        self.ask(Method::GET, &route, query).await
    }

    pub(crate) async fn routes(
        &self,
        id: &ScanId,
        query: &RoutesQuery,
    ) -> Result<RoutesPage, ApiError> {
        let route = format!("/scans/{}/routes", segment(id.as_str())?);
        self.ask(Method::GET, &route, query).await
    }

    pub(crate) async fn finding(
        &self,
        id: &FindingId,
        within: &ScanSelector,
    ) -> Result<FindingDetail, ApiError> {
        let route = format!("/findings/{}", segment(id.as_str())?);
        self.ask(Method::GET, &route, within).await
    }

    pub(crate) async fn explain(
        &self,
        id: &FindingId,
        within: &ScanSelector,
        choice: &ModelChoice,
    ) -> Result<Explanation, ApiError> {
        let route = format!("/findings/{}/explain", segment(id.as_str())?);
        self.post(&with_query(&with_query(&route, within)?, choice)?, &())
            .await
    }

    pub(crate) async fn fix(
        &self,
        id: &FindingId,
        within: &ScanSelector,
        choice: &ModelChoice,
        request: &FixRequest,
    ) -> Result<Fix, ApiError> {
        let route = format!("/findings/{}/patch", segment(id.as_str())?);
        self.post(&with_query(&with_query(&route, within)?, choice)?, request)
            .await
    }

    pub(crate) async fn update_status(
        &self,
        id: &FindingId,
        within: &ScanSelector,
        request: &StatusRequest,
    ) -> Result<StatusUpdate, ApiError> {
        let route = format!("/findings/{}/status", segment(id.as_str())?);
        self.post(&with_query(&route, within)?, request).await
    }

    pub(crate) async fn decisions_to_save(
        &self,
        id: &ScanId,
        request: &SaveRequest,
    ) -> Result<SavedDecisions, ApiError> {
        let route = format!("/scans/{}/decisions", segment(id.as_str())?);
        self.post(&route, request).await
    }

    pub(crate) async fn plan_verification(
        &self,
        request: &VerifyRequest,
    ) -> Result<Plan, ApiError> {
        self.post("/verify/plan", request).await
    }

    pub(crate) async fn verify(
        &self,
        id: &FindingId,
        within: &ScanSelector,
        request: &VerifyRequest,
    ) -> Result<Verified, ApiError> {
        let route = format!("/findings/{}/verify", segment(id.as_str())?);
        self.post(&with_query(&route, within)?, request).await
    }

    pub(crate) async fn advisory(
        &self,
        id: &str,
        choice: &ModelChoice,
    ) -> Result<AdvisoryAnswer, ApiError> {
        let route = format!("/advisories/{}", segment(id.trim())?);
        match choice.model {
            Some(_) => {
                self.post(&with_query(&format!("{route}/explain"), choice)?, &())
                    .await
            }
            None => self.ask(Method::GET, &route, ()).await,
        }
    }

    pub(crate) async fn package(&self, query: &PackageQuery) -> Result<PackageAnswer, ApiError> {
        self.ask(Method::GET, "/packages", query).await
    }

    pub(crate) async fn models(&self) -> Result<ModelList, ApiError> {
        self.ask(Method::GET, "/models", ()).await
    }

    pub(crate) async fn estimate(&self, request: &TriageRequest) -> Result<Estimate, ApiError> {
        self.post("/triage/estimate", request).await
    }

    /// Starts or joins a triage, and gives it as soon as it has finished or after `wait_seconds`.
    pub(crate) async fn triage(
        &self,
        request: &TriageRequest,
        wait_seconds: u64,
    ) -> Result<TriageRun, ApiError> {
        self.post(&format!("/triage?wait={wait_seconds}"), request)
            .await
    }

    pub(crate) async fn rules(&self) -> Result<Vec<Rule>, ApiError> {
        #[derive(Deserialize)]
        struct Rules {
            rules: Vec<Rule>,
        }
        let Rules { rules } = self.ask(Method::GET, "/rules", ()).await?;
        Ok(rules)
    }

    pub(crate) async fn projects(&self) -> Result<Projects, ApiError> {
        self.ask(Method::GET, "/projects", ()).await
    }

    pub(crate) async fn delete_project(&self, name: &str) -> Result<Project, ApiError> {
        let route = with_query("/projects", [("name", name)])?;
        let request = || head(Method::DELETE, &route).body(Body::default());
        self.send(self.timeouts().upload, request).await
    }

    pub(crate) async fn whoami(&self) -> Result<WhoAmI, ApiError> {
        self.ask(Method::GET, "/whoami", ()).await
    }

    fn timeouts(&self) -> Timeouts {
        let served = self.session().map(|session| session.http.timeouts);
        served.unwrap_or_default()
    }

    /// A request with a query and no body.
    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        query: impl Serialize,
    ) -> Result<T, ApiError> {
        let route = with_query(route, query)?;
        let request = || head(method.clone(), &route).body(Body::default());
        self.send(self.timeouts().request, request).await
    }

    /// A request with a JSON body, which may be large or slow to answer.
    async fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
    ) -> Result<T, ApiError> {
        let json = Bytes::from(serde_json::to_vec(body).map_err(unsendable)?);
        let request = || {
            let head = head(Method::POST, route).header(CONTENT_TYPE, "application/json");
            head.body(json.clone().into())
        };
        self.send(self.timeouts().upload, request).await
    }

    /// `request` is called again for each attempt.
    async fn send<T: DeserializeOwned>(
        &self,
        timeout: Duration,
        request: impl Fn() -> http::Result<Request<Body>> + Sync,
    ) -> Result<T, ApiError> {
        decode(
            &self
                .exchange(timeout, &|| request().map_err(unsendable))
                .await?,
        )
    }

    async fn exchange(
        &self,
        timeout: Duration,
        request: Prepare<'_>,
    ) -> Result<Response<Bytes>, ApiError> {
        match self {
            #[cfg(feature = "embedded")]
            Self::Embedded(embedded) => tokio::time::timeout(timeout, embedded.send(request()?))
                .await
                .map_err(|_| {
                    crate::transport::failure::timed_out("The embedded platform", timeout)
                })?,
            Self::Remote(session) => session.send(timeout, request).await,
        }
    }
}

fn with_query(route: &str, query: impl Serialize) -> Result<String, ApiError> {
    let query = serde_urlencoded::to_string(query).map_err(unsendable)?;
    let mark = match route.contains('?') {
        _ if query.is_empty() => "",
        true => "&",
        false => "?",
    };
    Ok(format!("{route}{mark}{query}"))
}

fn head(method: Method, route: &str) -> Builder {
    let head = Request::builder()
        .method(method)
        .uri(format!("/api/v1{route}"));
    head.header(ACCEPT, "application/json")
}

/// An id as one segment of a path, so that it can name no other route.
fn segment(id: &str) -> Result<String, ApiError> {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    if matches!(id, "" | "." | ".." | "latest") || id.len() > 200 {
        let message = format!("{id:?} is not an id. Copy one from a scan's result.");
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    Ok(utf8_percent_encode(id, RESERVED).to_string())
}
