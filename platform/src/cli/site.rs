//! The flags of `serve` that say how people reach the platform and sign in.

use std::net::{Ipv4Addr, SocketAddr};

use secrecy::SecretString;
use url::Url;

use super::Environment;
use crate::accounts::oidc::{Admission, Provider};
use crate::accounts::users;
use crate::error::{Error, Result};
use crate::outbound::{Network, is_private_channel};
use crate::site::Site;

#[derive(clap::Args)]
#[group(id = "site")]
pub(super) struct Args {
    /// The address at which people and clients reach the platform [default: the listen address]
    #[arg(long, env = "GOOSY_PUBLIC_URL", value_name = "URL", value_parser = address)]
    public_url: Option<String>,
    /// How many proxies in front add to X-Forwarded-For [default: 1 with an https address, else 0]
    #[arg(long, env = "GOOSY_PROXY_HOPS", value_name = "N")]
    proxy_hops: Option<u8>,
    /// An OpenID Connect provider to sign in with, exactly as it names itself
    #[arg(long, env = "GOOSY_OIDC_ISSUER", value_name = "URL", value_parser = address)]
    #[arg(requires_all = ["oidc_client_id", "oidc_allow"])]
    oidc_issuer: Option<String>,
    /// The platform's client id at that provider. GOOSY_OIDC_CLIENT_SECRET holds its secret
    #[arg(
        long,
        env = "GOOSY_OIDC_CLIENT_ID",
        value_name = "ID",
        requires = "oidc_issuer"
    )]
    oidc_client_id: Option<String>,
    /// Who may sign in: verified addresses, @domains, or * for all whom the provider signs in
    #[arg(
        long,
        env = "GOOSY_OIDC_ALLOW",
        value_name = "LIST",
        requires = "oidc_issuer"
    )]
    oidc_allow: Option<Admission>,
    /// The team that they join at their first sign-in [default: a team of one]
    #[arg(
        long,
        env = "GOOSY_OIDC_TEAM",
        value_name = "TEAM",
        requires = "oidc_issuer"
    )]
    oidc_team: Option<String>,
}

impl Args {
    pub(super) fn resolve(
        self,
        mut listening: SocketAddr,
        network: Network,
        environment: &Environment,
    ) -> Result<Site> {
        if self.public_url.is_none() && !listening.ip().is_loopback() {
            tracing::warn!(
                "GOOSY_PUBLIC_URL is not set; from other machines, clients need a TLS proxy and its https address there"
            );
            if listening.ip().is_unspecified() {
                listening.set_ip(Ipv4Addr::LOCALHOST.into());
            }
        }
        let public_url = self.public_url.unwrap_or(format!("http://{listening}"));
        let public_url = Url::parse(&public_url)
            .map_err(|why| Error::invalid(format!("{public_url}: {why}; set GOOSY_PUBLIC_URL")))?;
        let provider = match (self.oidc_issuer, self.oidc_client_id, self.oidc_allow) {
            (Some(issuer), Some(client_id), Some(admission)) => {
                // Not a flag, since any user of the machine can read those.
                let secret = environment.variable("GOOSY_OIDC_CLIENT_SECRET");
                let team = self.oidc_team.as_deref().map(users::checked_name);
                Some(Provider {
                    http: network.client("GOOSY_OIDC_ISSUER", &issuer)?,
                    issuer,
                    client_id: client_id.trim().to_owned(),
                    client_secret: secret.map(SecretString::from),
                    admission,
                    team: team.transpose()?,
                })
            }
            _ => None,
        };
        // The platform speaks no TLS itself, so an https address means a proxy.
        let behind_proxy = public_url.scheme() == "https";
        Ok(Site {
            proxy_hops: self.proxy_hops.unwrap_or(behind_proxy.into()).into(),
            public_url,
            provider,
        })
    }
}

/// Kept as it was written, since an issuer is compared letter by letter.
fn address(text: &str) -> Result<String, String> {
    let url =
        Url::parse(text).map_err(|why| format!("{why}; write it like https://example.com"))?;
    if !is_private_channel(&url) {
        return Err("it must be https, or http on loopback, since credentials travel to it".into());
    }
    let extras = [url.query(), url.fragment(), url.password()];
    if !url.username().is_empty() || extras.iter().any(Option::is_some) {
        return Err("it must have no user, query or fragment".into());
    }
    Ok(text.trim().to_owned())
}
