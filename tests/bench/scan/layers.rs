//! Generates a Python project whose paths of calls multiply with its depth, while its size only adds.
//!
//! Each method calls three methods of the layer below, with a map that holds its caller's map. A
//! request's data goes in at the top, and the bottom layer digs it out and runs it.

use std::fs;
use std::path::Path;

const CLASSES: usize = 20;
const METHODS: usize = 3;
const CALLS: usize = 3;

/// The sinks in a project of any depth. Each is a flaw.
pub(crate) const SINKS: usize = CLASSES * METHODS;

pub(crate) fn generate(folder: &Path, layers: usize) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("app.py"), routes()).unwrap();
    for layer in 0..layers {
        let below = layer + 1;
        let text = match below < layers {
            true => module(&format!("layer{below}"), |class, method| {
                calls(below, class, method)
            }),
            false => module("os", |_, _| SINK.to_owned()),
        };
        fs::write(folder.join(format!("layer{layer}.py")), text).unwrap();
    }
}

const SINK: &str = "        while 'caller' in context:
            context = context['caller']
        os.system(context['input'])
";

fn routes() -> String {
    let mut text =
        "import layer0\nfrom flask import Flask, request\n\napp = Flask(__name__)\n".to_owned();
    for class in 0..CLASSES {
        for method in 0..METHODS {
            text += &format!(
                "\n@app.route('/{class}/{method}')\ndef route{class}_{method}():\n    \
                 layer0.Class{class}().method{method}({{'input': request.args['input']}})\n"
            );
        }
    }
    text
}

fn module(import: &str, body: impl Fn(usize, usize) -> String) -> String {
    let mut text = format!("import {import}\n");
    for class in 0..CLASSES {
        text += &format!("\nclass Class{class}:\n");
        for method in 0..METHODS {
            text += &format!(
                "    def method{method}(self, context):\n{}",
                body(class, method)
            );
        }
    }
    text
}

fn calls(below: usize, class: usize, method: usize) -> String {
    let mut text = format!("        inner = {{'caller': context, 'depth': {below}}}\n");
    for call in 0..CALLS {
        let (class, method) = ((class + 1 + 7 * call) % CLASSES, (method + call) % METHODS);
        text += &format!("        layer{below}.Class{class}().method{method}(inner)\n");
    }
    text
}
