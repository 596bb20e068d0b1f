//! A file that declares dependencies is read, or is a gap; and what is private is told.

use goosy_advisories::Privacy;

use crate::{check, read};

#[test]
fn newer_lockfiles_of_javascript() {
    let bun = r#"{ "lockfileVersion": 1,
  "workspaces": { "": { "dependencies": { "a": "^1" }, "devDependencies": { "@s/b": "^2" }, }, },
  "packages": {
    "a": ["a@1.0.0", "", { "dependencies": { "c": "^3" } }, "sha512-"],
    "@s/b": ["@s/b@2.0.0", "", { "dependencies": { "c": "^4" } }, "sha512-"],
    "c": ["c@3.0.0", "", {}, "sha512-"],
    "@s/b/c": ["c@4.0.0", "", {}, "sha512-"],
    "own": ["own@workspace:own"],
  },
}"#;
    check(
        &[
            ("bun.lock", bun),
            ("package.json", r#"{ "dependencies": { "a": "^1" } }"#),
        ],
        "bun.lock:5 @s/b 2.0.0 direct dev
        bun.lock:4 a 1.0.0 direct prod
        bun.lock:6 c 3.0.0 transitive prod
        bun.lock:7 c 4.0.0 transitive dev",
    );
    let yarn = r#"{ "__metadata": { "version": 9 }, "entries": {
    "a@npm:^1": { "resolution": { "resolution": "a@npm:1.0.0", "version": "1.0.0", "dependencies": { "c": "^3" } } },
    "c@npm:^3, c@npm:3.0.0": { "resolution": { "resolution": "c@npm:3.0.0", "version": "3.0.0" } } } }"#;
    check(
        &[
            ("yarn.lock", yarn),
            ("package.json", r#"{ "dependencies": { "a": "^1" } }"#),
        ],
        "yarn.lock:2 a 1.0.0 direct prod\nyarn.lock:3 c 3.0.0 transitive prod",
    );
    let npm = r#"{ "lockfileVersion": 4, "packages": { "node_modules/a": { "version": "1.0.0", "patched": {} } } }"#;
    check(
        &[("package-lock.json", npm)],
        "package-lock.json:1 a 1.0.0 transitive prod",
    );
}

#[test]
fn pythons_other_files() {
    for (name, text, expected) in [
        (
            "pylock.web.toml",
            "lock-version = '1.0'\n[[packages]]\nname = 'a'\nversion = '1.0'\n[[packages]]\nname = 'own'\ndirectory = { path = '.' }",
            "@:3 a 1.0",
        ),
        (
            "pdm.lock",
            "[metadata]\nlock_version = '4.5.0'\n[[package]]\nname = 'a'\nversion = '1.0'\ngroups = ['dev']",
            "@:4 a 1.0 dev",
        ),
        (
            "setup.cfg",
            "[options]\nzip_safe = no\ninstall_requires =\n  # why\n  a==1.0  # old\n  b>=2\n[flake8]\nignore =\n  E1",
            "@:5 a 1.0 direct prod\n? @:6 b >=2",
        ),
        (
            "setup.py",
            "NEEDS = [\n  'a[x]==1.0',  # it's old\n]\nsetup(install_requires=NEEDS)",
            "@:2 a 1.0 direct prod",
        ),
        ("setup.py", "setup(install_requires=read())", "! @"),
        ("setup.py", "setup(name='a')", ""),
        (
            "environment.yml",
            "dependencies:\n  - python=3.9\n  - main::a=1.0.2=py39\n  - b=1.2\n  - pip:\n    - c==3.0\n    - -e .",
            "@:3 a 1.0.2 direct prod\n@:6 c 3.0 direct prod\n? @:4 b =1.2",
        ),
        (
            "environment-dev.yaml",
            "dependencies:\n  - a==1.0",
            "@:2 a 1.0 direct dev",
        ),
        (
            "requirements.in",
            "a==1.0\nb",
            "@:1 a 1.0 direct prod\n? @:2 b",
        ),
        ("constraints.txt", "a==1.0", "@:1 a 1.0 direct prod"),
        ("constraints.txt", "Limits\nNo more than two.", ""),
        (
            "dev-pylock.toml",
            "lock-version = '1.0'\n[[packages]]\nname = 'a'\nversion = '1'",
            "@:3 a 1",
        ),
        (
            "pylock.toml",
            "lock-version = '1.0'\n[[packages]]\nname = 'é a'\nversion = '1'",
            "! @",
        ),
        (
            "pylock.toml",
            "lock-version = '1.0'\n[[packages]]\nname = ''\nversion = '1'",
            "! @",
        ),
        ("a.py.lock", "[[package]]", "! @"),
        ("environment.yml", "region: {{ name }}", ""),
        (
            "requirements/prod/base.txt",
            "a==1.0",
            "@:1 a 1.0 direct prod",
        ),
        (
            "Pipfile",
            "[packages]\na = '==1.0'\nb = '*'",
            "@:2 a 1.0 direct prod\n? @:3 b *",
        ),
    ] {
        check(&[(name, text)], &expected.replace('@', name));
    }
}

