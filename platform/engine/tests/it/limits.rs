//! Code that is broken, huge or hostile ends in a result or a gap, never in a crash or silence.

use goosy_protocol::Confidence;

use crate::{analyze, file, places};

const FLASK: &str = "import os\nfrom flask import request\n";

fn gap(path: &str, text: &str) -> String {
    let analysis = analyze(&[file(path, text)]);
    assert!(analysis.analyzed.is_empty());
    analysis.gaps[0].reason.clone()
}

#[test]
fn deep_nesting_is_a_gap() {
    let nested = format!("x = {}1{}", "[".repeat(20_000), "]".repeat(20_000));
    assert!(gap("a.py", &nested).contains("deeper than 512"));
    assert!(gap("a.js", &nested).contains("deeper than 512"));
    assert!(gap("a.ts", &format!("x{}", ".f()".repeat(20_000))).contains("deeper than 512"));
}

#[test]
fn minified_and_unparsable_files_are_gaps() {
    assert!(gap("app.js", &"var a=f(b);".repeat(5000)).contains("minified"));
    assert!(gap("app.js", &"f(function(){g(a)}),".repeat(5000)).contains("minified"));
    assert!(gap("a.py", &"?? $ ) ]\n".repeat(50)).contains("does not parse"));
}

#[test]
fn a_syntax_error_is_a_warning_and_the_rest_is_analysed() {
    let analysis = analyze(&[file(
        "a.py",
        &format!("{FLASK}def good():\n    os.system(request.args['c'])\n\ndef bad(:\n    pass\n"),
    )]);
    assert_eq!(places(&analysis), ["a.py:4 command-injection"]);
    assert_eq!(
        analysis
            .warnings
            .iter()
            .map(|warning| warning.line)
            .collect::<Vec<_>>(),
        [6]
    );
}

#[test]
fn a_handler_after_a_broken_line_is_found_or_else_a_gap() {
    let programs = [
        (
            "a.go",
            "package a\nimport (\n\"net/http\"\n\"os\"\n)",
            "func h(w http.ResponseWriter, r *http.Request) {\n os.Remove(r.FormValue(\"a\"))\n}",
        ),
        (
            "a.py",
            "import os\nfrom django.http import HttpResponse",
            "def h(request):\n    os.system(request.GET['a'])",
        ),
        (
            "a.js",
            "const app = require('express')();",
            "function h(req, res) {\n eval(req.query.a);\n}\napp.get('/', h);",
        ),
        (
            "A.java",
            "import javax.servlet.http.*;\nclass A extends HttpServlet {",
            "void doGet(HttpServletRequest q, HttpServletResponse r) {\n Runtime.getRuntime().exec(q.getParameter(\"a\"));\n}\n}",
        ),
        ("a.php", "<?php", "function h() {\n system($_GET['a']);\n}"),
        (
            "a.rb",
            "class AController < ActionController::Base",
            "def h\n system(params[:a])\nend\nend",
        ),
    ];
    let lines = [
        "",
        "75 ℃, 45 µm, № 65",
        "\x1b[32mtype order struct{ Path string }\x1b[0m",
        "x = f(1,",
        "x = [1, 2",
        "x =",
        "x.",
        "if (x",
        ")",
        "<<<<<<< HEAD",
        "=======",
    ];
    let mut lost = Vec::new();
    for (path, head, handler) in programs {
        for line in lines {
            let analysis = analyze(&[file(path, &format!("{head}\n{line}\n\n{handler}\n"))]);
            let is_sure = |flaw: &goosy_engine::Flaw| flaw.confidence > Confidence::Low;
            let is_told = !line.is_empty() && !analysis.gaps.is_empty();
            if !analysis.flaws.iter().any(is_sure) && !is_told {
                lost.push((path, line));
            }
        }
    }
    assert_eq!(lost, []);
}

