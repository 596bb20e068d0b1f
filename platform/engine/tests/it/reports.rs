//! What a flaw says, and what hides one.

use goosy_engine::{Engine, Options, dump_ir};
use goosy_protocol::{Confidence, Mode, Severity};

use crate::{analyze, analyze_as, file, places};

const VIEW: &str =
    "import os\nfrom flask import request\ndef view():\n    os.system(request.args['c'])\n";

#[test]
fn a_trace_leads_from_the_source_through_each_file_to_the_sink() {
    let analysis = analyze(&[
        file(
            "app.py",
            "from flask import request\nimport db\ndef view():\n    name = request.args['name']\n    db.find(name)\n",
        ),
        file(
            "db.py",
            "import sqlite3\ndef find(who):\n    sql = f\"SELECT * FROM t WHERE n = '{who}'\"\n    sqlite3.connect('a').execute(sql)\n",
        ),
    ]);
    let [flaw] = &analysis.flaws[..] else {
        panic!("{:?}", places(&analysis))
    };
    let steps: Vec<_> = flaw
        .trace
        .iter()
        .map(|step| format!("{}:{} {}", step.path, step.line, step.note))
        .collect();
    assert_eq!(
        steps,
        [
            "app.py:4 `request.args['name']` comes from the query string",
            "app.py:5 passed to `db.find`",
            "db.py:2 received as `who`",
            "db.py:3 built into a string",
            "db.py:4 it becomes part of a SQL statement",
        ]
    );
    assert_eq!((flaw.symbol.as_str(), flaw.column), ("find", 5));
}

#[test]
fn like_sinks_stay_apart_and_formatting_leaves_their_identity_alone() {
    let identities = |text: &str| {
        let flaws = analyze(&[file("a.py", text)]).flaws.into_iter();
        flaws
            .map(|flaw| (flaw.symbol, flaw.sink_text, flaw.ordinal))
            .collect::<Vec<_>>()
    };
    let before = identities(&format!("{VIEW}    os.system(request.args['c'])\n"));
    assert_eq!(
        before.iter().map(|identity| identity.2).collect::<Vec<_>>(),
        [0, 1]
    );
    assert_eq!(
        identities(&format!(
            "\n\n{VIEW}    os.system(\n        request.args[\"c\"],\n    )\n"
        )),
        before
    );
}

#[test]
fn an_ignore_comment_needs_a_reason_and_the_repository_s_configuration() {
    let is_hidden = |comment: &str, repo_config| {
        let files = [file("a.py", &format!("{} {comment}\n", VIEW.trim_end()))];
        Engine::default()
            .analyze(
                &files,
                &Options {
                    mode: Mode::Fast,
                    repo_config,
                    ..Options::default()
                },
                &|_| {},
            )
            .flaws[0]
            .suppressed
    };
    assert!(is_hidden("# goosy:ignore only admins reach this", true));
    assert!(!is_hidden("# goosy:ignore only admins reach this", false));
    assert!(!is_hidden("# goosy:ignore", true));
    assert!(!is_hidden("; 'goosy:ignore in a string'", true));
}

#[test]
fn flaws_in_tests_are_counted_and_only_deep_mode_lists_them() {
    let files = [file("tests/a.py", VIEW)];
    assert_eq!(
        (analyze(&files).flaws.len(), analyze(&files).in_tests),
        (0, 1)
    );
    assert_eq!(
        places(&analyze_as(Mode::Deep, &files)),
        ["tests/a.py:4 command-injection"]
    );
}

