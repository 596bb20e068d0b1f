//! Making a local copy from folders and ZIP files of OSV records.
//!
//! It is written beside its place and then renamed, so scans go on meanwhile and a failure leaves
//! the old copy.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use goosy_advisories::Record;
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sea_orm::sqlx::{ConnectOptions as _, Connection as _, Executor as _, query, query_scalar};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

use super::copy::{Contents, LocalCopy, VERSION};
use crate::error::{Error, Result};
use crate::store::data_dir::DataDir;

/// The name of the copy that `advisories sync` makes.
pub(crate) const SYNCED: &str = "synced";
const MAX_RECORD_BYTES: u64 = 32 << 20;
/// Changing this has folders indexed again, as they must be when records get other keys.
const KEYS: &str = "goosy advisory keys, version 2";
const BATCH: usize = 500;

const SCHEMA: &str = "
    CREATE TABLE records (id TEXT PRIMARY KEY, modified TEXT, json TEXT);
    CREATE TABLE keys (key TEXT, id TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID;
    CREATE TABLE contents (json TEXT);";
/// Each takes a JSON list of `[id, modified, json, keys]`. Of two with one id, the later counts.
const INSERTS: [&str; 2] = [
    "INSERT INTO records SELECT value->>0, value->>1, value->>2 FROM json_each(?) WHERE true
     ON CONFLICT DO UPDATE SET modified = excluded.modified, json = excluded.json
     WHERE excluded.modified > modified",
    "INSERT OR IGNORE INTO keys SELECT k.value, r.value->>0
     FROM json_each(?) AS r, json_each(r.value, '$[3]') AS k",
];

/// The copy of `folder`, made anew if any of its files has changed.
pub(super) async fn of_folder(dir: &DataDir, folder: &Path) -> Result<LocalCopy> {
    let name = blake3::hash(std::path::absolute(folder)?.as_os_str().as_encoded_bytes());
    let path = dir.advisories(&name.to_hex()[..16]);
    let listing = Listing::of(vec![folder.to_owned()]).await?;
    match LocalCopy::open(&path).await {
        Ok(copy) if copy.contents.fingerprint == listing.fingerprint => Ok(copy),
        _ => listing.write_to(&path).await,
    }
}

/// The files that a copy is made from.
pub(crate) struct Listing {
    files: Vec<PathBuf>,
    fingerprint: String,
}

impl Listing {
    pub(crate) async fn of(places: Vec<PathBuf>) -> Result<Self> {
        let list = move || {
            let (mut files, mut hasher) = (Vec::new(), blake3::Hasher::new_derive_key(KEYS));
            for place in places {
                let walk = WalkDir::new(&place)
                    .follow_links(true)
                    .sort_by_file_name()
                    .into_iter();
                let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
                for entry in walk.filter_entry(|it| it.depth() == 0 || !is_hidden(it.file_name())) {
                    let entry = entry.map_err(|error| Error::invalid(error.to_string()))?;
                    let name = entry.file_name().to_string_lossy();
                    if entry.file_type().is_file() && (is_record(&name) || name.ends_with(".zip")) {
                        let stat = entry.metadata().map_err(io::Error::from)?;
                        hasher.update(
                            format!("{:?}", (entry.path(), stat.len(), stat.modified()?))
                                .as_bytes(),
                        );
                        files.push(entry.into_path());
                    }
                }
            }
            let fingerprint = hasher.finalize().to_string();
            Ok(Self { files, fingerprint })
        };
        spawn_blocking(list).await?
    }

    pub(crate) async fn write_to(self, path: &Path) -> Result<LocalCopy> {
        let draft =
            tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?.into_temp_path();
        let options = SqliteConnectOptions::new()
            .filename(&draft)
            .journal_mode(SqliteJournalMode::Off);
        let mut db = options.connect().await?;
        let mut txn = db.begin().await?;
        txn.execute(SCHEMA).await?;
        let (sender, mut batches) = mpsc::channel(2);
        let reading = spawn_blocking(move || self.read(sender));
        while let Some(batch) = batches.recv().await {
            for insert in INSERTS {
                query(insert).bind(&batch).execute(&mut *txn).await?;
            }
        }
        let mut contents = reading.await??;
        let count: i64 = query_scalar("SELECT count(*) FROM records")
            .fetch_one(&mut *txn)
            .await?;
        contents.records = count as usize;
        if count == 0 {
            let why = contents
                .warnings()
                .pop()
                .unwrap_or("give a folder or ZIP of .json or .yaml records".to_owned());
            return Err(Error::invalid(format!("no OSV record was found; {why}")));
        }
        let insert =
            query("INSERT INTO contents VALUES (?)").bind(serde_json::to_string(&contents)?);
        insert.execute(&mut *txn).await?;
        txn.commit().await?;
        db.close().await?;
        draft.persist(path).map_err(io::Error::from)?;
        LocalCopy::open(path).await
    }

    fn read(self, sender: mpsc::Sender<String>) -> Result<Contents> {
        let mut reader = Reader {
            contents: Contents {
                version: VERSION,
                fingerprint: self.fingerprint,
                ..Contents::default()
            },
            today: humantime::format_rfc3339(SystemTime::now()).to_string(),
            batch: Vec::new(),
            sender,
        };
        for path in self.files {
            // Unlike one record, a whole archive is too much to go on without.
            let unreadable =
                |why: &dyn std::error::Error| Error::invalid(format!("{}: {why}", path.display()));
            let file = BufReader::new(File::open(&path).map_err(|why| unreadable(&why))?);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if is_record(&name) {
                reader.add(&name, file)?;
                continue;
            }
            let mut archive = zip::ZipArchive::new(file).map_err(|why| unreadable(&why))?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index).map_err(|why| unreadable(&why))?;
                let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                if is_record(&name)
                    && !name
                        .split('/')
                        .any(|part| part.len() > 1 && part.starts_with('.'))
                {
                    reader.add(&name, entry)?;
                }
            }
        }
        reader.flush()?;
        Ok(reader.contents)
    }
}

