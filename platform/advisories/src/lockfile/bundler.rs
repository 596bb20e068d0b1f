//! `Gemfile.lock`, and the gems that a `Gemfile` or `.gemspec` without one writes out.

use std::collections::HashSet;

use super::{Outcome, Reader, Source, Wanted};

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let (mut section, mut direct) = ("", HashSet::new());
    let mut source = Source::Public;
    for line in file.lines() {
        let content = line.trim_start();
        match (section, line.len() - content.len()) {
            _ if content.starts_with('#') => {}
            (_, 0) if regex!("^[A-Z ]+$").is_match(line) => section = line,
            ("", _) | (_, 0) => file.stray(line),
            ("DEPENDENCIES", _) => direct.extend(content.split([' ', '!']).next()),
            ("GEM", 2) if content.starts_with("remote:") => source = Source::of_registry(content),
            // Two spaces lead a source's settings, and six what a gem needs.
            ("GEM" | "GIT" | "PATH" | "PLUGIN SOURCE", depth) if depth != 2 && depth != 6 => {
                // A platform may follow the version, after a hyphen.
                let gem = regex!(r"^ {4}(\S+) \(([^-)]+)[^)]*\)$").captures(line);
                let Some((_, [name, version])) = gem.map(|gem| gem.extract()) else {
                    file.stray(line);
                    continue;
                };
                let wanted = match section {
                    "PATH" => Wanted::Local,
                    _ => Wanted::Exact(version.to_owned()),
                };
                file.add(name, wanted, file.line_of(line)).source = match section {
                    "GEM" => source,
                    _ => Source::Private,
                };
            }
            _ => {}
        }
    }
    for entry in &mut file.entries {
        entry.direct = Some(direct.contains(&*entry.name));
    }
    Ok(())
}

pub(super) fn read_manifest(file: &mut Reader<'_>) -> Outcome {
    let gem =
        regex!(r#"^(?:[^#]*[{;])?\s*gem[ (]+["']([\w.-]+)["'](?:\s*,\s*["']([^"']*)["'])?([^#]*)"#);
    for found in file.lines().filter_map(|line| gem.captures(line)) {
        let (spec, options) = (found.get(2).map_or("", |it| it.as_str()), &found[3]);
        let wanted = match options.contains("path") {
            true => Wanted::Local,
            false => wanted(spec),
        };
        let entry = file.add(&found[1], wanted, file.line_of(found.get_match().as_str()));
        entry.direct = Some(true);
        if options.contains("git") || options.contains("source") {
            entry.source = Source::Private;
        }
    }
    Ok(())
}

/// It is a program, so a gem whose name it works out is a gap.
pub(super) fn read_gemspec(file: &mut Reader<'_>) -> Outcome {
    let call = regex!(r"(?m)^[^#\n]*?\.add_(runtime_|development_)?dependency\b[\s(]*");
    let gem = regex!(
        r#"^(?:["']|%q[<({])([\w.-]+)["'>)}](?:\.freeze)?(?:\s*,[\s\[]*["']([^"'\n]*)["'])?"#
    );
    for found in call.captures_iter(file.text) {
        let at = found.get_match().end();
        let development = found.get(1).is_some_and(|it| it.as_str() == "development_");
        match gem.captures(&file.text[at..]) {
            Some(gem) => {
                let spec = gem.get(2).map_or("", |it| it.as_str());
                file.add_direct(&gem[1], wanted(spec), at, development);
            }
            None => file.problems.push(format!(
                "the gem at line {} is worked out when it runs; commit a Gemfile.lock",
                file.line_at(at)
            )),
        }
    }
    Ok(())
}

fn wanted(spec: &str) -> Wanted {
    match regex!(r"^=?\s*([0-9][\w.]*)$").captures(spec) {
        Some(exact) => Wanted::Exact(exact[1].to_owned()),
        None => Wanted::Open(spec.to_owned()),
    }
}