#[test]
fn a_workspace_s_models_add_flaws_and_what_they_hide_is_suppressed() {
    let model = r#"language = "python"
source = [{ match = "acme.bus.next_message()", what = "the message bus" }, { match = "parameter.payload", what = "a webhook" }]
sink = [{ match = "project.Store.run", rule = "sql-injection" }]
sanitizer = [{ match = "project.vetted", clears = "command" }]
"#;
    let code = "import os, acme.bus\nfrom flask import request\nclass Store:\n    def run(self, sql): pass\ndef vetted(x): return x\n\
        def a(): Store().run(acme.bus.next_message())\ndef b(payload): eval(payload)\ndef c(): os.system(vetted(request.args['c']))\n";
    let analysis = analyze(&[file(".goosy/models/acme.toml", model), file("a.py", code)]);
    assert_eq!(
        places(&analysis),
        [
            "a.py:6 sql-injection",
            "a.py:7 code-injection",
            "a.py:8 command-injection"
        ]
    );
    assert_eq!(
        analysis
            .flaws
            .iter()
            .map(|flaw| flaw.suppressed)
            .collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn a_mistake_in_a_model_names_its_file_line_and_cause() {
    let model = "language = \"python\"\n\n[[sink]]\nmatch = \"acme.run\"\nrule = \"sqli\"\n";
    let analysis = analyze(&[file(".goosy/models/acme.toml", model), file("a.py", VIEW)]);
    assert_eq!(analysis.gaps[0].path, ".goosy/models/acme.toml");
    assert!(
        analysis.gaps[0]
            .reason
            .starts_with("line 5: there is no rule `sqli`"),
        "{:?}",
        analysis.gaps
    );
    assert_eq!(analysis.flaws.len(), 1);
}

#[test]
fn the_ir_can_be_read() {
    insta::assert_snapshot!(
        dump_ir(&file(
            "a.py",
            "def f(a):\n    while a:\n        a = g(f'{a}!')\n    return a\n"
        ))
        .unwrap()
    );
}

#[test]
fn each_page_that_one_layout_prints_is_a_flaw_of_its_own() {
    let page = |key| format!("<?php require 'layout.php'; show('<p>' . $_GET['{key}']);");
    let layout = file("layout.php", "<?php function show($body) { echo $body; }");
    let analysis = analyze(&[layout, file("a.php", &page("a")), file("b.php", &page("b"))]);
    assert_eq!(places(&analysis), ["layout.php:1 xss"; 2]);
    assert!(analysis.flaws[1].message.ends_with("built in b.php."));
    assert_ne!(analysis.flaws[0].sink_text, analysis.flaws[1].sink_text);
}

#[test]
fn a_header_that_no_page_can_have_a_browser_send_is_unsure_in_a_page() {
    let confidence = |header: &str| {
        let page = format!("<?php echo $_SERVER['{header}'];");
        let flaws = analyze(&[file("index.php", &page)]).flaws;
        Vec::from_iter(flaws.iter().map(|flaw| flaw.confidence))
    };
    assert_eq!(confidence("HTTP_X_FORWARDED_HOST"), [Confidence::Low]);
    assert_eq!(confidence("HTTP_REFERER"), [Confidence::High]);
}

#[test]
fn callers_of_a_method_share_the_flaw_of_what_its_object_holds() {
    let app = "import os
from flask import request
class Job:
    def run(self):
        os.system(self.line)
def view():
    job = Job()
    job.line = 'ls ' + request.args['c']
    job.run()
    job.run()
";
    let analysis = analyze(&[file("app.py", app)]);
    assert_eq!(places(&analysis), ["app.py:5 command-injection"]);
}

#[test]
fn a_finding_says_why_its_check_fails() {
    for (check, sink, why) in [
        (r"not re.match(r'\w+', x)", "os.system(x)", "not anchored"),
        ("'..' in x", "open(x)", "an absolute path"),
        (
            "not x.startswith('/srv/')",
            "open(x)",
            "has not been resolved",
        ),
        (
            "not x.startswith('https://a.example')",
            "requests.get(x)",
            "does not end the host",
        ),
        (
            "'a.example' not in x",
            "requests.get(x)",
            "anywhere in an address",
        ),
        (
            "not x.startswith('/')",
            "flask.redirect(x)",
            "starts with a slash too",
        ),
    ] {
        let code = format!(
            "import flask, os, re, requests\ndef is_bad(x):\n    return {check}\ndef view():\n    x = flask.request.args['x']\n    if not is_bad(x):\n        {sink}\n"
        );
        // Whether a parameter was resolved is not known in the helper, so that check stands in place.
        let inline = code.replace("not is_bad(x)", &format!("not ({check})"));
        let code = if why.contains("resolved") {
            inline
        } else {
            code
        };
        let message = &analyze(&[file("app.py", &code)]).flaws[0].message;
        assert!(
            message.contains("does not stop it") && message.contains(why),
            "{message}"
        );
    }
}

#[test]
fn confidence_falls_with_the_functions_on_the_way() {
    use goosy_protocol::Confidence::{High, Low, Medium};
    for (value, wrappers, expected) in [
        ("x", 7, High),
        ("x", 8, Medium),
        ("x", 16, Low),
        ("unknown(x)", 4, Medium),
        ("unknown(x)", 5, Low),
    ] {
        let mut code = "import flask, os\ndef f1(x): os.system(x)\n".to_owned();
        (2..=wrappers)
            .for_each(|at| code += &format!("def f{at}(x):\n    if on: f{}(x)\n", at - 1));
        code +=
            &format!("def view():\n    x = flask.request.args['x']\n    f{wrappers}({value})\n");
        assert_eq!(
            analyze(&[file("app.py", &code)]).flaws[0].confidence,
            expected,
            "{value} {wrappers}"
        );
    }
}

#[test]
fn each_handler_is_one_entry_point_and_a_test_has_none() {
    let routes = "import flask\napp = flask.Flask('a')\n@app.get('/a')\n@app.post('/a')\ndef a(): helper()\n@app.get('/b')\ndef b(): pass\ndef helper(): pass\n";
    let analysis = analyze(&[file("app.py", routes), file("tests/test_app.py", routes)]);
    let files = Vec::from_iter(analysis.entry_points.iter().map(|it| it.as_str()));
    assert_eq!(files, ["app.py", "app.py"]);
}

#[test]
fn a_server_framework_without_a_model_is_a_gap_until_it_has_one() {
    let server = file("app.py", "from robyn import Robyn\napp = Robyn('a')\n");
    let gaps = analyze(std::slice::from_ref(&server)).gaps;
    let [gap] = &gaps[..] else { panic!("{gaps:?}") };
    assert_eq!(gap.path, ".");
    assert!(gap.reason.starts_with("Robyn has no model"), "{gap:?}");

    let model =
        "language = 'python'\nsource = [{ match = 'robyn.Request().body', what = 'a body' }]";
    let described = analyze(&[server, file(".goosy/models/robyn.toml", model)]);
    assert_eq!(described.gaps, []);
    let own_module = analyze(&[file("app.py", "import robyn"), file("robyn.py", "x = 1")]);
    assert_eq!(own_module.gaps, []);
}

#[test]
fn data_whose_fields_were_joined_is_unsure_under_another_key() {
    let confidence = |key: &str| {
        let code = format!(
            "const app = require('express')(), fs = require('fs'), jobs = {{}};
            app.post('/a', (req, res) => {{ jobs.last = {{ label: String(req.body.a), folder: '/srv' }}; }});
            app.get('/b', (req, res) => fs.readFileSync(jobs.last.{key}));"
        );
        let flaws = analyze(&[file("app.js", &code)]).flaws;
        flaws.iter().map(|it| it.confidence).max()
    };
    assert_eq!(confidence("label"), Some(Confidence::Medium));
    assert!(confidence("folder") < Some(Confidence::Medium));
}

#[test]
fn a_store_that_reaches_very_many_sinks_is_unsure_unless_it_is_the_whole_request() {
    let confidences = |stored: &str, read: &str, sinks: usize| {
        let pages = String::from_iter(
            (0..sinks).map(|it| format!("function page{it}() {{ echo State::$kept{read}; }}\n")),
        );
        let code = format!(
            "<?php class State {{ static $kept; }}\nfunction keep() {{ State::$kept = {stored}; }}\n{pages}"
        );
        let flaws = analyze(&[file("app.php", &code)]).flaws;
        Vec::from_iter(flaws.iter().map(|it| it.confidence))
    };
    assert_eq!(confidences("$_GET['a']", "", 16), [Confidence::Medium; 16]);
    assert_eq!(confidences("$_GET['a']", "", 17), [Confidence::Low; 17]);
    assert_eq!(confidences("$_GET", "['a']", 17), [Confidence::Medium; 17]);
}

#[test]
fn a_request_that_only_an_administrator_can_aim_does_not_gate() {
    let severity = |roles: &str| {
        let text = format!(
            "const app = require('express')();
            const role = (...names) => (req, res, next) =>
                names.includes(req.user.role) ? next() : res.sendStatus(403);
            app.get('/probe', role({roles}), (req) => fetch(req.query.url));"
        );
        let flaws = analyze(&[file("app.js", &text)]).flaws;
        let flaw = flaws.iter().find(|it| it.rule_id == "ssrf");
        flaw.map(|it| it.severity)
    };
    assert_eq!(severity("'admin'"), Some(Severity::Medium));
    assert_eq!(severity("'admin', 'user'"), Some(Severity::High));
}

#[test]
fn a_helper_that_builds_the_queries_of_many_callers_is_one_flaw() {
    let flaws = |callers| {
        let helper = "import sqlite3\nfrom flask import request\ndb = sqlite3.connect('a')\n\
            def order():\n    return ' ORDER BY ' + request.args['by']\n";
        let view = |n| format!("def view{n}():\n    db.execute('SELECT * FROM t{n}' + order())\n");
        let views: String = (0..callers).map(view).collect();
        places(&analyze(&[file("a.py", &format!("{helper}{views}"))]))
    };
    assert_eq!(flaws(16).len(), 16);
    assert_eq!(flaws(17), ["a.py:5 sql-injection"]);
}
