//! Sends requests to a router or to a server.

use axum::Router;
use axum::http::{HeaderMap, Request};
use goosy_protocol::{
    ApiError, ErrorCode, ErrorEnvelope, Finding, FindingId, FindingsPage, Plan, Scan,
};
use serde::de::DeserializeOwned;
use tower::ServiceExt as _;

use super::Project;

const BOUNDARY: &str = "a-boundary-that-no-part-holds";

#[derive(Clone)]
pub(crate) struct Client {
    route: Route,
    headers: HeaderMap,
}

#[derive(Clone)]
enum Route {
    InProcess(Router),
    Http(reqwest::Client, String),
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Client {
    pub(crate) fn in_process(router: Router) -> Self {
        Self {
            route: Route::InProcess(router),
            headers: HeaderMap::new(),
        }
    }

    pub(crate) fn http(base: &str) -> Self {
        install_tls();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let http = http.redirect(reqwest::redirect::Policy::none());
        Self {
            route: Route::Http(http.build().unwrap(), base.to_owned()),
            headers: HeaderMap::new(),
        }
    }

    pub(crate) fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name, value.parse().unwrap());
        client
    }

    pub(crate) fn with_token(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub(crate) async fn send(&self, method: &str, path: &str, body: Vec<u8>) -> Reply {
        let (status, headers, bytes) = match &self.route {
            Route::InProcess(router) => {
                let request = Request::builder().method(method).uri(path);
                let mut request = request.body(axum::body::Body::from(body)).unwrap();
                *request.headers_mut() = self.headers.clone();
                let (parts, body) = router.clone().oneshot(request).await.unwrap().into_parts();
                let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
                (parts.status, parts.headers, bytes)
            }
            Route::Http(http, base) => {
                let request = http.request(method.parse().unwrap(), format!("{base}{path}"));
                let request = request.headers(self.headers.clone()).body(body);
                let response = request.send().await.unwrap();
                let (status, headers) = (response.status(), response.headers().clone());
                (status, headers, response.bytes().await.unwrap())
            }
        };
        Reply {
            status: status.as_u16(),
            headers,
            text: String::from_utf8(bytes.to_vec()).unwrap(),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, Vec::new()).await
    }

    pub(crate) async fn post(&self, path: &str) -> Reply {
        self.send("POST", path, Vec::new()).await
    }

    pub(crate) async fn set_status(&self, id: &FindingId, status: &str, reason: &str) -> Reply {
        let body = serde_json::json!({ "status": status, "reason": reason }).to_string();
        self.send(
            "POST",
            &format!("/api/v1/findings/{id}/status"),
            body.into(),
        )
        .await
    }

    pub(crate) async fn delete_project(&self, name: &str) -> Reply {
        let query = serde_html_form::to_string([("name", name)]).unwrap();
        self.send("DELETE", &format!("/api/v1/projects?{query}"), Vec::new())
            .await
    }

    pub(crate) async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let body = serde_html_form::to_string(fields).unwrap();
        let client = self.with("content-type", "application/x-www-form-urlencoded");
        client.send("POST", path, body.into()).await
    }

    pub(crate) async fn multipart(&self, query: &str, parts: &[(&str, &[u8])]) -> Reply {
        let mut body = Vec::new();
        for (name, data) in parts {
            let head = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name={name:?}");
            body.extend([head.as_bytes(), b"\r\n\r\n", data, b"\r\n"].concat());
        }
        body.extend(format!("--{BOUNDARY}--\r\n").bytes());
        let client = self.with(
            "content-type",
            &format!("multipart/form-data; boundary={BOUNDARY}"),
        );
        client
            .send("POST", &format!("/api/v1/scans/local{query}"), body)
            .await
    }

    pub(crate) async fn plan(&self, project: &Project) -> Vec<String> {
        let reply = self
            .send("POST", "/api/v1/scans/plan", project.manifest_json())
            .await;
        reply.json::<Plan>().needed
    }

    /// Uploads what the plan asks for.
    pub(crate) async fn upload(&self, project: &Project) -> Reply {
        let bundle = project.bundle(&self.plan(project).await);
        let parts = [
            ("manifest", &*project.manifest_json()),
            ("bundle", &*bundle),
        ];
        self.multipart(&format!("?mode={}", project.mode), &parts)
            .await
    }

    pub(crate) async fn start(&self, project: &Project) -> Scan {
        let reply = self.upload(project).await;
        assert_eq!(reply.status, 202, "{reply:?}");
        reply.json()
    }

    pub(crate) async fn status(&self, scan: &Scan, wait: u32) -> Scan {
        let path = format!("/api/v1/scans/{}?wait={wait}", scan.scan_id);
        self.get(&path).await.json()
    }

    pub(crate) async fn scan(&self, project: &Project) -> Scan {
        self.status(&self.start(project).await, 50).await
    }

    pub(crate) async fn page(&self, scan: &Scan, query: &str) -> Reply {
        self.get(&format!("/api/v1/scans/{}/findings?{query}", scan.scan_id))
            .await
    }

    pub(crate) async fn findings(&self, scan: &Scan) -> Vec<Finding> {
        self.page(scan, "").await.json::<FindingsPage>().findings
    }
}

impl Reply {
    #[track_caller]
    pub(crate) fn json<T: DeserializeOwned>(&self) -> T {
        assert!(self.status < 300, "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    /// Checks that this is the failure given, in the envelope.
    #[track_caller]
    pub(crate) fn fails(&self, status: u16, code: ErrorCode) -> ApiError {
        assert_eq!(self.status, status, "{self:?}");
        assert_eq!(self.header("content-type"), "application/json");
        let ErrorEnvelope { error } = serde_json::from_str(&self.text).unwrap();
        assert_eq!(error.code, code, "{self:?}");
        error
    }

    /// What follows `marker` in a page, up to the end of that attribute or text.
    pub(crate) fn after(&self, marker: &str) -> Option<&str> {
        self.text.split_once(marker)?.1.split(['"', '<']).next()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}

pub(super) fn install_tls() {
    #[expect(deprecated, reason = "it is the provider that the platform uses")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().ok();
}
