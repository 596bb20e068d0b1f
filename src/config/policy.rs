//! Which hosts a policy allows. Names are compared as written, and never resolved.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};

/// An unknown key is refused, since a misspelt `out_of_scope` would exclude nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Policy {
    #[serde(default)]
    pub(crate) in_scope: Vec<Entry>,
    #[serde(default)]
    pub(crate) out_of_scope: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Entry {
    Name(String),
    /// Every name under this one, but not itself.
    Under(String),
    Range(IpNet),
}

impl Policy {
    pub(crate) fn allows(&self, host: &Entry) -> bool {
        self.allows_one_host(std::slice::from_ref(host))
    }

    pub(crate) fn allows_loopback(&self) -> bool {
        let names = ["localhost", "127.0.0.1", "::1"].map(str::parse);
        self.allows_one_host(&Vec::from_iter(names.into_iter().flatten()))
    }

    /// For a host with several `names`: one must be listed, and none excluded.
    fn allows_one_host(&self, names: &[Entry]) -> bool {
        let lists = |list: &[Entry]| {
            list.iter()
                .any(|it| names.iter().any(|name| it.covers(name)))
        };
        lists(&self.in_scope) && !lists(&self.out_of_scope)
    }
}

impl Entry {
    /// One name or address.
    pub(crate) fn host(text: &str) -> Result<Self, String> {
        match text.contains(['*', '/']) {
            true => Err(format!(
                "{text:?} is not one host; give a name or an address"
            )),
            false => text.parse(),
        }
    }

    fn covers(&self, host: &Self) -> bool {
        match (self, host) {
            (Self::Name(name), Self::Name(host)) => name == host,
            (Self::Under(name), Self::Name(host)) => {
                (host.strip_suffix(name)).is_some_and(|start| start.ends_with('.'))
            }
            (Self::Range(range), Self::Range(host)) => range.contains(host),
            _ => false,
        }
    }

    /// An IPv4 range that is written as IPv6 is the same range.
    fn range(range: IpNet) -> Self {
        let unmapped = match (
            range.addr().to_canonical(),
            range.prefix_len().checked_sub(96),
        ) {
            (IpAddr::V4(address), Some(bits)) => Ipv4Net::new(address, bits).ok(),
            _ => None,
        };
        Self::Range(unmapped.map_or(range, IpNet::V4).trunc())
    }
}

impl FromStr for Entry {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let text = given.trim();
        if let Ok(range) = text.parse().or(text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::range(range));
        }
        let port = text.rsplit_once(':').map(|(_, port)| port.parse::<u32>());
        if let Some(Ok(_)) = port {
            return Err(format!(
                "{given:?} has a port; a policy is about whole hosts, so leave it out"
            ));
        }
        let under = text.strip_prefix("*.");
        let name = under.unwrap_or(text);
        let is_label = |label: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            !label.is_empty() && label.chars().all(is_allowed)
        };
        match (
            url::Host::parse(name.strip_suffix('.').unwrap_or(name)),
            under,
        ) {
            (Ok(url::Host::Domain(name)), None) if name.split('.').all(is_label) => {
                Ok(Self::Name(name))
            }
            (Ok(url::Host::Domain(name)), _) if name.split('.').all(is_label) => {
                Ok(Self::Under(name))
            }
            (Ok(url::Host::Ipv4(address)), None) => Ok(Self::range(IpAddr::V4(address).into())),
            (Ok(url::Host::Ipv6(address)), None) => Ok(Self::range(IpAddr::V6(address).into())),
            _ => Err(format!(
                "{given:?} is not a host name, `*.` and a name, an address or a CIDR range"
            )),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Under(name) => write!(f, "*.{name}"),
            Self::Range(range) if range.prefix_len() == range.max_prefix_len() => {
                range.addr().fmt(f)
            }
            Self::Range(range) => range.fmt(f),
        }
    }
}

impl TryFrom<String> for Entry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Entry> for String {
    fn from(entry: Entry) -> Self {
        entry.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn policy(in_scope: &[&str], out_of_scope: &[&str]) -> Policy {
        serde_json::from_value(json!({ "in_scope": in_scope, "out_of_scope": out_of_scope }))
            .unwrap()
    }

    #[test]
    fn exclusions_win_however_a_host_is_spelt() {
        let policy = policy(
            &[
                "*.Example.com",
                "bücher.example",
                "10.0.0.0/8",
                "2001:db8::/32",
            ],
            &["PAY.example.com.", "::ffff:10.9.0.0/112"],
        );
        for (host, is_allowed) in [
            ("a.b.EXAMPLE.com.", true),
            ("example.com", false),
            ("badexample.com", false),
            ("a.example.com.evil.test", false),
            ("pay.example.com", false),
            ("xn--bcher-kva.example", true),
            ("10.1.2.3", true),
            ("::ffff:10.1.2.3", true),
            ("10.9.0.1", false),
            ("0x0a090001", false),
            ("11.0.0.1", false),
            ("[2001:db8::1]", true),
        ] {
            assert_eq!(
                policy.allows(&Entry::host(host).unwrap()),
                is_allowed,
                "{host}"
            );
        }
    }

    #[test]
    fn loopback_is_one_host_under_all_its_names() {
        assert!(policy(&["LOCALHOST"], &[]).allows_loopback());
        assert!(policy(&["127.0.0.0/8"], &[]).allows_loopback());
        assert!(!policy(&["localhost"], &["127.0.0.0/8"]).allows_loopback());
        assert!(!policy(&[], &[]).allows_loopback());
    }

    #[test]
    fn what_is_no_host_or_range_is_refused() {
        for entry in ["a.test:443", "10.0.0.1:80", "[::1]:80", "*.a.test:1"] {
            assert!(
                entry.parse::<Entry>().unwrap_err().contains("port"),
                "{entry}"
            );
        }
        for entry in [
            "",
            "*",
            "a.*.test",
            "https://a.test",
            "10.0.0.0/33",
            "a..test",
            "*.10.0.0.1",
        ] {
            assert!(entry.parse::<Entry>().is_err(), "{entry}");
        }
    }
}
