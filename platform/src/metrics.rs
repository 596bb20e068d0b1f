//! What a process counts for Prometheus. No label holds a name that a user chose.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    requests: Family<Labels<3>, Counter>,
    request_seconds: Family<Labels<1>, Histogram>,
    runs: Family<Labels<1>, Counter>,
    run_seconds: Histogram,
    pub(crate) takeovers: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 9))
            }),
            runs: Family::default(),
            run_seconds: Histogram::new(exponential_buckets(0.025, 3.0, 11)),
            takeovers: Counter::default(),
        }
    }

    /// `route` is a pattern of the router's, never the path that was asked for.
    pub(crate) fn answered(&self, method: &Method, route: &str, status: StatusCode, in_: Duration) {
        let method = match method.as_str() {
            usual @ ("GET" | "HEAD" | "POST" | "DELETE") => usual,
            _ => "other",
        };
        let route = ("route", route.to_owned());
        let status = ("status", status.as_str().to_owned());
        let labels = [("method", method.to_owned()), route.clone(), status];
        self.requests.get_or_create(&labels).inc();
        let seconds = self.request_seconds.get_or_create(&[route]);
        seconds.observe(in_.as_secs_f64());
    }

    pub(crate) fn ran(&self, end: &'static str, time: Duration) {
        self.runs.get_or_create(&[("end", end.to_owned())]).inc();
        self.run_seconds.observe(time.as_secs_f64());
    }

    /// The text of a scrape. The queue is the whole platform's, and left out if it cannot be read.
    #[cfg(feature = "server")]
    pub(crate) fn encode(&self, backlog: Option<Backlog>) -> String {
        use prometheus_client::metrics::gauge::ConstGauge;
        use prometheus_client::registry::Registry;

        let mut all = Registry::with_prefix("goosy");
        all.register("http_requests", "Requests answered", self.requests.clone());
        let (name, times) = ("http_request_duration_seconds", &self.request_seconds);
        all.register(name, "Time to answer a request", times.clone());
        all.register(
            "scan_runs",
            "Scans run here, by their end",
            self.runs.clone(),
        );
        let (name, times) = ("scan_run_duration_seconds", &self.run_seconds);
        all.register(name, "Time to run a scan", times.clone());
        let help = "Scans run here that had lost a process";
        all.register("scan_takeovers", help, self.takeovers.clone());
        let mut gauge = |name, help, value: i64| all.register(name, help, ConstGauge::new(value));
        gauge(
            "database_up",
            "Whether it answers",
            backlog.is_some().into(),
        );
        if let Some(backlog) = backlog {
            gauge("scans_queued", "Scans that wait", backlog.queued);
            gauge("scans_running", "Scans being run", backlog.running);
            let help = "Age of the oldest scan that waits";
            gauge("queue_wait_seconds", help, backlog.longest_wait);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        prometheus_client::encoding::text::encode(&mut text, &all).ok();
        text
    }
}

/// The scans that have not ended, of all teams.
#[cfg(feature = "server")]
#[derive(Default)]
pub(crate) struct Backlog {
    pub(crate) queued: i64,
    pub(crate) running: i64,
    /// In seconds.
    pub(crate) longest_wait: i64,
}
