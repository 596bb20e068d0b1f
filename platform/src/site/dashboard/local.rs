//! The dashboard of an embedded platform, on a loopback socket that has no API.
//!
//! A browser gives a host's cookies to every port of it. So the pages are below a random path, to
//! which the cookie is confined: a program under development on another port never receives it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::{Extension, Router, middleware};
use goosy_protocol::{ApiError, DashboardLink, LinkRequest, Scope};
use tokio::net::TcpListener;
use url::Url;

use super::link;
use crate::accounts::tokens::{self, Family};
use crate::credential::random_hex;
use crate::error::Error;
use crate::platform::Platform;
use crate::site::{Shared, Site, page};
use crate::store::users;

/// Pages that are being served to this machine.
pub struct Dashboard {
    shared: Shared,
    family: Family,
    team_id: i64,
}

impl Platform {
    /// Serves the owner's dashboard on `port` of 127.0.0.1, or with 0 on a free one, until the
    /// platform stops.
    pub async fn dashboard(&self, port: u16, scopes: &[Scope]) -> Result<Dashboard, ApiError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(|why| {
            Error::invalid(format!(
                "cannot listen on port {port}: {why}; without --port, a free one is taken"
            ))
        })?;
        let address = listener.local_addr().map_err(Error::from)?;
        let url = Url::parse(&format!("http://{address}/{}", random_hex::<12>()));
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
