//! A [`Bucket`] of S3, or of a server that speaks its protocol.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt as _, StreamExt as _, stream};
use goosy_protocol::ErrorCode;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore as _, ObjectStoreExt as _, RetryConfig};
use url::Url;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::outbound::Network;

const RETRIES: usize = 4;
const RETRY_TIME: Duration = Duration::from_secs(20);

pub(super) struct S3 {
    store: AmazonS3,
    prefix: String,
}

/// The platform's own client, with its roots and its rules on proxies and redirects.
#[derive(Debug)]
struct Connector(reqwest::Client);

impl S3 {
    /// Takes its settings from the `AWS_` variables, and contacts nothing.
    pub(crate) fn new(
        address: &str,
        variables: &BTreeMap<String, String>,
        network: &Network,
    ) -> Result<Self, String> {
        const FORM: &str = "write it like s3://BUCKET or s3://BUCKET/PREFIX";
        let url = Url::parse(address).ok().filter(|url| {
            let extras = [url.password(), url.query(), url.fragment()];
            url.scheme() == "s3"
                && url.username().is_empty()
                && url.port().is_none()
                && extras == [None; 3]
        });
        let url = url.ok_or(FORM)?;
        let prefix = Path::from_url_path(url.path()).map_err(|_| FORM)?;
        let mut builder = AmazonS3Builder::new();
        for (name, value) in variables.iter().filter(|it| it.0.starts_with("AWS_")) {
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                builder = builder.with_config(key, value);
            }
        }
        let setting = |key| builder.get_config_value(&key);
        let endpoint = setting(Key::S3Endpoint).or_else(|| setting(Key::Endpoint));
        let mut endpoint = endpoint.unwrap_or_else(|| "https://s3.amazonaws.com".to_owned());
        if variables
            .get("AWS_ALLOW_HTTP")
            .is_some_and(|it| it == "true")
        {
            // Then it is held to every rule but that of its scheme.
            endpoint = endpoint.replacen("http:", "https:", 1);
        }
        let http = network.client("AWS_ENDPOINT_URL", &endpoint);
        let http = http.map_err(|error| error.0.message)?;
        let keys = [Key::AccessKeyId, Key::SecretAccessKey].map(setting);
        // Without them, the machine's cloud would be asked for some.
        if network.offline && keys.contains(&None) {
            return Err(
                "with GOOSY_OFFLINE, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into(),
            );
        }
        let builder = builder
            .with_bucket_name(url.host_str().ok_or(FORM)?)
            .with_http_connector(Connector(http.into_client()))
            .with_retry(RetryConfig {
                max_retries: RETRIES,
                retry_timeout: RETRY_TIME,
                ..RetryConfig::default()
            });
        Ok(Self {
            store: builder.build().map_err(|error| error.to_string())?,
            prefix: prefix
                .parts()
                .map(|it| format!("{}/", it.as_ref()))
                .collect(),
        })
    }
}

impl Bucket for S3 {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn put(&self, name: String, data: Vec<u8>) -> BoxFuture<'_, Result<()>> {
        async move { Ok(self.store.put(&path(name)?, data.into()).await.map(drop)?) }.boxed()
    }

    fn get(&self, name: String) -> BoxFuture<'_, Result<Option<Vec<u8>>>> {
        let get = async move {
            match self.store.get(&path(name)?).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => Ok(Some(found?.bytes().await?.into())),
            }
        };
        get.boxed()
    }

    fn delete(&self, names: Vec<String>) -> BoxFuture<'_, Result<()>> {
        let delete = async move {
            let mut deleted = (self.store).delete_stream(stream::iter(names).map(path).boxed());
            while let Some(result) = deleted.next().await {
                if !matches!(result, Err(object_store::Error::NotFound { .. })) {
                    result?;
                }
            }
            Ok(())
        };
        delete.boxed()
    }
}

fn path(name: String) -> object_store::Result<Path> {
    Ok(Path::parse(name)?)
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

impl fmt::Debug for S3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.store, self.prefix)
    }
}

/// The cause goes to the log alone: it names the bucket, and may quote a signed request.
impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
        tracing::warn!(%error, "the object store failed");
        let (what, is_passing) = match error {
            NotFound { .. } => ("has no such bucket", false),
            PermissionDenied { .. } | Unauthenticated { .. } => ("refuses its credentials", false),
            _ => ("failed; the platform's log says how", true),
        };
        let message = format!("the platform's object store {what}");
        let mut error = Self::new(ErrorCode::Unavailable, message);
        error.0.retryable = is_passing;
        error
    }
}