#[test]
fn manifests_without_a_lockfile() {
    let boot = "<project><parent><groupId>org.springframework.boot</groupId>
<artifactId>spring-boot-starter-parent</artifactId><version>2.5.0</version></parent>
<groupId>com.acme</groupId><version>2.14.1</version><dependencies>
<dependency><groupId>org.springframework.boot</groupId><artifactId>web</artifactId></dependency>
<dependency><groupId>org.yaml</groupId><artifactId>snakeyaml</artifactId></dependency>
<dependency><groupId>org.log</groupId><artifactId>core</artifactId><version>${project.version}</version></dependency>
<dependency><groupId>com.acme</groupId><artifactId>own</artifactId><version>${project.version}</version></dependency>
</dependencies></project>";
    for (name, text, expected) in [
        (
            "pom.xml",
            boot,
            "@:6 org.log:core 2.14.1 direct prod
            @:4 org.springframework.boot:web 2.5.0 direct prod
            ? @:5 org.yaml:snakeyaml
            ! @",
        ),
        (
            "gradle/libs.versions.toml",
            "[versions]\nv = { strictly = '2.0' }\n[libraries]\na = 'g:a:1.0'\nb = { module = 'g:b', version.ref = 'v' }\nc = { group = 'g', name = 'c', version = '3.+' }",
            "@:4 g:a 1.0 direct prod\n@:5 g:b 2.0 direct prod\n? @:6 g:c 3.+",
        ),
        (
            "build.gradle",
            "ext { v = '2.0' }\ndependencies {\n  implementation \"g:a:$v\"\n  testImplementation(group: 'g', name: 'b', version: '1.0')\n  implementation project(':own')\n}",
            "@:3 g:a 2.0 direct prod\n@:4 g:b 1.0 direct dev",
        ),
        ("go.mod", "module a\ngo 1.21", "@:2 stdlib 1.21.0 direct"),
        (
            "Gemfile",
            "gem 'a', '1.0'\ngem 'b', '~> 2'",
            "@:1 a 1.0 direct\n? @:2 b ~> 2",
        ),
        (
            "a.gemspec",
            "s.add_dependency 'a', '1.0'\n# s.add_dependency 'x'\ns.add_runtime_dependency(%q<b>.freeze, [\"~> 2\"])\ns.add_development_dependency(\n  'c', '= 3')",
            "@:1 a 1.0 direct prod\n@:5 c 3 direct dev\n? @:3 b ~> 2",
        ),
        ("a.gemspec", "GEMS.each { |it| s.add_dependency it }", "! @"),
        (
            "Cargo.toml",
            "[dependencies]\na = '=1.0.0'\nb = '1'",
            "@:2 a 1.0.0 direct prod\n? @:3 b 1",
        ),
        (
            "composer.json",
            r#"{ "require": { "php": "8", "v/a": "1.0.0" } }"#,
            "@:1 v/a 1.0.0 direct prod",
        ),
        (
            "App.csproj",
            r#"<PackageReference Include="A" Version="1.0" />"#,
            "! @",
        ),
        ("App.csproj", "<Project />", ""),
        (
            "build.gradle",
            "buildscript { dependencies { classpath 'g:a:1' } }\napi 'g:b:1',\n  'g:c:1'\napi(\n  'g:d:1'\n)",
            "@:1 g:a 1 direct dev\n@:2 g:b 1 direct prod\n@:3 g:c 1 direct prod\n@:5 g:d 1 direct prod",
        ),
        (
            "Gemfile",
            "group(:a) { gem 'a', '1' }\n# { gem 'b', '1' }",
            "@:1 a 1 direct",
        ),
        ("Requirements.TXT", "a==1", "@:1 a 1 direct prod"),
        (
            "pyproject.toml",
            "[build-system]\nrequires = ['a==1', 'b']\n[tool.uv]\ndev-dependencies = ['c==1']",
            "@:2 a 1 direct dev\n@:4 c 1 direct dev",
        ),
        (
            "pom-web.xml",
            "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId><version>1</version></dependency></dependencies></project>",
            "@:1 g:a 1 direct prod",
        ),
        ("pubspec.yaml", "dependencies:\n  a: 1.0.0", "! @"),
        ("Package.swift", ".package(url: a, exact: b)", "! @"),
        ("Package.swift", "let package = Package()", ""),
        (
            "gradle/web.gradle",
            "implementation 'g:a:1.0'",
            "@:1 g:a 1.0 direct prod",
        ),
        (
            "Gemfile.next.lock",
            "GEM\n  specs:\n    a (1.0)\n\nDEPENDENCIES\n  a\n",
            "@:3 a 1.0 direct",
        ),
        (
            "deno.json",
            r#"{ "imports": { "a": "npm:a@1.0.0" } }"#,
            "! @",
        ),
        (
            "pyproject.toml",
            "[tool.setuptools.dynamic]\ndependencies = { file = ['deps.txt'] }",
            "! @",
        ),
        (
            "dependencies.gradle",
            "implementation 'g:a:1.0'",
            "@:1 g:a 1.0 direct prod",
        ),
    ] {
        check(&[(name, text)], &expected.replace('@', name));
    }
    let lock = "[[package]]\nname = 'own'\nversion = '1.0.0'\n";
    let manifest = "[dependencies]\nb = '1'";
    check(
        &[
            ("a/Cargo.lock", lock),
            ("a/b/Cargo.toml", manifest),
            ("c/Cargo.toml", manifest),
        ],
        "? c/Cargo.toml:2 b 1",
    );
}

