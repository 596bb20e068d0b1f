//! Lockfiles with any damage: none brings the reader down, or makes it point outside the file.

use goosy_advisories::Upgrade;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::read;

/// Each lists one package, at 1.2.3.
#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    ("package-lock.json", "{\"lockfileVersion\":3,\"packages\":{\n\"node_modules/a\":{\"license\":\"é\",\"version\":\"1.2.3\"}}}"),
    ("package.json", "{\"dependencies\":{\n\"a\":\"1.2.3\"}}"),
    ("yarn.lock", "# yarn lockfile v1\n\"@a/b@^1\", \"@a/b@^1.2\":\n  version \"1.2.3\"\n"),
    ("pnpm-lock.yaml", "lockfileVersion: '9.0'\npackages:\n  '@a/b@1.2.3':\n    resolution: {integrity: x}\n"),
    ("requirements.txt", "# é\na[b]==1.2.3 ; os_name == 'posix' \\\n  --hash=sha256:00\n"),
    ("pyproject.toml", "[project]\ndependencies = [\n  'a==1.2.3',\n]\n"),
    ("Pipfile.lock", "{\"_meta\":{\"pipfile-spec\":6},\"default\":{\n\"a\":{\"version\":\"==1.2.3\"}}}"),
    ("poetry.lock", "[[package]]\nname = 'a'\nversion = '1.2.3'\n[metadata]\nlock-version = '2.0'\n"),
    ("uv.lock", "version = 1\n[[package]]\nname = 'a'\nversion = '1.2.3'\nsource = { registry = 'https://index.example' }\n"),
    ("go.mod", "module m\nrequire (\n\tgo.example/a v1.2.3 // indirect\n)\n"),
    ("Cargo.lock", "version = 4\n[[package]]\nname = 'a'\nversion = '1.2.3'\nsource = 'registry+https://github.com/rust-lang/crates.io-index'\n"),
    ("Gemfile.lock", "GEM\n  remote: https://gems.example/\n  specs:\n    a (1.2.3)\n\nDEPENDENCIES\n  a\n"),
    ("composer.lock", "{\"packages\":[\n{\"name\":\"a/b\",\"version\":\"v1.2.3\"}]}"),
    ("pom.xml", "<project><properties><v>1.2.3</v></properties><dependencies>\n<dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version></dependency></dependencies></project>"),
    ("gradle.lockfile", "g:a:1.2.3=compileClasspath\nempty=\n"),
];

const SPLINTERS: &[&str] = &[
    "",
    "\n",
    "\r",
    " ",
    "\t",
    "é",
    "中",
    "\u{feff}",
    "\u{2028}",
    "\"",
    "'",
    "\\",
    "\\\n",
    "@",
    ":",
    "=",
    "(",
    ")",
    "[",
    "{",
    "}",
    "#",
    "//",
    "${v}",
    "&#233;",
    "\\u00e9",
    "-",
    "99999999999999999999",
];

#[test]
fn each_is_read_while_it_is_whole() {
    for file in FILES {
        let packages = read(&[*file]).packages;
        let versions = Vec::from_iter(packages.iter().map(|it| &it.release.version));
        assert!(
            matches!(versions[..], [one] if one.ends_with("1.2.3")),
            "{file:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_place_that_is_reported_is_in_the_file(
        (name, whole) in select(FILES),
        blows in prop::collection::vec((any::<Index>(), 0..4_usize, select(SPLINTERS)), 1..4),
    ) {
        let mut chars = Vec::from_iter(whole.chars());
        for (at, length, splinter) in blows {
            let at = at.index(chars.len());
            chars.splice(at..chars.len().min(at + length), splinter.chars());
        }
        let text = String::from_iter(chars);
        let lines = Vec::from_iter(text.split('\n'));
        for package in read(&[(name, &text)]).packages {
            let line = lines.get(package.line as usize - 1);
            prop_assert!(line.is_some_and(|it| package.columns.end as usize <= it.chars().count() + 1));
            if let Some(Upgrade::Edit(_, bytes)) = Upgrade::new(&package, &text, "9.9.9") {
                let replaced = text.get(bytes).map(|it| it.trim_start_matches('v'));
                prop_assert_eq!(replaced, Some(package.release.version.trim_start_matches('v')));
            }
        }
    }
}
