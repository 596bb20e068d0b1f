//! A database and a part of a bucket that belong to one test, on the servers of `.ci/needs`.

use std::collections::BTreeMap;

use futures_util::TryStreamExt as _;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore as _, ObjectStoreExt as _};
use sea_orm::ConnectionTrait as _;

const BUCKET: &str = "goosy";
const KEY_ID: &str = "goosy";

pub(crate) struct Cluster {
    name: String,
}

impl Cluster {
    pub(super) fn new() -> Self {
        let name = format!("test_{:016x}", rand::random::<u64>());
        administer(&format!("CREATE DATABASE {name}"));
        Self { name }
    }

    pub(super) fn database_url(&self) -> String {
        let mut url = url::Url::parse(&need("GOOSY_TEST_DATABASE_URL")).unwrap();
        url.set_path(&self.name);
        url.into()
    }

    /// What an operator would set.
    pub(super) fn variables(&self) -> BTreeMap<String, String> {
        let variables = [
            ("GOOSY_DATABASE_URL", self.database_url()),
            ("GOOSY_BLOB_URL", format!("s3://{BUCKET}/{}", self.name)),
            ("GOOSY_LEASE_SECONDS", "4".to_owned()),
            ("AWS_ENDPOINT_URL", need("GOOSY_TEST_S3_URL")),
            ("AWS_ACCESS_KEY_ID", KEY_ID.to_owned()),
            ("AWS_SECRET_ACCESS_KEY", need("GOOSY_TEST_S3_KEY")),
        ];
        variables
            .map(|(name, value)| (name.to_owned(), value))
            .into()
    }

    /// Ends every connection, as a restart does, and takes new ones only if `is_open`.
    pub(crate) fn set_open(&self, is_open: bool) {
        let name = &self.name;
        administer(&format!(
            "ALTER DATABASE {name} ALLOW_CONNECTIONS {is_open}"
        ));
        administer(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        ));
    }

    /// The contents of the files' objects, by name.
    pub(crate) async fn objects(&self) -> BTreeMap<Path, String> {
        let (bucket, mut objects) = (bucket(), BTreeMap::new());
        let listed = bucket.list(Some(&self.name.as_str().into()));
        for object in listed.try_collect::<Vec<_>>().await.unwrap() {
            let bytes = bucket.get(&object.location).await.unwrap().bytes().await;
            let text = String::from_utf8_lossy(&bytes.unwrap()).into_owned();
            objects.insert(object.location, text);
        }
        objects.retain(|name, _| !name.as_ref().contains("/mark-"));
        objects
    }

    /// Overwrites an object, or deletes it.
    pub(crate) async fn damage(&self, name: &Path, text: Option<&'static str>) {
        match text {
            Some(text) => drop(bucket().put(name, text.into()).await.unwrap()),
            None => bucket().delete(name).await.unwrap(),
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        administer(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn bucket() -> AmazonS3 {
    super::client::install_tls();
    let builder = AmazonS3Builder::new()
        .with_endpoint(need("GOOSY_TEST_S3_URL"))
        .with_allow_http(true)
        .with_bucket_name(BUCKET)
        .with_access_key_id(KEY_ID)
        .with_secret_access_key(need("GOOSY_TEST_S3_KEY"));
    builder.build().unwrap()
}

fn administer(statement: &str) {
    super::blocking(async {
        let db = sea_orm::Database::connect(need("GOOSY_TEST_DATABASE_URL"));
        let db = db.await.unwrap();
        db.execute_unprepared(statement).await.unwrap();
        db.close().await.unwrap();
    });
}

fn need(variable: &str) -> String {
    let missing = |_| panic!("{variable} is not set; `bash .ci/run postgres` runs these tests");
    std::env::var(variable).unwrap_or_else(missing)
}