#[test]
fn a_version_in_gradles_properties_is_read_or_else_a_gap() {
    let build = ("app/build.gradle", "implementation \"g:a:${v}\"");
    check(
        &[build, ("gradle.properties", "v=2.0\n")],
        "app/build.gradle:1 g:a 2.0 direct prod",
    );
    check(
        &[build, ("build.gradle", "ext.v = '2.0'")],
        "app/build.gradle:1 g:a 2.0 direct prod",
    );
    check(
        &[build, ("build.gradle", "ext.v = versionOf('b')")],
        "? app/build.gradle:1 g:a ${v}",
    );
    let gaps = read(&[build]).gaps;
    assert!(
        gaps[0].reason.contains("line 1 uses v, which no"),
        "{gaps:?}"
    );
}

#[test]
fn an_input_yields_to_what_is_compiled_from_it() {
    let input = ("requirements.in", "a==1.0\nb");
    for (name, header) in [
        ("requirements.txt", "#"),
        ("requirements-linux.txt", "# pip-compile requirements.in"),
    ] {
        let expected = format!("{name}:2 a 1.0 direct prod\n{name}:3 b 2 direct prod");
        check(
            &[input, (name, &format!("{header}\na==1.0\nb==2"))],
            &expected,
        );
    }
    for other in [
        ("requirements.txt", "-r requirements.in"),
        ("requirements.txt", ""),
    ] {
        check(
            &[input, other],
            "requirements.in:1 a 1.0 direct prod\n? requirements.in:2 b",
        );
    }
}

