//! Go, Cargo, Bundler, Composer, Maven and Gradle.

use crate::{check, upgrade};

const SUM: &str = "a.example/web v1.0.0 h1:a
a.example/deep v1.9.0 h1:a
a.example/deep v1.10.0 h1:a
a.example/deep v1.11.0/go.mod h1:a
";

#[test]
fn go_mod_applies_its_replacements() {
    let text = "module a.example/own
go 1.21
toolchain go1.22.3
require (
	a.example/web v1.0.0
	a.example/forked v1.0.0 // indirect
	a.example/local v1.0.0
)
replace a.example/forked => b.example/fork v2.0.0+incompatible
replace (
	a.example/web v0.9.0 => a.example/web v0.9.1
	a.example/local => ../local
)
";
    let files = [("go.mod", text), ("go.sum", SUM)];
    check(
        &files,
        "go.mod:5 a.example/web 1.0.0 direct
         go.mod:9 b.example/fork 2.0.0+incompatible transitive
         go.mod:3 stdlib 1.22.3 direct",
    );
    assert_eq!(
        upgrade(&files, "a.example/web").unwrap(),
        "go get a.example/web@v9.9.9 && go mod tidy"
    );
    assert_eq!(upgrade(&files, "b.example/fork"), None);
}

#[test]
fn go_sum_fills_in_what_an_old_go_mod_leaves_out() {
    check(
        &[
            ("go.mod", "go 1.16\nrequire a.example/web v1.0.0\n"),
            ("go.sum", SUM),
        ],
        "go.mod:2 a.example/web 1.0.0 direct\ngo.mod:1 stdlib 1.16.0 direct\ngo.sum:3 a.example/deep 1.10.0 transitive",
    );
}

#[test]
fn cargo_tells_versions_of_one_crate_apart() {
    let text = "version = 4
[[package]]
name = 'own'
version = '0.1.0'
dependencies = ['web 2.0.0']
[[package]]
name = 'web'
version = '1.0.0'
source = 'registry+r'
[[package]]
name = 'web'
version = '2.0.0'
source = 'registry+r'
";
    let files = [("Cargo.lock", text)];
    check(
        &files,
        "Cargo.lock:7 web 1.0.0 transitive\nCargo.lock:11 web 2.0.0 direct",
    );
    assert_eq!(
        upgrade(&files, "web").unwrap(),
        "cargo update web@1.0.0 --precise 9.9.9"
    );
}

#[test]
fn bundler_drops_platforms_and_own_gems() {
    let text = "PATH
  remote: .
  specs:
    own (0.1.0)

GEM
  remote: https://gems.example/
  specs:
    deep (1.13.3-arm64-darwin)
    deep (1.13.3-x86_64-linux)
    web (7.0.2.2)
      deep (~> 1.6)

DEPENDENCIES
  own!
  web (~> 7.0)

CHECKSUMS
  web (7.0.2.2) sha256=aa

BUNDLED WITH
   2.6.2
";
    check(
        &[("Gemfile.lock", text)],
        "Gemfile.lock:9 deep 1.13.3 transitive\nGemfile.lock:11 web 7.0.2.2 direct",
    );
}

#[test]
fn composer_leaves_branches_unresolved() {
    let lock = r#"{ "packages": [
        { "name": "a\/web", "version": "v1.0.0" },
        { "name": "a/edge", "version": "dev-main" } ], "packages-dev": [
        { "name": "a/deep", "version": "2.0" } ] }"#;
    check(
        &[
            ("composer.lock", lock),
            ("composer.json", r#"{ "require": { "a/web": "^1" } }"#),
        ],
        "composer.lock:4 a/deep 2.0 transitive dev
         composer.lock:2 a/web v1.0.0 direct prod
         ? composer.lock:3 a/edge dev-main",
    );
}

#[test]
fn gradle_tells_tests_by_their_configurations() {
    check(
        &[(
            "gradle.lockfile",
            "# generated\ng:tester:3=testCompileClasspath\ng:web:1=runtimeClasspath,testRuntimeClasspath\nempty=\n",
        )],
        "gradle.lockfile:2 g:tester 3 dev\ngradle.lockfile:3 g:web 1 prod",
    );
}

#[test]
fn maven_follows_properties_and_parents() {
    let parent = "<project><artifactId>top</artifactId><groupId>g</groupId>
  <properties><web>${base}</web><base> 1.0 </base><loop>${loop}x</loop></properties>
  <dependencyManagement><dependencies>
    <dependency><groupId>g</groupId><artifactId>managed</artifactId><version>2</version></dependency>
  </dependencies></dependencyManagement></project>";
    let child = "<project xmlns='urn:pom'><parent><artifactId>top</artifactId></parent><dependencies>
    <dependency><groupId>${project.groupId}</groupId><artifactId>web</artifactId><version>${web}</version></dependency>
    <dependency><groupId>g</groupId><artifactId>managed</artifactId></dependency>
    <dependency><groupId>g</groupId><artifactId>tester</artifactId><version>[3]</version><scope>test</scope></dependency>
    <dependency><groupId>g</groupId><artifactId>ranged</artifactId><version>[1,2)</version></dependency>
    <dependency><groupId>g</groupId><artifactId>unknown</artifactId><version>${other}</version></dependency>
    <dependency><groupId>g</groupId><artifactId>endless</artifactId><version>${loop}</version></dependency>
    <!-- <dependency><groupId>g</groupId><artifactId>gone</artifactId><version>1</version></dependency> -->
    </dependencies></project>";
    let files = [("pom.xml", parent), ("app/pom.xml", child)];
    check(
        &files,
        "app/pom.xml:4 g:tester 3 direct dev
         app/pom.xml:2 g:web 1.0 direct prod
         pom.xml:4 g:managed 2
         ? app/pom.xml:5 g:ranged [1,2)
         ? app/pom.xml:6 g:unknown ${other}
         ? app/pom.xml:7 g:endless ${loop}",
    );
    assert_eq!(
        upgrade(&files, "g:web").unwrap(),
        parent.replace("1.0", "9.9.9")
    );
}
