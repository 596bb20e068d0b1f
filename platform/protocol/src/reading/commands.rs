//! The commands by which a container, a service, a shell script or a package starts its program.

use serde_json::Value;

use crate::RelPath;

/// What starts the line of a command: in a Dockerfile, in the settings of a container or a
/// service, and in a shell script.
const COMMAND_WORDS: [&str; 12] = [
    "cmd ",
    "entrypoint ",
    "command:",
    "command=",
    "command =",
    "entrypoint:",
    "args:",
    "startcommand:",
    "execstart=",
    "exec ",
    "node ",
    "nohup ",
];
const COMMAND_EXTENSIONS: [&str; 6] = ["conf", "ini", "service", "sh", "yaml", "yml"];
/// Parts of the names of a package's scripts that write code.
const BUILD_STEPS: [&str; 6] = ["build", "bundle", "compile", "prepa", "prepublish", "tsc"];

/// The words of each command in the file at `path`.
pub(super) fn of(path: &RelPath, text: &str) -> Vec<Vec<String>> {
    let name = path.file_name().to_ascii_lowercase();
    if name == "package.json" {
        return entry_points(text);
    }
    let is_procfile = name.starts_with("procfile");
    let may_start = name.contains("dockerfile")
        || name.contains("containerfile")
        || path
            .extension()
            .is_some_and(|it| COMMAND_EXTENSIONS.contains(&it))
        || text.starts_with("#!");
    if !is_procfile && !may_start {
        return Vec::new();
    }
    let (mut commands, mut open) = (Vec::<Vec<String>>::new(), None);
    for line in text.lines().filter(|it| !it.trim_start().starts_with('#')) {
        let content = line.trim_start().to_ascii_lowercase();
        let depth = line.len() - content.len();
        let item = content.trim_start_matches("- ");
        let starts = is_procfile || COMMAND_WORDS.iter().any(|it| item.starts_with(it));
        // A command goes on in deeper lines, in the items of a list, and after a backslash.
        let goes_on = |&(start, is_cut): &(usize, bool)| {
            is_cut || depth > start || (depth == start && content.starts_with("- "))
        };
        let start = open.filter(goes_on).map(|it| it.0);
        commands.extend((starts && start.is_none()).then(Vec::new));
        open = (start.or(starts.then_some(depth))).map(|it| (it, line.ends_with('\\')));
        if let Some(command) = commands.last_mut().filter(|_| open.is_some()) {
            command.extend(words(line));
        }
    }
    commands
}

/// The words of `command` that may be paths, with Python's `vendor.app:main` spelled as one.
pub(super) fn paths(command: &[String]) -> Vec<String> {
    let before = [""].into_iter().chain(command.iter().map(String::as_str));
    // A bare word is as often a task, as in `npm run build`.
    let paths = (command.iter().zip(before))
        .filter(|(word, before)| word.contains(['/', '.', ':']) || *before == "node");
    let paths = paths.map(|(word, _)| match word.contains('/') {
        true => word.clone(),
        false => word.replace(['.', ':'], "/"),
    });
    paths.collect()
}

/// Whether it is a package with a step that could build what it starts.
pub(super) fn builds(path: &RelPath, text: &str) -> bool {
    path.file_name() == "package.json" && {
        let package: Value = serde_json::from_str(text).unwrap_or_default();
        let mut scripts = package["scripts"].as_object().into_iter().flatten();
        scripts.any(|(name, _)| BUILD_STEPS.iter().any(|it| name.contains(it)))
    }
}

/// Each as a command for Node.
fn entry_points(package: &str) -> Vec<Vec<String>> {
    let package: Value = serde_json::from_str(package).unwrap_or_default();
    let places = ["/main", "/module", "/exports", "/bin", "/scripts/start"];
    let mut pending = Vec::from_iter(places.iter().filter_map(|it| package.pointer(it)));
    let mut commands = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => commands.push(words(&format!("node {text}")).collect()),
            Value::Object(named) => pending.extend(named.values()),
            _ => {}
        }
    }
    commands
}

fn words(line: &str) -> impl Iterator<Item = String> {
    let words = line.split([' ', '\t', '"', '\'', ',', '[', ']', '=', '\\']);
    words.filter(|it| !it.is_empty()).map(str::to_owned)
}
