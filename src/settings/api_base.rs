//! The address of a served platform.

use std::fmt;
use std::str::FromStr;

use url::Url;

/// A platform's address in its one spelling: `https`, or `http` on loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ApiBase(Url);

impl ApiBase {
    pub(crate) fn is_tls(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_origin_of(&self, url: &Url) -> bool {
        self.0.origin() == url.origin()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        goosy_http::is_loopback(&self.0)
    }
}

impl FromStr for ApiBase {
    type Err = String;

    // No message repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "write it like https://goosy.example.com";
        let url = Url::parse(text).map_err(|error| format!("{error}; {EXAMPLE}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the address holds credentials; log in or set GOOSY_TOKEN".into());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(format!("the address has a query or fragment; {EXAMPLE}"));
        }
        let base = Self(url);
        match base.0.scheme() {
            "https" => Ok(base),
            "http" if base.is_loopback() => Ok(base),
            "http" => Err(
                "plain http would expose code and tokens, so it is only for loopback; use https"
                    .into(),
            ),
            _ => Err(format!("not an https address; {EXAMPLE}")),
        }
        .map(|Self(mut url)| {
            let path = url.path().trim_end_matches('/').to_owned();
            url.set_path(&path);
            Self(url)
        })
    }
}

impl fmt::Display for ApiBase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling() {
        for (text, expected) in [
            (
                "HTTPS://Goosy.Example.com:443/",
                "https://goosy.example.com",
            ),
            ("https://example.com/goosy/", "https://example.com/goosy"),
            ("http://localhost:8780", "http://localhost:8780"),
            ("http://[::1]:8780/", "http://[::1]:8780"),
        ] {
            assert_eq!(text.parse::<ApiBase>().unwrap().to_string(), expected);
        }
    }
}
