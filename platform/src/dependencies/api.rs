//! The OSV API, behind each team's cache.
//!
//! A batch query gives only ids, with when each was modified. A record is kept under both, and so
//! is fetched again only when it has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, Response, StatusCode};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use goosy_advisories::{Record, Release, tells_of_malware};
use goosy_protocol::{ErrorCode, counted};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{REMEDY, Verdicts};
use crate::error::{Error, Result};
use crate::outbound::Http;
use crate::store::osv::Cache;
use crate::store::{Store, now};

const BATCH: usize = 1000;
const PARALLEL: usize = 16;
/// Seconds for which an answer is used without asking again.
const FRESH: i64 = 6 * 3600;
/// Seconds for which an answer may stand in for one that cannot be had.
const KEPT: i64 = 7 * 24 * 3600;
/// OSV allows itself 35 s for a batch.
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(40);
const PATIENCE: Duration = Duration::from_secs(80);
/// After a failure that took longer than this, scans do not ask for [`REST`] seconds.
const SLOW: Duration = Duration::from_secs(2);
const REST: i64 = 120;

pub(crate) struct Api<'a> {
    http: &'a Http,
    base: &'a str,
    cache: Cache<'a>,
    failure: Option<String>,
    /// When the oldest answer that could not be renewed was given.
    stale_since: Option<i64>,
}

/// A record's id, and its time of change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Stub {
    id: String,
    #[serde(default)]
    modified: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    vulns: Vec<Stub>,
    next_page_token: String,
}

impl<'a> Api<'a> {
    pub(crate) fn new(http: &'a Http, url: &'a str, store: &'a Store, team_id: i64) -> Self {
        let base = url.trim_end_matches('/').trim_end_matches("/v1");
        Self {
            http,
            base,
            cache: Cache::new(store, team_id, base, KEPT),
            failure: None,
            stale_since: None,
        }
    }

    pub(super) async fn affecting(&mut self, releases: &[&Release]) -> Result<Verdicts> {
        let keys = Vec::from_iter(releases.iter().map(|release| query_key(release)));
        let mut answers = self.cache.load::<Vec<Stub>>(&keys).await?;
        let mut records = HashMap::new();
        self.load_records(&answers, &mut records).await?;
        let is_due = |(_, key): &(&&Release, &String)| {
            answers.get(*key).is_none_or(|(at, stubs)| {
                now() - at > FRESH || !stubs.iter().all(|stub| records.contains_key(&stub.key()))
            })
        };
        let due = releases.iter().zip(&keys).filter(is_due);
        let due = Vec::from_iter(due.map(|(release, _)| *release));
        if !due.is_empty() {
            self.failure = self.renew_in_time(&due).await?;
            answers = self.cache.load(&keys).await?;
            self.load_records(&answers, &mut records).await?;
        }
        let mut verdicts = Verdicts::new();
        for (release, key) in releases.iter().zip(&keys) {
            let Some((at, stubs)) = answers.get(key) else {
                continue;
            };
            if let Some(records) = stubs
                .iter()
                .map(|stub| records.get(&stub.key()).cloned())
                .collect()
            {
                verdicts.insert((*release).clone(), records);
                if now() - at > FRESH && self.failure.is_some() {
                    self.stale_since = Some(self.stale_since.map_or(*at, |since| since.min(*at)));
                }
            }
        }
        Ok(verdicts)
    }

    /// The records with these ids. For one that it lacks, OSV names those that have it as an alias.
    pub(super) async fn called(&self, ids: &[String]) -> Result<Vec<Record>> {
        #[derive(Deserialize)]
        struct Refusal {
            message: String,
        }
        let one = async |id: &String| {
            let answer = self.get(id).await?;
            if answer.status() != StatusCode::NOT_FOUND {
                return Ok(vec![self.read_record(&answer)?]);
            }
            // A proxy's own 404 has no such body, and does not mean that the id is unknown.
            let Refusal { message } =
                serde_json::from_slice(answer.body()).map_err(|_| self.refused(&answer))?;
            let aliases = message.split_once("aliases were:").unwrap_or_default().1;
            let aliases = aliases.split_whitespace().take(PARALLEL);
            futures_util::future::try_join_all(aliases.map(|id| self.record(id))).await
        };
        Ok(futures_util::future::try_join_all(ids.iter().map(one))
            .await?
            .concat())
    }

    pub(super) fn name(&self) -> String {
        let url = url::Url::parse(self.base).ok();
        format!(
            "the OSV API at {}",
            url.as_ref()
                .and_then(url::Url::host_str)
                .unwrap_or_default()
        )
    }

    pub(super) fn excuse(&self) -> String {
        format!(
            "{}; {REMEDY}",
            self.failure
                .as_deref()
                .unwrap_or("the OSV API gave no answer")
        )
    }

    pub(super) fn warning(&self) -> Option<String> {
        let age = counted(((now() - self.stale_since?) / 3600) as usize, "hour");
        let why = self.failure.as_ref()?;
        Some(format!(
            "dependencies were checked against answers up to {age} old: {why}"
        ))
    }

    /// Adds the cached records that `answers` name.
    async fn load_records(
        &self,
        answers: &HashMap<String, (i64, Vec<Stub>)>,
        records: &mut HashMap<String, Arc<Record>>,
    ) -> Result<()> {
        let keys = answers.values().flat_map(|(_, stubs)| stubs).map(Stub::key);
        let keys = BTreeSet::from_iter(keys.filter(|key| !records.contains_key(key)));
        let loaded = self.cache.load(&Vec::from_iter(keys)).await?;
        records.extend(loaded.into_iter().map(|(key, (_, record))| (key, record)));
        Ok(())
    }

