//! Whether code is read does not hang on its name, and what is not read is never clean or fixed.

use serde_json::{Value, json};

use crate::harness::{INJECTION, Sandbox, each, secret};

const SHELL: &str = "import os\ndef run(host):\n    os.system('ping ' + host)\n";
const EXPRESS: &str = "const app = require('express')();
app.get('/', (req, res) => require('child_process').exec(req.query.c));\n";
const SINATRA: &str = "require 'sinatra'\nget('/') { system(params[:c]) }";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";

fn committed(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox.commit();
    sandbox
}

fn places(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    Vec::from_iter(findings.map(|it| format!("{}:{}", it["path"].as_str().unwrap(), it["line"])))
}

fn calling(module: &str) -> String {
    let code = INJECTION.replace("import os", &format!("from {module} import run"));
    code.replace("os.system(command)", "run(host)")
}

#[test]
fn code_is_found_whatever_it_is_called() {
    let script = format!("#!/usr/bin/env python3.12\n{INJECTION}");
    let node = format!("#!/usr/bin/env -S node --no-warnings\n{EXPRESS}");
    let php = "<?php system($_GET['c']);";
    let go = "package build\nimport (\"net/http\"; \"os/exec\")
func H(w http.ResponseWriter, r *http.Request) { exec.Command(\"sh\", \"-c\", r.FormValue(\"c\")).Run() }";
    let pathed = format!("import sys\nsys.path.append('vendor')\n{}", calling("net"));
    for (files, expected) in [
        (&[("bin/serve", &*script)][..], "bin/serve:11"),
        (&[("run.cgi", &*node)], "run.cgi:3"),
        (&[("deploy.prod", &*script)], "deploy.prod:11"),
        (&[("build/serve", &*script)], "build/serve:11"),
        (&[("a.html", &format!("<p>\n{php} ?>"))], "a.html:2"),
        (
            &[("build/h.go", go), ("go.mod", "module a")],
            "build/h.go:3",
        ),
        (
            &[("app/pyvenv.cfg", ""), ("app/a.py", INJECTION)],
            "app/a.py:10",
        ),
        (
            &[("pyvenv.cfg", ""), ("lib/a.py", INJECTION)],
            "lib/a.py:10",
        ),
        (&[(".aws/deploy.php", php)], ".aws/deploy.php:1"),
        (
            &[("js/jquery-1.js", &format!("{EXPRESS}// Needs jQuery v3"))],
            "js/jquery-1.js:2",
        ),
        (&[("a.min.js", EXPRESS)], "a.min.js:2"),
        (
            &[("a.js", "require('./dist')"), ("dist/index.js", EXPRESS)],
            "dist/index.js:2",
        ),
        (
            &[("a.py", &calling("vendor.net")), ("vendor/net.py", SHELL)],
            "vendor/net.py:3",
        ),
        (&[("public/vendor/a.php", php)], "public/vendor/a.php:1"),
        (&[("public/test/a.php", php)], "public/test/a.php:1"),
        (&[("bin/console", php)], "bin/console:1"),
        (&[("head.tpl", php)], "head.tpl:1"),
        (&[("index", &format!("<h1>a</h1>\n{php}"))], "index:2"),
        (&[("Rakefile", SINATRA)], "Rakefile:2"),
        (&[("config.ru", SINATRA)], "config.ru:2"),
        (&[("a.gemspec", SINATRA)], "a.gemspec:2"),
        (&[("SConstruct", INJECTION)], "SConstruct:10"),
        (&[("Jakefile", EXPRESS)], "Jakefile:2"),
        (
            &[
                ("a.js", "require(\n  './vendor/h'\n)"),
                ("vendor/h.js", EXPRESS),
            ],
            "vendor/h.js:2",
        ),
        (
            &[
                ("package.json", r#"{"main": "dist/a.js"}"#),
                ("dist/a.js", EXPRESS),
            ],
            "dist/a.js:2",
        ),
        (
            &[
                ("package.json", r#"{"scripts": {"start": "node ./out/a"}}"#),
                ("out/a.js", EXPRESS),
            ],
            "out/a.js:2",
        ),
        (&[("a.py", &INJECTION.replace('\n', "\r"))], "a.py:10"),
        (
            &[("a.py", &pathed), ("vendor/net.py", SHELL)],
            "vendor/net.py:3",
        ),
        (
            &[
                ("Dockerfile", "FROM a\nUSER a\nENV PYTHONPATH=vendor"),
                ("a.py", &calling("net")),
                ("vendor/net.py", SHELL),
            ],
            "vendor/net.py:3",
        ),
        (
            &[
                (
                    "tsconfig.json",
                    r#"{"compilerOptions": {"paths": {"@v/*": ["./vendor/*"]}}}"#,
                ),
                ("a.ts", "import '@v/h'"),
                ("vendor/h.js", EXPRESS),
            ],
            "vendor/h.js:2",
        ),
    ] {
        assert_eq!(places(&committed(files).report(&[], 1)), [expected]);
    }
    let outside_git = Sandbox::new();
    outside_git.write("out/a.php", php);
    assert_eq!(places(&outside_git.report(&[], 1)), ["out/a.php:1"]);
}

#[test]
fn what_a_command_starts_is_the_projects() {
    for (name, text, code) in [
        (
            "Dockerfile",
            "FROM a\nCMD [\"node\", \"/app/dist/a.js\"]",
            1,
        ),
        ("web.dockerfile", "FROM a\nENTRYPOINT node \\\ndist", 1),
        ("Procfile", "web: node dist/a.js", 1),
        (
            "compose.yml",
            "web:\n  command:\n  - node\n  - dist/a.js",
            1,
        ),
        (
            "compose.yml",
            "web:\n  command: a\n  volumes: [dist/a.js]",
            0,
        ),
        ("start.sh", "set -e\nexec node dist/a.js", 1),
        ("start.sh", "cp dist/a.js /srv", 0),
        ("pod.yaml", "- command: [node]\n  args: [dist/a.js]", 1),
        ("web.conf", "[program:web]\ncommand=node dist/a.js", 1),
        ("pm2.js", "exports.apps = [{ script: './dist/a.js' }]", 1),
        (
            "package.json",
            r#"{"exports": {".": {"node": "./dist/a.js"}}}"#,
            1,
        ),
        ("a.js", "require(`./dist/a.js`)", 1),
        (
            "Dockerfile",
            "FROM a\nCOPY dist/a.js .\nCMD npm run dist",
            0,
        ),
    ] {
        let report = committed(&[(name, text), ("dist/a.js", EXPRESS)]).report(&[], code);
        assert_eq!(places(&report).len(), code as usize, "{text}");
    }
}

#[test]
fn an_example_that_a_command_starts_is_the_program() {
    let (script, module) = (("examples/a.js", EXPRESS), ("examples/a.py", INJECTION));
    let start = r#"{"scripts": {"build": "tsc", "start": "node examples/a"}}"#;
    for (starter, started, code) in [
        (
            (
                "Dockerfile",
                "FROM a\nCMD [\"node\", \"/app/examples/a.js\"]",
            ),
            script,
            1,
        ),
        (("package.json", start), script, 1),
        (
            ("web/package.json", start),
            ("web/examples/a/index.js", EXPRESS),
            1,
        ),
        (("Procfile", "web: gunicorn examples.a:app"), module, 1),
        (
            ("docker/Dockerfile", "FROM a\nCMD python -m examples.a"),
            module,
            1,
        ),
        (
            ("Dockerfile", "FROM a\nCMD python speed_test.py"),
            ("speed_test.py", INJECTION),
            1,
        ),
        (
            ("Dockerfile", "FROM a\nCMD pytest speed_test.py"),
            ("speed_test.py", INJECTION),
            0,
        ),
        (
            ("Dockerfile", "FROM a\nCMD node tests/a.js"),
            ("tests/a.js", EXPRESS),
            0,
        ),
        (("Dockerfile", "FROM a\nCMD node examples/b.js"), script, 0),
        (
            ("examples/Dockerfile", "FROM a\nCMD node examples/a.js"),
            script,
            0,
        ),
    ] {
        let report = committed(&[starter, started]).report(&[], code);
        assert_eq!(places(&report).len(), code as usize, "{starter:?}");
    }
    let sandbox = committed(&[script]);
    sandbox.write("package.json", start).report(&["--diff"], 1);
    sandbox.commit().write("a.py", "").report(&["--diff"], 0);
}

#[test]
fn an_image_is_read_if_it_has_a_script_and_is_fixed_once_it_has_none() {
    let flaw = "document.write(location.hash)";
    let sandbox = Sandbox::new();
    for (path, image) in [
        (
            "a.svg",
            format!("<svg>\n<script><![CDATA[{flaw}]]></script></svg>"),
        ),
        (
            "a.svg",
            format!("<svg>\n<script>if (a &lt; 1 &amp;&amp; b) {flaw}</script></svg>"),
        ),
        (
            "a.svg",
            format!("<s:svg>\n<s:script>{flaw}</s:script></s:svg>"),
        ),
        (
            "a.svg",
            format!("<?xml version='1.0'?>\n<svg onload='{flaw}'></svg>"),
        ),
        (
            "a.svg",
            format!("<svg>\n<a xlink:href='javascript:{flaw}'></a></svg>"),
        ),
        ("a.xsl", format!("<html>\n<script>{flaw}</script></html>")),
    ] {
        let report = sandbox.write(path, &image).report(&["--fail-on", "low"], 1);
        assert_eq!(places(&report), [format!("{path}:2")], "{image}");
        let report = sandbox.write(path, "<svg/>").report(&[], 0);
        assert_eq!(report["summary"]["fixed"], 1);
        assert_eq!(report["coverage"]["files_analyzed"], 0);
    }
}

#[test]
fn a_script_that_a_page_loads_is_the_projects_and_its_neighbours_are_not() {
    let (own, other) = ("static/vendor/a.js", "static/vendor/b.js");
    for (name, page, expected) in [
        (
            "a.html",
            "<SCRIPT\n src=/vendor/a.js?v=1></SCRIPT>",
            &[own][..],
        ),
        (
            "a.html",
            "<script src=\"{% static 'vendor/a.js' %}\"></script>",
            &[own],
        ),
        (
            "a.php",
            "<script src=\"<?= $base ?>/vendor/a.js\"></script>",
            &[own],
        ),
        ("a.pug", "script(src='/vendor/a.js')", &[own]),
        (
            "a.html",
            "<script type=\"module\" src=\"vendor/a.js\"></script>",
            &[own, other],
        ),
        (
            "a.html",
            "<script src=\"//cdn.test/vendor/a.js\"></script>",
            &[],
        ),
    ] {
        let flaw = "document.write(location.hash);";
        let sandbox = committed(&[(name, page), (own, flaw), (other, flaw)]);
        let report = sandbox.report(&["--fail-on", "never"], 0);
        assert_eq!(each(&report["findings"], "/path"), expected, "{page}");
    }
}

#[test]
fn a_page_that_holds_php_is_still_a_template() {
    let view = "from flask import request, render_template
def f():
    return render_template('a.html', q=request.args['q'])";
    let sandbox = committed(&[("a.py", view), ("a.html", "<?php f() ?>\n{{ q|safe }}")]);
    let report = sandbox.report(&["--fail-on", "low"], 1);
    assert_eq!(places(&report), ["a.html:2"]);
}

#[test]
fn what_a_tool_put_there_stays_out_though_it_is_imported() {
    let minified = EXPRESS.replace('\n', "").repeat(20);
    let jquery = format!("/*!\n * jQuery JavaScript Library v1.0\n */\n{EXPRESS}");
    let report = committed(&[
        (
            "a.js",
            "require('lodash/dist/a'); require('./vendor/b.min.js'); require('c')",
        ),
        ("dist/a.js", EXPRESS),
        (
            "package.json",
            r#"{"main": "dist/a.js", "scripts": {"build": "tsc"}}"#,
        ),
        ("vendor/b.min.js", &minified),
        ("node_modules/c/index.js", EXPRESS),
        ("js/jquery-1.js", &jquery),
        ("site/composer.json", "{}"),
        ("site/a.php", "<?php require 'vendor/autoload.php';"),
        ("site/vendor/autoload.php", "<?php system($_GET['c']);"),
    ])
    .report(&[], 0);
    let excluded = json!({ "built": 1, "vendored": 4 });
    assert_eq!(report["coverage"]["excluded"], excluded);
}

#[test]
fn a_cell_of_an_unknown_type_is_a_gap() {
    let notebook = json!({ "cells": [{ "cell_type": "Code", "source": INJECTION }] });
    let report = committed(&[("a.ipynb", &notebook.to_string())]).report(&[], 3);
    assert_eq!(report["coverage"]["gaps"][0]["path"], "a.ipynb");
}

#[test]
fn a_notebooks_code_is_found_on_its_own_line_and_its_outputs_are_not_sent() {
    let source = Vec::from_iter(
        ["%matplotlib inline\n"]
            .into_iter()
            .chain(INJECTION.split_inclusive('\n')),
    );
    let cells = json!([
        { "cell_type": "markdown", "source": "It's (prose" },
        { "cell_type": "code", "source": "%%bash\nls (" },
        { "cell_type": "code", "outputs": [{ "text": "x".repeat(3 << 20) }], "source": source },
    ]);
    let text = serde_json::to_string_pretty(&json!({ "cells": cells })).unwrap();
    let line = text
        .lines()
        .position(|it| it.contains("os.system"))
        .unwrap()
        + 1;
    let sandbox = committed(&[("a.ipynb", &text)]);
    let report = sandbox.report(&[], 1);
    assert_eq!(places(&report), [format!("a.ipynb:{line}")]);
    assert_eq!(report["warnings"], json!([]));
    sandbox.write("a.ipynb", &text[..200]).report(&[], 3);
}

#[test]
fn secrets_are_sought_in_all_tracked_text_and_one_that_is_moved_there_still_gates() {
    let leak = format!("TOKEN={}\n", secret(1));
    for path in [
        "build/deploy.sh",
        "dist/a.js",
        "vendor/a/b.sh",
        "node_modules/a/b.sh",
    ] {
        let sandbox = committed(&[("a.sh", &leak), ("a.py", "")]);
        sandbox.report(&[], 1);
        sandbox.git(&["rm", "-q", "a.sh"]);
        let report = sandbox.write(path, &leak).commit().report(&[], 1);
        assert_eq!(places(&report), [format!("{path}:1")]);
        assert_eq!(report["summary"]["fixed"], 0);
        assert_eq!(
            sandbox.write(path, "").report(&[], 0)["summary"]["fixed"],
            1
        );
    }
}

#[test]
fn a_flaw_that_is_moved_into_vendor_and_still_imported_is_not_fixed() {
    let sandbox = committed(&[("a.py", &calling("net")), ("net.py", SHELL)]);
    sandbox.report(&[], 1);
    sandbox.git(&["rm", "-q", "net.py"]);
    sandbox.write("a.py", calling("vendor.net"));
    let report = sandbox.write("vendor/net.py", SHELL).report(&[], 1);
    assert_eq!(report["summary"]["fixed"], 0);
}

#[test]
fn source_that_is_not_there_or_too_large_is_a_gap() {
    let (page, huge) = ("<%= 1 %>\n".repeat(300_000), "x = 1\n".repeat(1_500_000));
    for (path, text) in [
        ("app.js", POINTER),
        ("a.ipynb", POINTER),
        ("a.vue", "<p>a</p><script>))) 1 (((</script>"),
        ("tool", "#!/bin/python\n\0"),
        ("a.jsp", &page),
        ("a.py", &huge),
    ] {
        let sandbox = committed(&[(path, text), ("logo.svg", POINTER), ("b.py", "")]);
        let limit = if path == "a.py" { "99000000" } else { "" };
        let report = sandbox
            .with_env("GOOSY_MAX_FILE_BYTES", limit)
            .report(&[], 3);
        assert_eq!(each(&report["coverage"]["gaps"], "/path"), [path]);
    }
}

#[test]
fn what_is_outside_a_sparse_checkout_is_a_gap_and_not_fixed_and_a_diff_still_reads_it() {
    let sandbox = committed(&[("in/a.py", "")]);
    sandbox.git(&["branch", "earlier"]);
    sandbox.write("api/a.py", INJECTION).commit().report(&[], 1);
    sandbox.git(&["sparse-checkout", "set", "in"]);
    let report = sandbox.report(&[], 3);
    assert_eq!(each(&report["coverage"]["gaps"], "/path"), ["api/a.py"]);
    assert_eq!(report["summary"]["fixed"], 0);
    assert_eq!(sandbox.report(&["--diff"], 0)["summary"]["fixed"], 0);
    sandbox.report(&["--base", "earlier"], 1);
}

#[test]
fn a_diff_answers_only_for_the_gaps_that_it_touches() {
    let (large, unsearched) = ("x = 1\n".repeat(100), "x = 1\n".repeat(1000));
    for text in ["))) 1 (((\n", "x = 1\0", &large, &unsearched] {
        let sandbox = committed(&[("gap.py", text), ("a.py", "")])
            .with_env("GOOSY_MAX_FILE_BYTES", "500")
            .with_env("GOOSY_MAX_TOTAL_BYTES", "5000");
        sandbox.report(&[], 3);
        for _ in 0..2 {
            let report = sandbox.write("a.py", "y = 2").report(&["--diff"], 0);
            assert!(report["warnings"].to_string().contains("such as gap.py"));
        }
        sandbox.write("gap.py", text.replace('1', "2"));
        sandbox.report(&["--diff"], 3);
    }
}

#[test]
fn a_diff_says_that_source_in_another_language_has_changed() {
    let sandbox = committed(&[("a.py", ""), ("b.py", ""), ("a.kt", "")]);
    assert_eq!(sandbox.report(&["--diff"], 0)["warnings"], json!([]));
    let report = sandbox.write("a.kt", "fun a() {}").report(&["--diff"], 0);
    assert!(
        report["warnings"]
            .to_string()
            .contains("not supported, such as a.kt")
    );
}

#[test]
fn limits_count_what_is_uploaded() {
    let sandbox = Sandbox::new().with_env("GOOSY_MAX_FILES", "5");
    let add = |names: std::ops::Range<u32>, extension| {
        for name in names {
            sandbox.write(format!("assets/{name}.{extension}"), "{}");
        }
    };
    add(0..20, "svg");
    add(0..20, "json");
    sandbox.write("a.py", INJECTION).report(&[], 1);
    add(20..40, "svg");
    let run = sandbox.run(&["scan"]).exits(2);
    assert!(run.stderr.contains("10 times GOOSY_MAX_FILES"), "{run}");
}

#[test]
fn what_is_imported_or_served_is_no_test_whatever_its_name() {
    let route = "import { exec } from 'child_process';
export function GET(request) { exec(request.nextUrl.searchParams.get('c')); }";
    let module = calling("tools").replace("import run", "import speed_test");
    let module = module.replace("run(host)", "speed_test.run(host)");
    let php = "<?php system($_GET['c']);";
    let java = "package shop.examples;
public class B extends javax.servlet.http.HttpServlet {
  protected void doGet(javax.servlet.http.HttpServletRequest q, javax.servlet.http.HttpServletResponse r) throws Exception {
    Runtime.getRuntime().exec(q.getParameter(\"c\"));
  }
}";
    for (user, used) in [
        (
            ("a.py", "uvicorn.run('examples.b:app')"),
            ("examples/b.py", INJECTION),
        ),
        (("a.py", "import examples.b"), ("examples/b.py", INJECTION)),
        (
            (
                "a.py",
                "def f():\n    from . import (\n        b_test,\n    )",
            ),
            ("b_test.py", INJECTION),
        ),
        (
            ("lib/a.rb", "require_relative 'speed_test'"),
            ("lib/speed_test.rb", SINATRA),
        ),
        (
            ("src/shop/A.java", "import shop.examples.B; class A {}"),
            ("src/shop/examples/B.java", java),
        ),
        (
            ("a.html", "<script src='/examples/b.js?v=1'></script>"),
            ("examples/b.js", "eval(location.hash);"),
        ),
        (("a.py", &*calling("speed_test")), ("speed_test.py", SHELL)),
        (("a.py", &*module), ("tools/speed_test.py", SHELL)),
        (
            ("a.py", &*calling("examples.net")),
            ("examples/net.py", SHELL),
        ),
        (
            (
                "urls.py",
                "urlpatterns = [path('e/', include('examples.views'))]",
            ),
            ("examples/views.py", INJECTION),
        ),
        (
            ("a.js", "require('./examples/b')"),
            ("examples/b.js", EXPRESS),
        ),
        (
            ("a.php", "<?php require __DIR__ . '/examples/b.php';"),
            ("examples/b.php", php),
        ),
    ] {
        let report = committed(&[user, used]).report(&[], 1);
        assert_eq!(each(&report["findings"], "/path"), [used.0]);
        committed(&[used]).report(&[], 0);
    }
    for (user, code) in [("shop/views.py", 1), ("shop/testing.py", 0)] {
        let runner = ("shop/test/server.py", INJECTION);
        committed(&[(user, "from shop.test import server"), runner]).report(&[], code);
    }
    committed(&[("app/test/route.js", route)]).report(&[], 1);
    committed(&[("test/app/route.js", route)]).report(&[], 0);
}

#[test]
fn code_is_found_in_includes_declarations_and_pages() {
    let php = "<?php system($_GET['c']);";
    let jsp = "<%! void run(String c) throws Exception { Runtime.getRuntime().exec(c); } %>
<% run(request.getParameter(\"c\")); %>";
    let script = "<script type=\"text/JavaScript\">\ndocument.write(location.hash);\n</script>";
    let page = format!(
        "<script>{}</script>\n{script}",
        "a=function(){b()};".repeat(200)
    );
    for (path, text) in [
        ("a.inc", php),
        ("a.module", php),
        ("a.wsgi", INJECTION),
        ("a.jsp", jsp),
        ("a.html", script),
        ("a.html", &page),
        ("a.xhtml", script),
        ("a.tmpl", script),
        ("a.ftl", script),
        ("a.tag", jsp),
        ("a.vue", script),
        ("a.html", "<body onload='document.write(location.hash)'>"),
    ] {
        let report = committed(&[(path, text)]).report(&["--fail-on", "low"], 1);
        assert_eq!(each(&report["findings"], "/path"), [path]);
    }
}
