//! Uploads that are ordinary, careless or hostile.

use std::io::Write as _;

use goosy_protocol::ErrorCode::{InvalidArgument, NotFound, TooLarge};
use goosy_protocol::{Exclusion, FindingDetail, Kind, Manifest, RelPath, Scan};
use tar::EntryType::{Char, Directory, Fifo, GNULongName, Link, Regular, Symlink, XGlobalHeader};

use crate::harness::{Home, INJECTION, Project, secret, tar};

const CODE: &[u8] = b"x = 1\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rescan_uploads_only_changed_files_of_the_kinds_that_are_read() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let files = |b| {
        [
            ("a.py", "a = 1"),
            ("copy.py", "a = 1"),
            ("b.py", b),
            ("notes.md", "hi"),
            ("x.c", ";"),
        ]
    };
    let project = Project::of(&files("b = 1"));
    assert!(
        client
            .plan(&project.clone().but(|m| m.kinds = vec![Kind::Secret]))
            .await
            .is_empty()
    );
    assert_eq!(client.plan(&project).await.len(), 2);
    client.scan(&project).await;
    assert!(client.plan(&project).await.is_empty());
    let edited = Project::of(&files("b = 2"));
    assert_eq!(
        client.plan(&edited).await,
        [blake3::hash(b"b = 2").to_string()]
    );
    assert_eq!(
        client.scan(&edited).await.coverage.unwrap().files_analyzed,
        3
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn hostile_archives_are_refused_with_or_without_a_manifest() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let manifest = Project::of(&[("a.py", "x = 1\n")]).manifest_json();
    let good = tar(&[(Regular, "a.py", CODE)]);
    let after_good = |kind, name| gzip(&tar(&[(Regular, "a.py", CODE), (kind, name, b"")]));
    let (mut cut, mut flipped) = (zstd(&good), gzip(&good));
    cut.pop();
    *flipped.iter_mut().nth_back(6).unwrap() ^= 1;
    for (bundle, expected) in [
        (after_good(Regular, "../b.py"), "must be relative"),
        (after_good(Regular, "/etc/b.py"), "must be relative"),
        (after_good(Regular, "a/../../b.py"), "must be relative"),
        (after_good(Directory, "../up/"), "must be relative"),
        (after_good(Regular, "./a.py"), "twice"),
        (after_good(Symlink, "b.py"), "link"),
        (after_good(Link, "b.py"), "link"),
        (after_good(Fifo, "b.py"), "special"),
        (after_good(Char, "b.py"), "special"),
        (good.clone(), "zstd or gzip"),
        (Vec::new(), "zstd or gzip"),
        (gzip(&[b'?'; 2000]), "not a tar"),
        (cut, "cut short"),
        (flipped, "damaged"),
    ] {
        let parts = [("manifest", &*manifest), ("bundle", &*bundle)];
        for parts in [&parts[..], &parts[1..]] {
            let error = client
                .multipart("?project=shop", parts)
                .await
                .fails(400, InvalidArgument);
            assert!(error.message.contains(expected), "{expected}: {error}");
        }
    }
    client
        .get("/api/v1/scans/latest?project=shop")
        .await
        .fails(404, NotFound);
}

