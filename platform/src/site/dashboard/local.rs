//! The dashboard of an embedded platform, on a loopback socket that has no API.
//!
//! A browser gives a host's cookies to every port of it. So the pages are below a random path, to
//! which the cookie is confined: a program under development on another port never receives it.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Html;
use axum::{Extension, Router, middleware};
use goosy_protocol::{ApiError, DashboardLink, LinkRequest, Scope};
use tokio::net::TcpListener;
use url::Url;

use super::link;
use crate::accounts::tokens::{self, Family};
use crate::credential::random_hex;
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::site::{Shared, Site, page};
use crate::store::users;

const PATH_BYTES: usize = 12;

/// It has no link, not even to its styles, since one would give the random path away.
#[derive(Template)]
#[template(path = "dashboard/no_such_page.html")]
struct NoSuchPage;

/// Pages that are being served to this machine.
pub struct Dashboard {
    shared: Shared,
    family: Family,
    team_id: i64,
}

impl Platform {
    /// Serves the owner's dashboard on `port` of 127.0.0.1 until the platform stops. With 0 it is at
    /// its last address, or on a free port where that one is taken.
    pub async fn dashboard(&self, port: u16, scopes: &[Scope]) -> Result<Dashboard, ApiError> {
        let (listener, path) = listen(port, &self.app.store.dir.dashboard_address()).await?;
        let address = listener.local_addr().map_err(Error::from)?;
        let url = Url::parse(&format!("http://{address}/{path}"));
        let site = Site {
            public_url: url.map_err(|why| Error::internal(why.to_string()))?,
            proxy_hops: 0,
            #[cfg(feature = "server")]
            provider: None,
        };
        let shared = Shared {
            site: Arc::new(site),
            store: self.app.store.clone(),
        };
        let finish = middleware::map_response_with_state(shared.clone(), page::finish);
        let router = Router::new()
            .nest(shared.site.prefix(), super::pages().route_layer(finish))
            .fallback(async || (StatusCode::NOT_FOUND, Html(NoSuchPage.to_string())))
            .layer(Extension(self.app.clone()))
            .with_state(shared.clone());
        let owner = users::local(&shared.store).await?;
        let stopping = self.app.stopping.clone().cancelled_owned();
        let server = axum::serve(listener, router).with_graceful_shutdown(stopping);
        tokio::spawn(server.into_future());
        Ok(Dashboard {
            family: Family::new(owner.id, "dashboard", scopes),
            team_id: owner.team_id,
            shared,
        })
    }
}

/// A socket, and the path of the pages on it. `file` keeps both, so that bookmarks go on working.
async fn listen(asked: u16, file: &Path) -> Result<(TcpListener, String)> {
    let bind = async |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let kept = std::fs::read_to_string(file).unwrap_or_default();
    let last = kept.trim().split_once('/').and_then(|(port, path)| {
        let is_whole =
            path.len() == 2 * PATH_BYTES && path.bytes().all(|it| it.is_ascii_hexdigit());
        Some((port.parse::<u16>().ok()?, path)).filter(|_| is_whole)
    });
    let last = last.filter(|(port, _)| [0, *port].contains(&asked));
    if let Some((port, path)) = last
        && let Ok(listener) = bind(port).await
    {
        return Ok((listener, path.to_owned()));
    }
    let listener = bind(asked).await.map_err(|why| {
        Error::invalid(format!(
            "cannot listen on port {asked}: {why}; without --port, a free one is taken"
        ))
    })?;
    // Whatever has the last port may have been sent the last path, which is then not used here.
    let path = random_hex::<PATH_BYTES>();
    if last.is_none()
        && let Err(error) =
            std::fs::write(file, format!("{}/{path}\n", listener.local_addr()?.port()))
    {
        tracing::warn!(%error, "the dashboard will have another address next time");
    }
    Ok((listener, path))
}

impl Dashboard {
    /// A link that lets one browser in, once.
    pub async fn link(&self, request: &LinkRequest) -> Result<DashboardLink, ApiError> {
        let Shared { site, store } = &self.shared;
        Ok(link::issue(site, store, &self.family, self.team_id, request).await?)
    }

    /// Ends its links, and the stays of the browsers that they let in.
    pub async fn close(&self) {
        let revoked = tokens::revoke(&self.shared.store.db, &self.family.id, None);
        if let Err(error) = revoked.await {
            tracing::warn!(%error, "could not end the dashboard's links");
        }
    }
}
