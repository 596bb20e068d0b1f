//! `setup.cfg`, and the lists that a `setup.py` writes out.

use super::requirements::requirement;
use super::{Include, Outcome, Reader};

pub(super) fn read_cfg(file: &mut Reader<'_>) -> Outcome {
    let (mut section, mut key) = ("", "");
    for line in file
        .lines()
        .filter(|it| !it.trim_start().starts_with(['#', ';']))
    {
        let mut value = line.trim_start();
        if value.len() == line.len() {
            if let Some(name) = line.strip_prefix('[') {
                (section, key) = (name.trim_end_matches(']'), "");
                continue;
            }
            let (name, rest) = line.split_once(['=', ':']).unwrap_or((line, ""));
            (key, value) = (name.trim(), rest.trim());
        }
        let is_list = match section {
            "options" => matches!(key, "install_requires" | "tests_require"),
            section => section == "options.extras_require",
        };
        let value = value.split(" #").next().unwrap_or(value);
        match value.strip_prefix("file:") {
            _ if !is_list || value.is_empty() || value.starts_with("%(") => {}
            Some(names) => names.split(',').for_each(|it| include(file, it.trim())),
            None => add(file, value, key == "tests_require"),
        }
    }
    Ok(())
}

/// It is a program, so a list that it works out is a gap.
pub(super) fn read_py(file: &mut Reader<'_>) -> Outcome {
    let text = file.text;
    let items = r#"\[((?:\s|,|#.*|"[^"\n]*"|'[^'\n]*')*)\]"#;
    if let Some(found) =
        regex!(r#"(?m)^[^#\n]*?\binstall_requires["']?\s*[=:]\s*(\w*)"#).captures(text)
    {
        let (pattern, from) = match &found[1] {
            "" => (format!("^{items}"), found.get_match().end()),
            name => (format!(r"(?m)^\s*{name}\s*=\s*{items}"), 0),
        };
        let list = regex::Regex::new(&pattern).ok();
        let list = list.and_then(|it| it.captures(&text[from..])?.get(1));
        let list = list.ok_or("its install_requires is worked out when it runs")?;
        let strings = regex!(r#"#.*|"([^"]*)"|'([^']*)'"#).captures_iter(list.as_str());
        for item in strings.filter_map(|it| it.get(1).or(it.get(2))) {
            add(file, item.as_str(), false);
        }
    }
    Ok(())
}

/// `written` is a slice of the file.
pub(super) fn add(file: &mut Reader<'_>, written: &str, development: bool) {
    let Some((name, wanted)) = requirement(written) else {
        return file.stray(written);
    };
    let start = file.offset(written);
    file.add_direct(name, wanted, start, development);
    file.pin_within(start..start + written.find(';').unwrap_or(written.len()));
}

pub(super) fn include(file: &mut Reader<'_>, name: &str) {
    match file.beside(name) {
        Some((path, _)) => file.includes.push(Include {
            path,
            constrains: false,
        }),
        None => file.problems.push(format!(
            "it includes {name}, which is no requirements file here"
        )),
    }
}
