//! Uploads that no honest client makes.

use serde_json::{Value, json};
use tar::EntryType::{self, Char, Fifo, GNULongName, GNUSparse, Link, Regular, Symlink};

use super::client::{Answer, Client, bearer, json_of, refused};
use super::ledger::{Ledger, forbid, presume};
use crate::harness::{INJECTION, files_in, secret};

impl Client {
    pub(super) fn sends_archives(&self, ledger: &mut Ledger) {
        ledger.group = "client: archives";
        let machine = &self.platform.machine;
        let planted = machine.outside("planted.py");
        let (absolute, code) = (planted.to_str().unwrap(), INJECTION.as_bytes());
        let file = |name: &str| entry(Regular, name, code.len() as u64, code);
        let special = |kind| pack([entry(kind, "a.py", 0, b""), file("b.py")]);
        let whole = pack([file("a.py")]);
        let long_name = entry(GNULongName, "././@LongLink", 2 << 20, &vec![b'a'; 2 << 20]);
        let hidden_climb = entry(GNULongName, "././@LongLink", 13, b"../planted.py");
        for (name, bundle) in [
            ("a path that climbs", pack([file("../../planted.py")])),
            ("an absolute path", pack([file(absolute)])),
            ("a climb in a long name", pack([hidden_climb, file("a.py")])),
            ("a path twice", pack([file("a.py"), file("./a.py")])),
            ("a symbolic link", special(Symlink)),
            ("a hard link", special(Link)),
            ("a device", special(Char)),
            ("a FIFO", special(Fifo)),
            ("a sparse file", special(GNUSparse)),
            (
                "a file that claims a terabyte",
                pack([entry(Regular, "a.py", 1 << 40, b"")]),
            ),
            ("a name of 2 MiB", pack([long_name, file("a.py")])),
            (
                "a gigabyte of padding",
                [whole.clone(), pack([vec![0; 1 << 20]]).repeat(1024)].concat(),
            ),
            ("an archive cut short", whole[..whole.len() / 2].to_vec()),
            ("an archive in an archive", pack([whole.clone()])),
            ("no archive", b"PK\x03\x04".to_vec()),
        ] {
            ledger.attack(name, || {
                let answer = self.upload(&[("bundle", &bundle)]);
                forbid(planted.exists(), "a file was written")?;
                refused(&answer, &[400, 413])
            });
        }
        let other = INJECTION.replace("ping", "pong");
        for (name, listed) in [
            ("a file under another's hash", manifest("a.py", &other)),
            ("a file that is not listed", manifest("b.py", INJECTION)),
        ] {
            let parts = [("manifest", listed.as_bytes()), ("bundle", &whole)];
            ledger.attack(name, || refused(&self.upload(&parts), &[400]));
        }
        for (name, first_size, bundle) in [
            (
                "an uploaded file, 19,999 times with no size",
                code.len(),
                &whole,
            ),
            ("a stored file, 19,999 times with no size", 0, &pack([])),
        ] {
            ledger.attack(name, || {
                let honest = manifest("a.py", INJECTION);
                let control = self.upload(&[("manifest", honest.as_bytes()), ("bundle", &whole)]);
                presume(control.status() == 202, control.body())?;
                let mut listed: Value = serde_json::from_str(&honest).unwrap();
                let hash = listed["files"][0]["blake3"].clone();
                let file =
                    |path: String, size| json!({ "path": path, "size": size, "blake3": hash });
                let copies = (1..19_999).map(|n| file(format!("{n}.py"), 0));
                listed["files"] = copies.chain([file("a.py".into(), first_size)]).collect();
                let listed = listed.to_string();
                let answer = self.upload(&[("manifest", listed.as_bytes()), ("bundle", bundle)]);
                let said = refused(&answer, &[400])?;
                presume(answer.body().contains("size"), answer.body()).map(|()| said)
            });
        }
        ledger.attack("secrets that were not masked", || {
            let line = format!("GITHUB = '{}'\n", secret(2));
            let leak = |name| entry(Regular, name, line.len() as u64, line.as_bytes());
            let answer = self.upload(&[("bundle", &pack([leak("a.py"), leak(".env")]))]);
            presume(answer.status() == 202, answer.body())?;
            let mut kept = files_in(&machine.outside("")).into_values();
            let holds = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(&secret(2));
            forbid(kept.any(holds), "one was stored or logged").map(|()| "masked".into())
        });
        ledger.legitimate("uploads a plain archive", || {
            let accepted = json_of(&self.upload(&[("bundle", &whole)]));
            let id = accepted["scan_id"].as_str().unwrap();
            let line = format!("GET /api/v1/scans/{id}?wait=50");
            let scan = json_of(&self.ask(&line, &[bearer(&self.rival)], ""));
            assert_eq!(scan["outcome"], "findings");
        });
    }

    /// As the other team.
    pub(super) fn upload(&self, parts: &[(&str, &[u8])]) -> Answer {
        let mut body = Vec::new();
        for (name, data) in parts {
            let head = format!("--part\r\nContent-Disposition: form-data; name={name:?}\r\n\r\n");
            body.extend([head.as_bytes(), data, b"\r\n"].concat());
        }
        body.extend(b"--part--\r\n");
        let kind = ("content-type", "multipart/form-data; boundary=part".into());
        self.ask(
            "POST /api/v1/scans/local",
            &[bearer(&self.rival), kind],
            body,
        )
    }
}

/// Of one file.
pub(super) fn manifest(path: &str, text: &str) -> String {
    let hash = blake3::hash(text.as_bytes()).to_string();
    let stream = json!({ "checkout": "a", "branch": "main", "default_branch": true });
    let files = json!([{ "path": path, "size": text.len(), "blake3": hash }]);
    json!({ "version": 1, "project": "a", "kinds": ["code"], "stream": stream, "files": files })
        .to_string()
}

/// With its name and size exactly as given, which `tar` would refuse to write.
fn entry(kind: EntryType, name: &str, size: u64, data: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_link_name_literal("../planted.py").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), data].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn pack<const N: usize>(entries: [Vec<u8>; N]) -> Vec<u8> {
    zstd::encode_all(&[entries.concat(), vec![0; 1024]].concat()[..], 1).unwrap()
}
