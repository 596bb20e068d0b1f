//! Tells the indexes and repositories that anyone may use from a project's own.

/// Whether `address` is neither PyPI, a well-known mirror of it, nor a public project's index.
pub(super) fn is_private_index(address: &str) -> bool {
    let public = regex!(
        r"(^|\.)(pypi\.org|python\.org|pythonhosted\.org|piwheels\.org|pytorch\.org|pyg\.org|nvidia\.com|anaconda\.org|github\.io|edu\.cn|douban(io)?\.com)$|^mirrors\.(aliyun|cloud\.tencent|huaweicloud)\.com$"
    );
    host(address).is_some_and(|it| !public.is_match(it))
}

/// The same for Maven's. One that a variable names is taken to be private.
pub(super) fn is_private_repository(address: &str) -> bool {
    let public = regex!(
        r"(^|\.)(maven\.org|apache\.org|sonatype\.(org|com)|spring\.io|gradle\.org|google\.com|jboss\.org|redhat\.com|eclipse\.org|java\.net|jitpack\.io|bintray\.com|clojars\.org|confluent\.io|jenkins-ci\.org|atlassian\.com)$|^maven\.aliyun\.com$"
    );
    host(address).map_or(address.starts_with('$'), |it| !public.is_match(it))
}

/// The start of `group` that names who publishes it: `com.acme` of `com.acme.shop`.
pub(super) fn organisation(group: &str) -> Option<String> {
    // Many projects share these.
    let own = regex!(
        r"^(?:(?:(?:io|com)\.(?:github|gitlab|google)|org\.(?:apache|eclipse|springframework)|co\.\w+|\w+\.(?:co|com|org|gov|ac))\.|[\w-]+\.)?[\w-]+"
    );
    Some(own.find(group)?.as_str().to_owned())
}

fn host(address: &str) -> Option<&str> {
    let authority = address.split_once("://")?.1.split('/').next()?;
    let host = authority.rsplit('@').next()?.split(':').next();
    host.filter(|it| !it.is_empty())
}