#[test]
fn maven_marks_the_groups_of_a_private_repository() {
    let pom = |url: &str| {
        let dependency = |group| {
            format!(
                "<dependency><groupId>{group}</groupId><artifactId>a</artifactId><version>1</version></dependency>"
            )
        };
        format!(
            "<project><groupId>com.acme.shop</groupId><repositories><repository><url>{url}</url></repository></repositories><dependencies>{}</dependencies></project>",
            ["com.acme.lib", "com.acmeish", "org.log"]
                .map(dependency)
                .concat()
        )
    };
    let gradle = |rest: &str| {
        format!("{rest}\nimplementation 'com.acme.lib:a:1'\nimplementation 'org.log:a:1'")
    };
    let filtered =
        "maven { url 'https://maven.internal'\n content { includeGroup 'com.acme.lib' } }
        mavenCentral { content { includeGroup 'org.log' } }";
    for (name, text, is_marked) in [
        ("pom.xml", pom("https://maven.internal/a"), true),
        ("pom.xml", pom("https://repo.spring.io/milestone"), false),
        ("build.gradle", gradle(filtered), true),
        (
            "build.gradle",
            gradle("group = 'com.acme'\nmaven(\"https://maven.internal\")"),
            true,
        ),
        (
            "build.gradle",
            gradle("group = 'com.acme'\nmavenCentral()"),
            false,
        ),
    ] {
        let packages = read(&[(name, &text)]).packages;
        assert!(packages.len() > 1, "{text}");
        for package in packages {
            let is_private = is_marked && package.release.name == "com.acme.lib:a";
            assert_eq!(package.privacy == Privacy::Private, is_private, "{text}");
        }
    }
}

#[test]
fn a_private_index_holds_for_all_that_pip_installs_with_it() {
    use Privacy::{Public, Unknown};
    for (option, expected) in [
        ("--index-url https://py.internal/simple", Unknown),
        ("--extra-index-url=https://u:p@py.internal:8443", Unknown),
        ("-i ${INDEX}", Unknown),
        ("-i https://pypi.org/simple", Public),
        (
            "--extra-index-url https://download.pytorch.org/whl/cpu",
            Public,
        ),
    ] {
        let inventory = read(&[
            ("base.txt", "a==1"),
            ("docs/requirements.txt", "b==1"),
            ("requirements.txt", &format!("{option}\n-r base.txt\nc==1")),
        ]);
        let privacy = Vec::from_iter(inventory.packages.iter().map(|it| it.privacy));
        assert_eq!(privacy, [expected, Public, expected], "{option}");
    }
}

#[test]
fn what_the_project_marks_as_its_own_is_private_and_what_a_mirror_serves_is_not() {
    let uv = |sources: [&str; 2]| {
        let package = |(name, source)| {
            format!("[[package]]\nname = '{name}'\nversion = '1'\nsource = {{ {source} }}\n")
        };
        format!(
            "version = 1\n{}",
            String::from_iter(["open", "own"].into_iter().zip(sources).map(package))
        )
    };
    let (public, inside) = (
        "registry = 'https://pypi.org/simple'",
        "registry = 'https://index.internal'",
    );
    let npm = r#"{ "lockfileVersion": 3, "packages": {
        "node_modules/@acme/a": { "version": "1.0.0" }, "node_modules/@acme-not/a": { "version": "1.0.0" },
        "node_modules/open": { "version": "1.0.0", "resolved": "https://mirror.internal/open.tgz" },
        "node_modules/own": { "version": "1.0.0", "resolved": "git+ssh://git@git.internal/own.git#1" } } }"#;
    let gems = "GIT\n  remote: a\n  specs:\n    own (1)\nGEM\n  remote: https://mirror.internal/\n  specs:\n    open (1)\n";
    let poetry = "[tool.poetry.dependencies]\nopen = '1'\nown = { version = '1', source = 'acme' }";
    let named = "[project]\ndependencies = ['open==1', 'own==1']\n[tool.uv.sources]\nown = { index = 'acme' }";
    for (name, text, expected) in [
        ("uv.lock", uv([public, inside]), &["own"][..]),
        ("uv.lock", uv([inside, inside]), &[]),
        (
            "uv.lock",
            uv([inside, "git = 'ssh://git.internal/own'"]),
            &["own"],
        ),
        ("package-lock.json", npm.into(), &["@acme/a", "own"]),
        ("Gemfile.lock", gems.into(), &["own"]),
        ("pyproject.toml", poetry.into(), &["own"]),
        ("pyproject.toml", named.into(), &["own"]),
    ] {
        let packages = read(&[(name, &text)]).packages;
        assert!(
            packages.iter().any(|it| it.release.name == "open"),
            "{text}"
        );
        let private = packages.iter().filter(|it| it.privacy == Privacy::Private);
        assert_eq!(
            Vec::from_iter(private.map(|it| &it.release.name)),
            expected,
            "{text}"
        );
    }
}