#[tokio::test(flavor = "multi_thread")]
async fn bombs_are_refused_before_they_are_unpacked() {
    let home = Home::new();
    let (_platform, client) = home.open_with(|config| config.limits.max_files = 5).await;
    // Only the header is there, so reading on would be a different error.
    let mut huge = tar::Header::new_gnu();
    huge.set_path("zeros.py").unwrap();
    huge.set_size(1 << 40);
    huge.set_cksum();
    let zeros = vec![0; 4 << 20];
    for bundle in [
        huge.as_bytes().to_vec(),
        tar(&[
            (GNULongName, "././@LongLink", &zeros),
            (Regular, "a.py", CODE),
        ]),
        [tar(&[(Regular, "a.py", CODE)]), zeros.clone()].concat(),
        tar(&[(Directory, "d/", &b""[..]); 51]),
        tar(&["a.py", "b.py", "c.py", "d.py", "e.py", "f.py"].map(|name| (Regular, name, CODE))),
    ] {
        client
            .multipart("", &[("bundle", &zstd(&bundle))])
            .await
            .fails(413, TooLarge);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bundle_must_be_what_its_manifest_says() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let project = Project::of(&[("a.py", "x = 1\n"), ("nul.py", "\0")]);
    for (entries, expected) in [
        (&[(Regular, "a.py", &b"x = 2\n"[..])][..], "size and hash"),
        (&[(Regular, "a.py", b"x = 1\n\n")], "size and hash"),
        (&[(Regular, "b.py", CODE)], "does not list"),
        (&[(Regular, "nul.py", b"\0")], "not UTF-8 text"),
        (&[(Regular, "a.py", CODE)], "lacks \"nul.py\""),
    ] {
        let parts = [
            ("manifest", &*project.manifest_json()),
            ("bundle", &*zstd(&tar(entries))),
        ];
        let error = client
            .multipart("", &parts)
            .await
            .fails(400, InvalidArgument);
        assert!(error.message.contains(expected), "{expected}: {error}");
    }
    assert_eq!(
        client.plan(&project).await.len(),
        2,
        "a refused upload stores nothing"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stored_file_is_never_read_under_another_size() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    client.scan(&Project::of(&[("a.py", INJECTION)])).await;
    let shrunk = |path| Project::of(&[(path, INJECTION)]).but(|m| m.files[0].size = 0);
    let error = client
        .upload(&shrunk("b.py"))
        .await
        .fails(400, InvalidArgument);
    assert!(
        error.message.contains("\"b.py\" does not have the size"),
        "{error}"
    );

    // No scan reads this kind of file, but its finding would show the text.
    let record = goosy_secrets::redact(
        &RelPath::new("b.txt").unwrap(),
        &format!("\nGITHUB = '{}'", secret(1)),
    )
    .secrets
    .remove(0)
    .record;
    for (project, is_shown) in [
        (Project::of(&[("b.txt", INJECTION)]), true),
        (shrunk("b.txt"), false),
    ] {
        let scan = client
            .scan(&project.but(|m| m.secrets.push(record.clone())))
            .await;
        let id = client.findings(&scan).await.remove(0).id;
        let detail = client.get(&format!("/api/v1/findings/{id}")).await;
        assert_eq!(detail.status, 200);
        assert_eq!(detail.text.contains("import Flask"), is_shown, "{detail:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_manifest_is_refused_by_plan_and_upload_alike() {
    type Change = fn(&mut Manifest);
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| config.limits.max_total_bytes = 3 << 20)
        .await;
    let cases: [(Change, u16, &str); 9] = [
        (|m| m.version = 2, 400, "version 2"),
        (|m| m.project.clear(), 400, "empty"),
        (|m| m.kinds.clear(), 400, "no kind"),
        (|m| m.stream.branch = "b".repeat(2000), 400, "1024 bytes"),
        (|m| m.files.push(m.files[0].clone()), 400, "twice"),
        (|m| m.files[0].blake3 = "../x".into(), 400, "hexadecimal"),
        (
            |m| (m.files[1].blake3, m.files[1].size) = (m.files[0].blake3.clone(), 0),
            400,
            "one hash and two sizes",
        ),
        (|m| m.files[0].size = 2_097_153, 413, "2097153 bytes"),
        (|m| m.files[0].size = u64::MAX, 413, "GOOSY_MAX_TOTAL_BYTES"),
    ];
    for (change, status, expected) in cases {
        let project = Project::of(&[("a.py", "x"), ("b.py", "y")]).but(change);
        let parts = [
            ("manifest", &*project.manifest_json()),
            ("bundle", &*project.bundle(&[])),
        ];
        let plan = client
            .send("POST", "/api/v1/scans/plan", project.manifest_json())
            .await;
        for reply in [plan, client.multipart("", &parts).await] {
            let error = reply.fails(
                status,
                if status == 400 {
                    InvalidArgument
                } else {
                    TooLarge
                },
            );
            assert!(error.message.contains(expected), "{expected}: {error}");
        }
    }
    client
        .multipart("", &[("bundle", &vec![0; 4 << 20])])
        .await
        .fails(413, TooLarge);
    for parts in [
        &[("manifest", CODE)][..],
        &[("archive", CODE)],
        &[("bundle", CODE); 2],
    ] {
        client
            .multipart("", parts)
            .await
            .fails(400, InvalidArgument);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn secrets_that_a_client_sends_are_reported_and_never_stored() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    let code = format!("# stored marker\nKEY = '{}'\n", secret(1));
    let env = format!("# withheld marker\nGITHUB_TOKEN={}\n", secret(2));
    let project = Project::of(&[("a.py", &code), (".env", &env)]);
    let everything = Vec::from_iter(
        project
            .manifest
            .files
            .iter()
            .map(|file| file.blake3.clone()),
    );
    let parts = [
        ("manifest", &*project.manifest_json()),
        ("bundle", &*project.bundle(&everything)),
    ];
    let scan = client
        .status(&client.multipart("", &parts).await.json(), 50)
        .await;
    assert_eq!(
        scan.coverage.as_ref().unwrap().excluded[&Exclusion::CredentialFile],
        1
    );

    let mut snippets = Vec::new();
    for finding in client.findings(&scan).await {
        let detail: FindingDetail = client
            .get(&format!("/api/v1/findings/{}", finding.id))
            .await
            .json();
        snippets.push(detail.snippet.map(|snippet| snippet.text));
    }
    let masked = code.replace(&secret(1), &"X".repeat(40));
    assert_eq!(snippets, [None, Some(masked.trim_end().to_owned())]);
    platform.shutdown().await;
    assert!(home.stores("stored marker"));
    for hidden in [&secret(1), &secret(2), "withheld marker"] {
        assert!(!home.stores(hidden), "{hidden}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ordinary_tar_of_a_checkout_is_scanned_without_a_manifest() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let windows = format!("\u{feff}{}", INJECTION.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    let bundle = gzip(&tar(&[
        (XGlobalHeader, "pax_global_header", b"14 comment=ab\n"),
        (Directory, "./", b""),
        (Regular, "./.git/hooks/a.py", INJECTION.as_bytes()),
        (Regular, "./node_modules/p/index.js", b"1"),
        (Symlink, "./node_modules/.bin/p", b""),
        (Directory, "./src/", b""),
        (Regular, "./src/._app.py", b"\0\x05\x16"),
        (Regular, "./src/app.py", &utf16),
        (Regular, "./src/latin.py", b"# caf\xe9\n"),
        (Regular, "./src/big.py", &vec![b'#'; 3 << 20]),
        (Regular, "./logo.png", b"\x89PNG\0"),
    ]));
    for (query, new) in [("", 1), ("", 1), ("?project=p", 1), ("?project=p", 0)] {
        let scan: Scan = client.multipart(query, &[("bundle", &bundle)]).await.json();
        let scan = client.status(&scan, 50).await;
        let findings = client.findings(&scan).await;
        let places = Vec::from_iter(findings.iter().map(|f| (f.path.as_str(), f.line)));
        assert_eq!(places, [("src/app.py", 10)]);
        assert_eq!(scan.summary.unwrap().new, new);
        let coverage = scan.coverage.unwrap();
        assert_eq!(coverage.files_analyzed, 2);
        assert_eq!(
            Vec::from_iter(coverage.gaps.iter().map(|gap| &gap.path)),
            ["src/big.py"]
        );
        let excluded = [
            (Exclusion::Binary, 1),
            (Exclusion::TooLarge, 1),
            (Exclusion::Vendored, 2),
        ];
        assert_eq!(coverage.excluded, excluded.into());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_upload_is_one_scan() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let (keyed, project) = (
        client.with("idempotency-key", "once"),
        Project::leaking(&["a.py"]),
    );
    let (first, second) = tokio::join!(keyed.start(&project), keyed.start(&project));
    assert_eq!(first.scan_id, second.scan_id);
    assert_ne!(client.start(&project).await.scan_id, first.scan_id);
    let error = keyed
        .upload(&Project::leaking(&["b.py"]))
        .await
        .fails(400, InvalidArgument);
    assert!(error.message.contains("different scan"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_secret_that_a_bare_upload_moves_into_dist_is_found_and_not_fixed() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let leak = format!("TOKEN={}\n", secret(1));
    for path in ["deploy.sh", "dist/deploy.sh"] {
        let bundle = tar(&[(Regular, "a.py", b""), (Regular, path, leak.as_bytes())]);
        let parts = [("bundle", &zstd(&bundle)[..])];
        let scan = client.multipart("?project=shop", &parts).await.json();
        let scan = client.status(&scan, 30).await;
        assert_eq!(client.findings(&scan).await[0].path.as_str(), path);
        assert_eq!(scan.summary.unwrap().fixed, 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bare_upload_is_selected_as_a_client_selects() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let php = b"<?php system($_GET['c']);";
    let cells = serde_json::json!({ "cells": [
        { "cell_type": "code", "source": INJECTION, "outputs": [format!("TOKEN={}", secret(1))] },
    ] });
    let notebook = cells.to_string();
    let bundle = tar(&[
        (Regular, "vendor/own.py", INJECTION.as_bytes()),
        (Regular, "a.py", b"import vendor.own"),
        (Regular, "shop/vendor/views.py", INJECTION.as_bytes()),
        (Regular, "dist/a.php", php),
        (Regular, "a.ipynb", notebook.as_bytes()),
        (Regular, "damaged.ipynb", b"{"),
        (Regular, "third_party/unused.py", INJECTION.as_bytes()),
        (Regular, "site/vendor/a/b.php", php),
        (Regular, "site/vendor/autoload.php", php),
        (Regular, "site/composer.json", b"{}"),
        (Symlink, "env/lib64", b""),
        (Regular, "env/pyvenv.cfg", b""),
    ]);
    let scan = client.multipart("", &[("bundle", &zstd(&bundle))]).await;
    let scan = client.status(&scan.json(), 50).await;
    let findings = client.findings(&scan).await;
    let mut found = Vec::from_iter(findings.iter().map(|it| (it.path.as_str(), it.kind)));
    found.sort();
    let expected = [
        ("a.ipynb", Kind::Code),
        ("a.ipynb", Kind::Secret),
        ("dist/a.php", Kind::Code),
        ("shop/vendor/views.py", Kind::Code),
        ("vendor/own.py", Kind::Code),
    ];
    assert_eq!(found, expected);
    let coverage = scan.coverage.unwrap();
    assert_eq!(coverage.excluded[&Exclusion::Vendored], 4);
    let gaps = Vec::from_iter(coverage.gaps.iter().map(|gap| &gap.path));
    assert_eq!(gaps, ["damaged.ipynb"]);
}
