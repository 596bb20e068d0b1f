//! Pages for people, and the OAuth routes. An embedded platform has only the dashboard.
//!
//! Pages are rendered on the server, and work without scripts. A handler gets a form's fields only
//! from [`visitor::Posted`], which checks where the form came from.

mod dashboard;
#[cfg(feature = "server")]
mod device;
mod error;
#[cfg(feature = "server")]
mod oauth;
mod page;
#[cfg(feature = "server")]
mod peer;
#[cfg(feature = "server")]
mod served;
#[cfg(feature = "server")]
mod sign_in;
#[cfg(feature = "server")]
mod tokens;
mod visitor;

use std::sync::Arc;

use url::Url;

pub use self::dashboard::Dashboard;
use crate::store::Store;

/// How people reach the platform and sign in.
pub(crate) struct Site {
    /// Links are made from this, and never from a request's `Host`.
    pub(crate) public_url: Url,
    pub(crate) proxy_hops: usize,
    #[cfg(feature = "server")]
    pub(crate) provider: Option<crate::accounts::oidc::Provider>,
}

/// What this module's handlers share.
#[derive(Clone)]
struct Shared {
    site: Arc<Site>,
    store: Store,
}

impl Site {
    /// The public address, as a client is given it.
    fn base(&self) -> &str {
        self.public_url.as_str().trim_end_matches('/')
    }

    /// What comes before each link, where a proxy serves the platform below a path.
    fn prefix(&self) -> &str {
        self.public_url.path().trim_end_matches('/')
    }

    fn is_secure(&self) -> bool {
        self.public_url.scheme() == "https"
    }
}

const HOME: &str = "/projects";