struct Reader {
    contents: Contents,
    today: String,
    batch: Vec<serde_json::Value>,
    sender: mpsc::Sender<String>,
}

impl Reader {
    fn add(&mut self, name: &str, file: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        let read = file
            .take(MAX_RECORD_BYTES)
            .read_to_end(&mut bytes)
            .map_err(|why| why.to_string());
        let contents = &mut self.contents;
        let record =
            match read.and_then(|_| Record::parse(name, &encoding_rs::UTF_8.decode(&bytes).0)) {
                Ok(Some(record)) => record,
                Ok(None) => return Ok(()),
                Err(why) => {
                    contents.damaged += 1;
                    if contents.damaged == 1 {
                        contents.first_damage = format!("{name}: {why}");
                    }
                    return Ok(());
                }
            };
        if let Some(ecosystem) = record.only_ecosystem() {
            *contents
                .ecosystems
                .entry(ecosystem.to_string())
                .or_default() += 1;
        }
        let days = record
            .published
            .iter()
            .chain([&record.modified])
            .filter_map(|time| time.get(..10));
        if let Some(day) = days
            .filter(|day| *contents.newest < **day && **day <= *self.today)
            .max()
        {
            contents.newest = day.to_owned();
        }
        let (json, keys) = (
            serde_json::to_string(&record)?,
            Vec::from_iter(record.keys()),
        );
        self.batch
            .push(json!([record.id, record.modified, json, keys]));
        if self.batch.len() == BATCH {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let batch = serde_json::to_string(&std::mem::take(&mut self.batch))?;
        self.sender
            .blocking_send(batch)
            .map_err(|_| Error::internal("the copy is no longer being written"))
    }
}

fn is_record(name: &str) -> bool {
    [".json", ".yaml", ".yml"]
        .iter()
        .any(|ending| name.ends_with(ending))
}
