//! Where a platform keeps its data, if not in its data directory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::ApiError;

use super::bucket::Bucket;
use crate::error::Error;
use crate::outbound::Network;

/// The database and the object store. By default, everything is in the data directory.
#[derive(Debug, Clone)]
pub struct Location {
    #[cfg(feature = "postgres")]
    pub(super) database: Option<super::postgres::Postgres>,
    pub(crate) bucket: Option<Arc<dyn Bucket>>,
    pub(super) lease: Duration,
}

impl Default for Location {
    fn default() -> Self {
        Self {
            #[cfg(feature = "postgres")]
            database: None,
            bucket: None,
            lease: Duration::from_secs(15),
        }
    }
}

impl Location {
    /// `variables` are those that are set and not blank. Nothing is contacted.
    #[cfg_attr(not(all(feature = "postgres", feature = "s3")), allow(unused))]
    pub fn read(variables: &BTreeMap<String, String>, network: &Network) -> Result<Self, ApiError> {
        let mut location = Self::default();
        for (name, value) in variables {
            let invalid = |why: String| Error::invalid(format!("{name}: {why}")).0;
            match name.as_str() {
                #[cfg(feature = "postgres")]
                "GOOSY_DATABASE_URL" => {
                    let database = super::postgres::Postgres::parse(value, network);
                    location.database = Some(database.map_err(invalid)?);
                }
                #[cfg(feature = "s3")]
                "GOOSY_BLOB_URL" => {
                    let bucket = super::s3::S3::new(value, variables, network);
                    location.bucket = Some(Arc::new(bucket.map_err(invalid)?));
                }
                "GOOSY_LEASE_SECONDS" => {
                    let seconds = value.parse().ok().filter(|it| (2..=3600).contains(it));
                    let refused = || invalid("must be a whole number from 2 to 3600".into());
                    location.lease = Duration::from_secs(seconds.ok_or_else(refused)?);
                }
                // Ignored, they would put the data where the operator does not back it up.
                name if ["GOOSY_DATABASE_URL", "GOOSY_BLOB_URL"].contains(&name) => {
                    let why = "this build lacks the feature for it: `postgres` or `s3`";
                    return Err(invalid(why.into()));
                }
                _ => {}
            }
        }
        Ok(location)
    }
}

#[cfg(all(test, feature = "postgres", feature = "s3"))]
mod tests {
    use super::*;

    /// Only reads settings: no address here is contacted.
    fn read(line: &str) -> Result<Location, ApiError> {
        let pairs = line.split(' ').filter_map(|pair| pair.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into()));
        let network = Network {
            offline: true,
            ca_file: None,
        };
        Location::read(&variables.collect(), &network)
    }

    #[test]
    fn a_bad_setting_is_named_and_no_password_is() {
        const KEYS: &str = "AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=hunter2";
        const LOCAL: &str = "AWS_ENDPOINT_URL=http://127.0.0.1:1";
        let database = |url: &str| format!("GOOSY_DATABASE_URL={url}");
        for (line, expected) in [
            (database("mysql://u:hunter2@localhost/d"), "postgres://"),
            (database("postgres://u:hunter2/x@localhost/d"), "percent"),
            (database("postgres://u:hunter2@db.example/d"), "loopback"),
            (
                database("postgres://localhost/?host=db.example"),
                "loopback",
            ),
            ("GOOSY_LEASE_SECONDS=0".into(), "2 to 3600"),
            ("GOOSY_BLOB_URL=/var/lib/blobs".into(), "s3://BUCKET"),
            ("GOOSY_BLOB_URL=s3://k:hunter2@b".into(), "s3://BUCKET"),
            (format!("GOOSY_BLOB_URL=s3://b {KEYS}"), "loopback"),
            (
                format!("GOOSY_BLOB_URL=s3://b {LOCAL}"),
                "AWS_ACCESS_KEY_ID",
            ),
        ] {
            let message = read(&line).unwrap_err().message;
            let is_named = message.starts_with(line.split('=').next().unwrap());
            assert!(is_named && message.contains(expected), "{line}: {message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
        let database = database("postgresql://u:hunter2@[::1]:1/d");
        let good = read(&format!(
            "{database} GOOSY_BLOB_URL=s3://b/p/ {KEYS} {LOCAL}"
        ));
        assert!(!format!("{:?}", good.unwrap()).contains("hunter2"));
    }
}