#[test]
fn a_long_sum_is_not_deep() {
    let code = format!(
        "{FLASK}def f():\n    os.system(request.args['c']{})\n",
        " + 'x'".repeat(5000)
    );
    assert_eq!(
        places(&analyze(&[file("a.py", &code)])),
        ["a.py:4 command-injection"]
    );
}

#[test]
fn a_call_chain_of_any_length_is_followed() {
    let chain = |length: usize| {
        let links: String = (0..length)
            .map(|n| format!("def f{n}(x):\n    f{}(x)\n", n + 1))
            .collect();
        analyze(&[file(
            "a.py",
            &format!(
                "{FLASK}def f{length}(x):\n    os.system(x)\ndef view():\n    f0(request.args['c'])\n{links}"
            ),
        )])
    };
    let analysis = chain(2000);
    assert_eq!(places(&analysis), ["a.py:4 command-injection"]);
    assert_eq!(analysis.gaps, []);
}

#[test]
fn functions_that_all_call_each_other_settle() {
    let body: String = (0..30)
        .map(|n| format!("    if g(): x = f{n}(x + 'a')\n"))
        .collect();
    let group: String = (0..30)
        .map(|n| format!("def f{n}(x):\n{body}    return x\n"))
        .collect();
    let analysis = analyze(&[file(
        "a.py",
        &format!("{FLASK}def view():\n    os.system(f0(request.args['c']))\n{group}"),
    )]);
    assert_eq!(places(&analysis), ["a.py:4 command-injection"]);
    assert_eq!(analysis.gaps, []);
}

#[test]
fn a_minified_test_is_only_a_warning() {
    let analysis = analyze(&[file("test/shim.js", &"var a=f(b);".repeat(5000))]);
    assert_eq!((analysis.gaps.len(), analysis.warnings.len()), (0, 1));
}

#[test]
fn a_long_handler_is_followed_to_its_end() {
    let helpers: String = (0..400)
        .map(|n| {
            format!(
                "def h{n}(x):\n{}    return x\n",
                "    x = x.strip()\n".repeat(20)
            )
        })
        .collect();
    let calls: String = (0..400).map(|n| format!("    h{n}(c)\n")).collect();
    let code = format!(
        "{FLASK}def run(x):\n    os.system(x)\ndef view():\n    c = request.args['c']\n{calls}    run(c)\n{helpers}"
    );
    assert_eq!(
        places(&analyze(&[file("a.py", &code)])),
        ["a.py:4 command-injection"]
    );
}

#[test]
fn a_long_handler_is_sure_of_a_distant_sink() {
    let links: String = (0..30)
        .map(|n| format!("def f{n}(x):\n    f{}('a' + x)\n", n + 1))
        .collect();
    let filler = "    g(1, 2, 3)\n".repeat(2000);
    let code = format!(
        "{FLASK}def f30(x):\n    os.system(x)\ndef view():\n{filler}    f0(request.args['c'])\n{links}"
    );
    let analysis = analyze(&[file("a.py", &code)]);
    assert_eq!(places(&analysis), ["a.py:2066 command-injection"]);
    assert_eq!(analysis.flaws[0].confidence, Confidence::High);
}

#[test]
fn a_long_handler_keeps_fields_apart() {
    let filler = "    g(1, 2, 3)\n".repeat(2000);
    let code = format!(
        "{FLASK}class Job:
    def run(self):
        os.system(self.line)
        os.system(self.name)
def deeper(order):
    os.system(order['steps'][0])
    os.system(order['name'])
def run(order):
    deeper(order)
def view():
    job = Job()
    job.name, job.line = 'ls', request.args['c']
{filler}    job.run()
    run({{'name': 'ls', 'steps': [request.args['c']]}})
"
    );
    assert_eq!(
        places(&analyze(&[file("a.py", &code)])),
        ["a.py:5 command-injection", "a.py:8 command-injection"]
    );
}

/// `view` has `q`, spends about five steps on each of `lines`, and then runs `ending`.
fn after_filler(definitions: &str, lines: usize, ending: &str) -> goosy_engine::Analysis {
    let filler = "    g(1, 2, 3)\n".repeat(lines);
    let code = format!(
        "{FLASK}{definitions}\ndef view():\n    q = request.args['q']\n{filler}    {ending}\n"
    );
    analyze(&[file("a.py", &code)])
}

