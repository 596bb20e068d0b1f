//! A check that a path stays inside its folder.

use super::string;
use crate::fix::containment;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

/// The functions whose file must be there already.
const READING: &str = "file_get_contents file readfile unlink scandir opendir highlight_file show_source parse_ini_file";
const MAY_BE_NEW: Refusal = "This may make a new file, whose path `realpath` cannot resolve. Keep only \
    the name, with `basename`, or make the name yourself.";

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let name = call.callee.text();
    let opens_to_read = name == "fopen"
        && call
            .args
            .get(1)
            .is_some_and(|mode| mode.text().trim_matches(['"', '\'']).starts_with('r'));
    if !opens_to_read && !READING.split(' ').any(|it| it == name) {
        return Err(MAY_BE_NEW);
    }
    let (path, folder) = containment::locate(site, &call.args, |_| None, string::read)?;
    let mut rewrite = Rewrite::new(
        "A path that leads out of its folder, by `..` or through a link, now throws \
         `RuntimeException`, and so does one to a missing file. Catch that to answer with a 404. \
         `str_starts_with` needs PHP 8.",
    );
    let declare = || {
        let name = site.fresh_name("$checked_path");
        let declaration = format!("{name} = {};", path.text());
        (name, declaration)
    };
    let folder = string::write(site, &folder, site.definition(path)?, None);
    containment::guard(site, &mut rewrite, path, declare, |name, unit| {
        vec![
            format!(
                "if (!str_starts_with((string) realpath({name}), realpath({folder}) . DIRECTORY_SEPARATOR)) {{"
            ),
            format!("{unit}throw new \\RuntimeException('no such file in its folder');"),
            "}".to_owned(),
        ]
    })?;
    Ok(rewrite)
}
