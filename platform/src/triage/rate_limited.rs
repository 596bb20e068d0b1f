//! Holds the rate of requests to a model across all the processes of a platform.

use std::time::Duration;

use axum::http::{Request, Response};
use goosy_triage::{Transport, Unanswered};

use crate::outbound::Http;
use crate::store::Store;
use crate::store::rate_limit::{self, Rate};

/// A turn that is further off was booked by a clock that has since been set back.
const MOST_TURNS: u32 = 1000;

pub(super) struct RateLimited {
    pub(super) http: Http,
    pub(crate) store: Store,
    pub(crate) interval: Duration,
}

impl Transport for RateLimited {
    async fn exchange(
        &self,
        request: Request<Vec<u8>>,
        time: Duration,
    ) -> Result<Response<Vec<u8>>, Unanswered> {
        let endpoint = request.uri().authority().map_or("", |it| it.as_str());
        let (subject, rate) = (format!("requests to {endpoint}"), Rate::each(self.interval));
        let patience = self.interval * MOST_TURNS + Duration::from_secs(60);
        // Without the store, the client still holds this process alone to the rate.
        match rate_limit::reserve(&self.store, &subject, rate, patience).await {
            Ok(wait) if wait <= patience => tokio::time::sleep(wait).await,
            Ok(_) => tracing::warn!("the clock has jumped; the model's rate is not shared"),
            Err(error) => tracing::warn!(%error, "could not share the model's rate"),
        }
        self.http.exchange(request, time).await
    }
}
