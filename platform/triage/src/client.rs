//! One endpoint: its key, its rate, and what each way of failing costs.
//!
//! A request is sent again only after an answer that says that it was not run.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use goosy_protocol::{Bill, Tokens};
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, Request, Response};
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use crate::chat::{Completion, Dialect, complaint};
use crate::reply::tidy;
use crate::{Catalog, Model, Prompt, Size};

const LIST_TIME: Duration = Duration::from_secs(15);
/// No standard has this status. The request was not run.
const OVERLOADED: u16 = 529;
const RATE_RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Carries a request, following no redirect.
pub trait Transport: Sync {
    fn exchange(
        &self,
        request: Request<Vec<u8>>,
        time: Duration,
    ) -> impl Future<Output = Result<Response<Vec<u8>>, Unanswered>> + Send;
}

/// A request without a whole answer.
#[derive(Debug)]
pub struct Unanswered {
    /// Whether it may have arrived.
    pub sent: bool,
    pub why: String,
}

/// What came of asking once.
#[derive(Debug)]
pub struct Exchange {
    /// Never empty.
    pub reply: Result<String, Failure>,
    pub bill: Bill,
    /// Whether the reply shows that the model reasons.
    pub reasoned: bool,
    /// Whether the model stopped at the limit on its reply.
    pub ran_out: bool,
}

/// Why there is no reply.
#[derive(Debug)]
pub struct Failure {
    pub why: String,
    /// Whether any other question to this model would fail so too.
    pub is_lasting: bool,
}

/// The client of one endpoint.
pub struct Client<T> {
    transport: T,
    base: String,
    key: Option<SecretString>,
    time: Duration,
    interval: Duration,
    /// When the next request may go.
    next: Mutex<Instant>,
    dialects: Mutex<HashMap<String, Dialect>>,
    /// The models whose replies have shown reasoning.
    reasoners: Mutex<HashSet<String>>,
}

