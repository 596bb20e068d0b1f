//! Decisions that are carried from a sink to its callers, with flaws made by hand.

use goosy_engine::{Analysis, Flaw, Sink};
use goosy_protocol::Status::{self, FalsePositive, New, Suppressed};
use goosy_protocol::{Finding, Manifest, Mode, RelPath, StatusRequest};
use sea_orm::{ConnectionTrait as _, EntityTrait as _};
use serde_json::json;

use super::ingest::Upload;
use super::results::RawResults;
use super::{accept, completion};
use crate::config::{Deployment, Quotas, Retention};
use crate::findings::history::Sighting;
use crate::identity::Identity;
use crate::store::tables::{decision, scan};
use crate::store::{Location, Store, findings, queue};

const CODE: &str = "shell('a' + args)\nshell('b' + form)\ndef shell(line):\n  os.system(line)\n";
const PEOPLE: &str = "INSERT INTO teams (id, name) VALUES (1, 't');
    INSERT INTO users (id, team_id, name, disabled, created_at) VALUES (1, 1, 'ann', false, 0)";

fn flaw(line: u32, symbol: &str, sources: &[&str]) -> Flaw {
    let step = json!({ "kind": "source", "path": "a.py", "line": line % 3, "end_line": line % 3,
        "column": 1, "end_column": 2, "note": "" });
    let flaw = json!({ "rule_id": "command-injection", "path": "a.py", "symbol": symbol,
        "sink_text": "run", "ordinal": 0, "line": line, "end_line": line, "column": 1,
        "end_column": 2, "severity": "high", "confidence": "high", "message": "", "trace": [step],
        "sources": sources, "suppressed": false, "by_model": false, "unauthenticated": false });
    serde_json::from_value(flaw).unwrap()
}

fn at_caller(line: u32, source: &str) -> Flaw {
    let sink = Some(Sink {
        path: RelPath::new("a.py").unwrap(),
        symbol: "shell".into(),
        sink_text: "run".into(),
        ordinal: 0,
    });
    let flaw = flaw(line, source, &[source]);
    Flaw { sink, ..flaw }
}

async fn complete(store: &Store, code: &str, flaws: Vec<Flaw>) -> (scan::Model, Vec<Finding>) {
    let hash = blake3::hash(code.as_bytes()).to_string();
    let manifest = json!({ "version": 1, "project": "shop", "kinds": ["code"],
        "files": [{ "path": "a.py", "size": code.len(), "blake3": hash }],
        "stream": { "checkout": "", "branch": "", "default_branch": true } });
    let manifest: Manifest = serde_json::from_value(manifest).unwrap();
    let submission = accept::Submission {
        upload: Upload {
            manifest: manifest.clone(),
            texts: [(hash, code.to_owned())].into(),
        },
        mode: Mode::Fast,
        idempotency_key: None,
        runner: Some("test".into()),
    };
    let retention = Retention::default();
    let caller = Identity {
        user_id: 1,
        team_id: 1,
        scopes: Vec::new(),
        expires_at: None,
    };
    let accepted = accept::accept(
        store,
        &caller,
        submission,
        &Quotas::default(),
        retention.blob_grace,
    )
    .await;
    accepted.unwrap();
    let scan = queue::claim(store, "test", Deployment::Embedded).await;
    let scan = scan.unwrap().unwrap();
    let analysis = Analysis {
        analyzed: vec![manifest.files[0].path.clone()],
        flaws,
        ..Analysis::default()
    };
    let seen = RawResults::new(&manifest, analysis, None);
    let done = completion::complete(store, &scan, &manifest, seen, None, &retention);
    assert!(done.await.unwrap());
    let rows = findings::all(&store.db, &scan).await.unwrap();
    let mut findings = Vec::from_iter(rows.iter().map(|row| row.view().unwrap()));
    findings.sort_by_key(|it| it.line);
    (scan, findings)
}

#[tokio::test]
async fn a_released_decision_on_a_sink_covers_the_callers_that_its_author_saw() {
    let edited = CODE.replace("'a'", "'c'");
    for (status, code, expected) in [
        (Suppressed, CODE, Suppressed),
        (FalsePositive, CODE, FalsePositive),
        (FalsePositive, &edited, New),
        (Status::Triaged, CODE, Status::Triaged),
    ] {
        let (folder, location) = (tempfile::tempdir().unwrap(), Location::default());
        let store = Store::open(folder.path(), &location, Deployment::Embedded);
        let store = store.await.unwrap();
        store.writer.execute_unprepared(PEOPLE).await.unwrap();
        let (scan, former) = complete(&store, CODE, vec![flaw(4, "shell", &["args"])]).await;
        let sighting = Sighting::of(&store, &scan, &former[0]).await.unwrap();
        let reason = "checked".to_owned();
        let request = StatusRequest { status, reason };
        sighting.update(&store, 1, request).await.unwrap();
        let forget = "UPDATE decisions SET seen = NULL";
        store.writer.execute_unprepared(forget).await.unwrap();

        for _ in 0..2 {
            let callers = vec![at_caller(1, "args"), at_caller(2, "form")];
            let (scan, moved) = complete(&store, code, callers).await;
            assert_eq!([moved[0].status, moved[1].status], [expected, New]);
            let sighting = Sighting::of(&store, &scan, &moved[0]).await.unwrap();
            let events = sighting.history(&store).await.unwrap().events;
            assert_eq!(events.len(), usize::from(expected != New));
        }
        let row = decision::Entity::find_by_id((1, former[0].id.to_string()));
        let row = row.one(&store.db).await.unwrap().unwrap();
        assert_eq!(row.status, status.as_str());
    }
}
