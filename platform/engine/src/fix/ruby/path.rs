//! A check that a path stays inside its folder.

use super::string;
use crate::fix::containment;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::syntax::Node;

pub(super) fn contain<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let (path, folder) = containment::locate(site, &call.args, joined, string::read)?;
    let mut rewrite = Rewrite::new(
        "A path that leads out of its folder by `..` or as an absolute path now raises \
         `Errno::EACCES`. Rescue that to answer with a 403 or 404. Links are not followed.",
    );
    let declare = || {
        let name = site.fresh_name("checked_path");
        let declaration = format!("{name} = {}", path.text());
        (name, declaration)
    };
    let folder = format!(
        "File.join(File.expand_path({}), \"\")",
        string::write(&folder)
    );
    containment::guard(site, &mut rewrite, path, declare, |name, _| {
        vec![format!(
            "raise Errno::EACCES unless File.expand_path({name}).start_with?({folder})"
        )]
    })?;
    Ok(rewrite)
}

fn joined<'a>(call: &Call<'a>) -> Option<Vec<Node<'a>>> {
    let receiver = call.receiver().filter(|_| call.name().text() == "join")?;
    match receiver.text() {
        "File" => Some(call.args.clone()),
        "Rails.root" => Some([&[receiver], &call.args[..]].concat()),
        _ => None,
    }
}