impl<T: Transport> Client<T> {
    /// `base` ends in `/v1` or its like. A reply may take `time`, and requests start `interval` apart.
    pub fn new(
        transport: T,
        base: &str,
        key: Option<SecretString>,
        time: Duration,
        interval: Duration,
    ) -> Self {
        Self {
            transport,
            base: base.trim_end_matches('/').to_owned(),
            key,
            time,
            interval,
            next: Mutex::new(Instant::now()),
            dialects: Mutex::default(),
            reasoners: Mutex::default(),
        }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// The endpoint's own list of models.
    pub async fn models(&self) -> Result<Catalog, String> {
        let response = self
            .send(Method::GET, "models", Vec::new(), LIST_TIME)
            .await;
        let response = response.map_err(|it| it.why)?;
        if !response.status().is_success() {
            return Err(self.refusal(&response));
        }
        let catalog = Catalog::from_list(&json(&response));
        catalog.ok_or_else(|| {
            "its answer is no list of models; GOOSY_LLM_BASE_URL usually ends in /v1".into()
        })
    }

    /// `model`, as its replies so far have shown it to be. Some reason whatever their names say.
    pub async fn as_seen(&self, model: &Model) -> Model {
        let mut seen = model.clone();
        seen.reasoning |= self.reasoners.lock().await.contains(&model.name);
        seen
    }

    pub async fn ask(&self, model: &Model, prompt: &Prompt) -> Exchange {
        let started = Instant::now();
        let (mut reasoned, mut ran_out) = (false, false);
        let fail = |why: String, is_lasting| Err(Failure { why, is_lasting });
        let unbilled = Some(Tokens::default());
        let (reply, usage) = match self.deliver(model, prompt).await {
            Err(Unanswered { sent: false, why }) => (fail(why, true), unbilled),
            Err(Unanswered { sent: true, why }) => (
                fail(
                    format!("{why}; it may have been billed, and was not sent again"),
                    false,
                ),
                None,
            ),
            Ok(response) if response.status().is_success() => {
                let body = json(&response);
                let completion = Completion::read(&body);
                (reasoned, ran_out) = (completion.reasoned, completion.ran_out);
                if reasoned {
                    self.reasoners.lock().await.insert(model.name.clone());
                }
                let read = completion.usage.map_or(0, |usage| usage.input);
                let reply = match (completion.text.as_str(), complaint(&body)) {
                    ("", Some(_)) => fail(self.refusal(&response), false),
                    _ if was_cut(model, prompt.size(), read) => fail(
                        format!(
                            "the endpoint read only {read} tokens of a prompt of about {}; raise its context length, which for Ollama is OLLAMA_CONTEXT_LENGTH",
                            model.likely(prompt.size()).input
                        ),
                        false,
                    ),
                    ("", _) if completion.ran_out => fail(
                        format!(
                            "the reply is empty: the model used up its {} tokens",
                            model.reply_limit()
                        ),
                        false,
                    ),
                    ("", _) => fail("the reply is empty".to_owned(), false),
                    (text, _) => Ok(self.without_key(text)),
                };
                (reply, completion.usage)
            }
            Ok(response) => {
                let status = response.status().as_u16();
                let is_lasting = matches!(status, 300..=399 | 401..=405 | 429 | OVERLOADED);
                // A gateway that gave up does not say whether the model did.
                let may_be_billed =
                    status == 408 || (status >= 500 && !matches!(status, 503 | OVERLOADED));
                (
                    fail(self.refusal(&response), is_lasting),
                    unbilled.filter(|_| !may_be_billed),
                )
            }
        };
        let size = prompt.size();
        let mut known = model.clone();
        (known.reasoning, known.max_tokens) =
            (model.reasoning || reasoned, Some(model.reply_limit()));
        let bill = Bill {
            estimated_cost_usd: model.cost(model.likely(size)),
            cost_usd: model.cost(usage.unwrap_or_else(|| model.worst(size))),
            cost_assumed: usage.is_none(),
            tokens: usage.unwrap_or_default(),
            latency_ms: started.elapsed().as_millis() as u64,
            warnings: known.warning(size).into_iter().collect(),
            ..Bill::default()
        };
        Exchange {
            reply,
            bill,
            reasoned,
            ran_out,
        }
    }

    /// The first answer that is neither a request to wait nor a complaint about a parameter.
    async fn deliver(
        &self,
        model: &Model,
        prompt: &Prompt,
    ) -> Result<Response<Vec<u8>>, Unanswered> {
        let known = self.dialects.lock().await.get(&model.name).copied();
        let (mut dialect, mut waits) = (known.unwrap_or_default(), 0);
        loop {
            let body = dialect.request(model, prompt).to_string().into_bytes();
            let response = self
                .send(Method::POST, "chat/completions", body, self.time)
                .await?;
            let text = String::from_utf8_lossy(response.body());
            match response.status().as_u16() {
                400 | 422 if let Some(next) = dialect.after(&text, prompt) => {
                    dialect = next;
                    self.dialects.lock().await.insert(model.name.clone(), next);
                }
                429 | OVERLOADED
                    if waits < RATE_RETRIES && !text.contains("insufficient_quota") =>
                {
                    let wait = retry_after(&response).unwrap_or(Duration::from_secs(1 << waits));
                    if wait > LONGEST_WAIT {
                        return Ok(response);
                    }
                    waits += 1;
                    sleep(wait).await;
                }
                _ => return Ok(response),
            }
        }
    }

    async fn send(
        &self,
        method: Method,
        route: &str,
        body: Vec<u8>,
        time: Duration,
    ) -> Result<Response<Vec<u8>>, Unanswered> {
        let unsent = |why: &str| Unanswered {
            sent: false,
            why: why.to_owned(),
        };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}/{route}", self.base))
            .header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            let mut value = HeaderValue::try_from(format!("Bearer {}", key.expose_secret()))
                .map_err(|_| {
                    unsent("the API key holds a character that no key has; copy it again")
                })?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        let request = request
            .body(body)
            .map_err(|_| unsent("GOOSY_LLM_BASE_URL is not an address"))?;
        let mut next = self.next.lock().await;
        sleep_until(*next).await;
        *next = Instant::now() + self.interval;
        drop(next);
        self.transport.exchange(request, time).await
    }