#[test]
fn no_length_of_handler_hides_a_flaw() {
    let large = "    g(1, 2, 3)\n".repeat(300);
    let fields: String = (0..70)
        .map(|n| format!("'k{n}': shlex.quote(q), "))
        .collect();
    let cases = [
        (
            format!("def run(x, go):\n{}    if go: os.system(x)", &large[..450]),
            "run(q, False); run(q, True)".to_owned(),
        ),
        (
            "class C:\n    def __init__(self, x): self.x = x".into(),
            "os.system(C(q).x)".into(),
        ),
        (
            "def put(all, x): all.append(x)".into(),
            "l = []; put(l, q); os.system(l[0])".into(),
        ),
        (
            "def same(x): return x".into(),
            "os.system(same(same(q)))".into(),
        ),
        (
            String::new(),
            "def inner(): os.system(q)\n    inner()".into(),
        ),
        (
            "import shlex".into(),
            format!("for v in {{{fields}'z': q}}.values(): os.system(v)"),
        ),
        (
            format!(
                "import html, flask\ndef page(x):\n{large}    flask.make_response('<b>' + html.unescape(x))"
            ),
            "page(html.escape(q))".into(),
        ),
        (
            format!("def last(all):\n{large}    return all['e']"),
            "d = {'a': q, 'b': q, 'c': q, 'e': q}; d['a'] = d['b'] = d['c'] = 'ls'; os.system(last(d))"
                .into(),
        ),
        (
            "import shlex".into(),
            "s = shlex.quote(q); os.system(unknown({'a': s, 'b': s, 'c': s, 'e': q}))".into(),
        ),
        (
            String::new(),
            "os.system(unknown({'a': {'b': {'c': {'d': {'e': q}}}}}))".into(),
        ),
    ];
    for (definitions, ending) in &cases {
        for lines in [0, 700, 2000] {
            let flaws = after_filler(definitions, lines, ending).flaws;
            assert_eq!(flaws.len(), 1, "after {lines} lines: {ending}");
        }
    }
}

#[test]
fn a_store_late_in_a_long_handler_is_followed() {
    let keep = format!(
        "def keep(all, x):\n{}    all.append(x)",
        "    g(1, 2, 3)\n".repeat(40)
    );
    for lines in [0, 2000] {
        let analysis = after_filler(&keep, lines, "l = []; keep(l, q); os.system(l[0])");
        assert_eq!((analysis.flaws.len(), analysis.warnings.len()), (1, 0));
    }
}

#[test]
fn a_field_reaches_its_sink_in_any_of_many_implementations() {
    let implementation = |i| {
        format!(
            "class C{i} implements Handler {{ String last; public void run(Job job) throws Exception {{ \
             last = job.name; new java.io.File(job.name).delete(); \
             new java.net.URL(job.name).openStream(); Runtime.getRuntime().exec(job.line); }} }}\n"
        )
    };
    let code = format!(
        "import javax.servlet.http.*;
interface Handler {{ void run(Job job) throws Exception; }}
class Job {{ String line; String name; }}
{}class Jobs extends HttpServlet {{
    Handler handler;
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws Exception {{
        Job job = new Job();
        job.line = request.getParameter(\"line\");
        handler.run(job);
    }}
}}",
        String::from_iter((0..20).map(implementation))
    );
    let flaws = analyze(&[file("Jobs.java", &code)]).flaws;
    let commands = flaws.iter().filter(|it| it.rule_id == "command-injection");
    assert_eq!(commands.count(), 20);
}

#[test]
fn a_small_minified_file_is_analysed() {
    let text = "var a=f(b);".repeat(1000) + "eval(location.hash)";
    let analysis = analyze(&[file("app.js", &text)]);
    assert_eq!(crate::places(&analysis), ["app.js:1 code-injection"]);
}