    /// Gives why it failed, if it did.
    async fn renew_in_time(&self, releases: &[&Release]) -> Result<Option<String>> {
        let key = "failure".to_owned();
        let last = self
            .cache
            .load::<String>(std::slice::from_ref(&key))
            .await?
            .remove(&key);
        if let Some((at, why)) = last.filter(|(at, _)| now() - at < REST) {
            return Ok(Some(format!(
                "{why} (it is asked again in {} s)",
                at + REST - now()
            )));
        }
        let started = Instant::now();
        let why = match timeout(PATIENCE, self.renew(releases)).await {
            Ok(Ok(())) => return Ok(None),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("{} did not finish within {PATIENCE:?}", self.name()),
        };
        if started.elapsed() > SLOW {
            self.cache.save([(key, &why)]).await?;
        }
        Ok(Some(why))
    }

    /// What is fetched is kept at once, so that the next scan goes on from there. An answer is kept
    /// after its records, so that it never replaces an older one that could still be used.
    async fn renew(&self, releases: &[&Release]) -> Result<()> {
        for batch in releases.chunks(BATCH) {
            let answers = self.query(batch).await?;
            let mut stubs = BTreeSet::from_iter(answers.iter().flatten().cloned());
            let keys = Vec::from_iter(stubs.iter().map(Stub::key));
            let known = self.cache.load::<serde::de::IgnoredAny>(&keys).await?;
            stubs.retain(|stub| !known.contains_key(&stub.key()));
            let fetches = stream::iter(stubs).map(|stub| async move {
                Ok::<_, Error>((stub.key(), self.record(&stub.id).await?))
            });
            let mut fetched = fetches.buffer_unordered(PARALLEL).try_chunks(PARALLEL);
            while let Some(records) = fetched.try_next().await.map_err(|failed| failed.1)? {
                self.cache.save(records).await?;
            }
            let keys = Vec::from_iter(batch.iter().map(|release| query_key(release)));
            self.cache.save(keys.into_iter().zip(answers)).await?;
        }
        Ok(())
    }

    /// Each result pages on its own, and a page may hold nothing but the next one's token.
    async fn query(&self, releases: &[&Release]) -> Result<Vec<Vec<Stub>>> {
        #[derive(Deserialize)]
        struct Answer {
            results: Vec<Page>,
        }
        let mut found = vec![Vec::new(); releases.len()];
        let mut open = Vec::from_iter((0..releases.len()).map(|index| (index, String::new())));
        while !open.is_empty() {
            let queries = Vec::from_iter(open.iter().map(|(index, token)| {
                let Release {
                    ecosystem,
                    name,
                    version,
                } = releases[*index];
                let package = json!({ "ecosystem": ecosystem.as_str(), "name": name });
                let mut query = json!({ "package": package });
                if !version.is_empty() {
                    query["version"] = json!(version);
                }
                if !token.is_empty() {
                    query["page_token"] = json!(token);
                }
                query
            }));
            let body = json!({ "queries": queries }).to_string();
            let Answer { results } = self.read(&self.send("POST", "querybatch", &body).await?)?;
            if results.len() != open.len() {
                return Err(self.failed("left some queries unanswered"));
            }
            for ((index, token), page) in open.iter_mut().zip(results) {
                let is_wanted = |it: &Stub| !releases[*index].is_any() || tells_of_malware(&it.id);
                found[*index].extend(page.vulns.into_iter().filter(is_wanted));
                *token = page.next_page_token;
            }
            open.retain(|(_, token)| !token.is_empty());
        }
        Ok(found)
    }

    async fn record(&self, id: &str) -> Result<Record> {
        self.read_record(&self.get(id).await?)
    }

    fn read_record(&self, answer: &Response<Vec<u8>>) -> Result<Record> {
        let record: Record = self.read(answer)?;
        match record.id.is_empty() {
            true => Err(self.failed("sent a record without an id")),
            false => Ok(record),
        }
    }

    async fn get(&self, id: &str) -> Result<Response<Vec<u8>>> {
        let id = String::from_iter(url::form_urlencoded::byte_serialize(id.as_bytes()));
        self.send("GET", &format!("vulns/{id}"), "").await
    }

    /// One more try, after a failure that the server says is its own.
    async fn send(&self, method: &str, route: &str, body: &str) -> Result<Response<Vec<u8>>> {
        let attempt = async || {
            let request = Request::builder()
                .method(method)
                .uri(format!("{}/v1/{route}", self.base));
            let request = request
                .header(CONTENT_TYPE, "application/json")
                .body(body.into());
            self.http
                .send_within(
                    request.map_err(|_| self.failed("has no valid address"))?,
                    REQUEST_TIME,
                )
                .await
        };
        let answer = attempt().await?;
        if !answer.status().is_server_error() {
            return Ok(answer);
        }
        sleep(Duration::from_millis(250)).await;
        attempt().await
    }

    fn read<T: DeserializeOwned>(&self, answer: &Response<Vec<u8>>) -> Result<T> {
        if !answer.status().is_success() {
            return Err(self.refused(answer));
        }
        serde_json::from_slice(answer.body())
            .map_err(|_| self.failed("sent something that is not OSV"))
    }

    fn refused(&self, answer: &Response<Vec<u8>>) -> Error {
        self.failed(&format!("answered {}", answer.status()))
    }

    fn failed(&self, how: &str) -> Error {
        Error::new(ErrorCode::Unavailable, format!("{} {how}", self.name()))
    }
}

impl Stub {
    fn key(&self) -> String {
        format!("record {} {}", self.id, self.modified)
    }
}

fn query_key(release: &Release) -> String {
    format!("query {} {}", release.key(), release.version)
}