    fn refusal(&self, response: &Response<Vec<u8>>) -> String {
        let status = response.status();
        let words = match status.as_u16() {
            // These quote the key, or enough of it.
            401 | 403 => Some("check GOOSY_LLM_API_KEY or GMI_API_KEY".to_owned()),
            300..=399 => {
                Some("no redirect is followed, so that the key goes nowhere else".to_owned())
            }
            _ => complaint(&json(response)).map(|words| tidy(&self.without_key(words))),
        };
        let words = words.map(|words| format!(": {words}")).unwrap_or_default();
        format!("the endpoint answered {status}{words}")
    }

    /// A key as short as a word is a local server's dummy, and occurs in honest text.
    fn without_key(&self, text: &str) -> String {
        let key = self
            .key
            .as_ref()
            .map(|key| key.expose_secret())
            .filter(|key| key.len() > 8);
        key.map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}

/// Whether an endpoint that `read` so many tokens dropped part of the prompt, as Ollama does without
/// a word. No context is under 2,048 tokens, and a smaller count may leave out what was cached.
fn was_cut(model: &Model, size: Size, read: u64) -> bool {
    /// A cut prompt ends this near to a context's size, which is by default a power of two.
    const SLACK: u64 = 8;
    let likely = model.likely(size).input;
    let fills_a_context = (11..20).any(|power| read.abs_diff(1 << power) <= SLACK);
    read + SLACK >= 2048 && (likely > 3 * read || (fills_a_context && likely > read + read / 10))
}

fn json(response: &Response<Vec<u8>>) -> Value {
    serde_json::from_slice(response.body()).unwrap_or_default()
}

/// `Retry-After`, which is seconds or a date.
fn retry_after(response: &Response<Vec<u8>>) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes when each request goes, and asks the first to come back later.
    #[derive(Default)]
    struct Clock(std::sync::Mutex<Vec<Instant>>);

    impl Transport for Clock {
        async fn exchange(
            &self,
            _: Request<Vec<u8>>,
            _: Duration,
        ) -> Result<Response<Vec<u8>>, Unanswered> {
            let mut times = self.0.lock().unwrap();
            times.push(Instant::now());
            let head = Response::builder().status(if times.len() == 1 { 429 } else { 200 });
            Ok(head.header(RETRY_AFTER, "0.3").body(Vec::new()).unwrap())
        }
    }

    #[test]
    fn a_prompt_is_cut_where_its_count_stops_at_a_context_or_falls_far_short() {
        for (bytes, read, expected) in [
            (20_000, 4096, true),
            (20_000, 2050, true),
            (60_000, 5000, true),
            (14_400, 4096, false),
            (20_000, 4500, false),
            (20_000, 12, false),
        ] {
            let is_cut = was_cut(&Model::unpriced("m"), Size(bytes), read);
            assert_eq!(is_cut, expected, "{bytes} bytes, {read} tokens");
        }
    }

    #[tokio::test]
    async fn requests_keep_their_distance_and_a_wait_is_honoured() {
        let interval = Duration::from_millis(50);
        let client = Client::new(
            Clock::default(),
            "http://localhost",
            None,
            interval,
            interval,
        );
        let (model, prompt, start) = (Model::unpriced("m"), Prompt::paragraph(""), Instant::now());
        let ask = || client.ask(&model, &prompt);
        tokio::join!(ask(), ask(), ask());
        let times = client.transport.0.into_inner().unwrap().into_iter();
        let times = Vec::from_iter(times.map(|at| (at - start).as_millis()));
        assert!(
            [0, 50, 100, 300]
                .iter()
                .enumerate()
                .all(|(index, least)| times[index] >= *least),
            "{times:?}"
        );
    }
}
