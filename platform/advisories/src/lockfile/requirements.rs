//! pip's requirements files, and the requirement of PEP 508 that each line is.

use super::repository::is_private_index;
use super::{Include, Outcome, Reader, Wanted};

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let development = is_for_development(file.path.as_str());
    let is_compiled = regex!(r"(?m)--hash[= ]|^\s*# via\b|\S\s+# via\b").is_match(file.text);
    // A backslash joins lines, except at the end of a comment that has its line to itself.
    let logical = regex!(r"(?mR)^[ \t]*#.*|(?:[^\r\n]*\\(?:\r\n|\n|\r))*[^\r\n]+");
    let mut in_via = false;
    for line in logical.find_iter(file.text) {
        let joined = regex!(r"\\(\r\n|\n|\r|$)").replace_all(line.as_str(), "");
        let mut halves = regex!(r"(^|\s)#").splitn(&joined, 2).map(str::trim);
        let (content, comment) = (halves.next().unwrap_or_default(), halves.next());
        if content.starts_with('-') {
            option(file, content, line.as_str());
        } else if !content.is_empty() {
            let Some((name, wanted)) = requirement(content) else {
                file.stray(line.as_str());
                continue;
            };
            in_via = false;
            let entry = file.add(name, wanted, file.line_at(line.start()));
            (entry.direct, entry.development) = (Some(true), Some(development));
            // Where a tool wrote the file, another version needs other hashes and neighbours.
            if !is_compiled && !file.format.is_lockfile() {
                let end = line.as_str().find([';', '#']).unwrap_or(line.len());
                file.pin_within(line.start()..line.start() + end);
            }
        }
        // Tools note who asks for each package: an input file, the project, or another package.
        if let Some((comment, entry)) = comment.zip(file.entries.last_mut()) {
            if comment == "via" || comment.starts_with("via ") {
                (in_via, entry.direct) = (true, Some(false));
            }
            if in_via && regex!(r"(^|\s)-r |\.(toml|py|cfg)\b").is_match(comment) {
                entry.direct = Some(true);
            }
        }
    }
    Ok(())
}

/// Other things are called constraints too, and a file with no version in it is taken for one of them.
pub(super) fn read_constraints(file: &mut Reader<'_>) -> Outcome {
    read(file)?;
    if !regex!(r"(?m)^[\w.\[\]-]+ *[<>=~]= *[0-9]").is_match(file.text) {
        file.problems.clear();
        file.entries
            .retain(|it| it.wanted != Wanted::Open(String::new()));
    }
    Ok(())
}

/// Notes whether `content` is an option that names a private index.
pub(super) fn note_index(file: &mut Reader<'_>, content: &str) {
    let option = regex!(r#"^(?:-i|--(?:extra-)?index-url)[\s="']*(\S+)"#).captures(content);
    file.has_private_index |= option.is_some_and(|it| {
        it[1].starts_with('$') || is_private_index(it[1].trim_end_matches(['"', '\'']))
    });
}

fn option(file: &mut Reader<'_>, content: &str, line: &str) {
    let parts = regex!(r"^(-[A-Za-z]|--[a-z-]+)[\s=]*(.*)$").captures(content);
    let Some((_, [flag, value])) = parts.map(|parts| parts.extract()) else {
        return file.stray(line);
    };
    let (value, number) = (value.trim_matches(['"', '\'']), file.line_of(line));
    match flag {
        "-r" | "--requirement" | "-c" | "--constraint" => match file.beside(value) {
            Some((path, _)) => file.includes.push(Include {
                path,
                constrains: matches!(flag, "-c" | "--constraint"),
            }),
            None => file.problems.push(format!(
                "line {number} includes {value}, which is missing, left out, or not a .txt or .in \
                 file beside a requirements file or with `requirements` in its path"
            )),
        },
        "-e" | "--editable" => {
            let (name, wanted) = requirement(value).unwrap_or((value, Wanted::Local));
            if value.contains("://") {
                file.add(name, wanted, number);
            }
        }
        _ => note_index(file, content),
    }
}

/// Markers and extras are passed over: a package that any platform installs is checked.
pub(super) fn requirement(text: &str) -> Option<(&str, Wanted)> {
    let named = regex!(
        r"^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*(@\s*\S+|\(?\s*[<>=!~][^;]*?)?\s*(?:;.*|\s--[a-zA-Z].*)?$"
    );
    let text = text.trim();
    let archive = regex!(r"\.(whl|zip|tar\.gz|tgz)$").is_match(text);
    let Some(parts) = named
        .captures(text)
        .filter(|parts| !archive || parts.get(2).is_some())
    else {
        return unnamed(text, archive);
    };
    let name = parts.get(1)?.as_str();
    let spec = parts
        .get(2)
        .map_or("", |spec| spec.as_str())
        .trim_matches(['(', ')', ' ']);
    if spec.starts_with('@') {
        return Some((name, Wanted::Open(spec.to_owned())));
    }
    let mut exact = None;
    for clause in spec.split(',').filter(|clause| !clause.trim().is_empty()) {
        let clause = regex!(r"^\s*(===?|[<>]=?|[!~]=)\s*([0-9A-Za-z*][0-9A-Za-z.*+!_-]*)\s*$")
            .captures(clause)?;
        if clause[1].starts_with("==") && !clause[2].contains('*') {
            exact = Some(Wanted::Exact(clause[2].to_owned()));
        }
    }
    Some((name, exact.unwrap_or_else(|| Wanted::Open(spec.to_owned()))))
}

/// An address or a path. A wheel's name says what it holds.
fn unnamed(text: &str, archive: bool) -> Option<(&str, Wanted)> {
    if let Some(wheel) = regex!(r"(?:^|/)(\w+)-([0-9][^-/]*)-[^/]*\.whl\b").captures(text) {
        let (_, [name, version]) = wheel.extract();
        return Some((name, Wanted::Exact(version.to_owned())));
    }
    if archive || (text.contains("://") && !text.starts_with("file:")) {
        let egg = regex!(r"[#&]egg=([\w.-]+)")
            .captures(text)
            .and_then(|egg| egg.get(1));
        return Some((
            egg.map_or(text, |egg| egg.as_str()),
            Wanted::Open(text.to_owned()),
        ));
    }
    regex!(r"^(\.|file:|\S*[/\\]\S*$)")
        .is_match(text)
        .then_some((text, Wanted::Local))
}

/// By the words of the file's name.
pub(super) fn is_for_development(path: &str) -> bool {
    regex!(r"(?i)(^|[/_.-])(dev(elop(ment)?)?|test(s|ing)?|lint|docs?|typing|ci)[_.-][^/]*$")
        .is_match(path)
}
