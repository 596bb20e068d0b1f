//! The variables that set up a model endpoint, the same for a served and an embedded platform.
//! There is no flag for the key: a command line is for any user of the machine to read.

use std::path::PathBuf;
use std::time::Duration;

use goosy_protocol::{ApiError, Usd};
use secrecy::SecretString;
use url::Url;

use crate::error::Error;
use crate::outbound::Network;

const GMI: &str = "https://api.gmi-serving.com/v1";

/// Where models are, what they cost and how hard they may be used.
#[derive(Debug, Clone)]
pub struct ModelSettings {
    pub(crate) base_url: Option<Url>,
    pub(crate) key: Option<SecretString>,
    pub(crate) prices: Option<PathBuf>,
    /// For each team, in a day of UTC.
    pub(crate) daily_cap: Option<Usd>,
    /// Between the starts of two requests, whichever processes send them.
    pub(crate) interval: Duration,
    pub(crate) timeout: Duration,
    pub(crate) network: Network,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            base_url: None,
            key: None,
            prices: None,
            daily_cap: None,
            interval: Duration::from_millis(200),
            timeout: Duration::from_secs(120),
            network: Network::default(),
        }
    }
}

impl ModelSettings {
    /// `variable` gives the value of one that is set and not blank.
    pub fn read(
        variable: &dyn Fn(&str) -> Option<String>,
        network: Network,
    ) -> Result<Self, ApiError> {
        let invalid = |name: &str, why: &str| Error::invalid(format!("{name}: {why}")).0;
        let number = |name: &str| {
            let parse = |text: String| {
                let number = text
                    .parse()
                    .ok()
                    .filter(|it: &f64| (0.01..=10_000.0).contains(it));
                number.ok_or_else(|| invalid(name, "must be a number from 0.01 to 10000"))
            };
            variable(name).map(parse).transpose()
        };
        let gmi_key = variable("GMI_API_KEY");
        let given = variable("GOOSY_LLM_BASE_URL");
        // Each key goes only to the endpoint that it was set for.
        let own_key = given.as_ref().and(variable("GOOSY_LLM_API_KEY"));
        let base_url = given.or_else(|| gmi_key.as_ref().map(|_| GMI.to_owned()));
        let base_url = base_url.map(|text| address(&text)).transpose();
        let base_url = base_url.map_err(|why| invalid("GOOSY_LLM_BASE_URL", why))?;
        let is_gmi =
            base_url.as_ref().map(Url::origin) == Url::parse(GMI).ok().map(|it| it.origin());
        let daily_cap = variable("GOOSY_LLM_DAILY_CAP_USD").map(|text| text.parse::<Usd>());
        let default = Self::default();
        Ok(Self {
            base_url,
            key: own_key
                .or(gmi_key.filter(|_| is_gmi))
                .map(SecretString::from),
            prices: variable("GOOSY_LLM_PRICES").map(PathBuf::from),
            daily_cap: (daily_cap.transpose())
                .map_err(|why| invalid("GOOSY_LLM_DAILY_CAP_USD", &why.to_string()))?,
            interval: number("GOOSY_LLM_RATE")?
                .map_or(default.interval, |rate| Duration::from_secs_f64(1.0 / rate)),
            timeout: number("GOOSY_LLM_TIMEOUT")?.map_or(default.timeout, Duration::from_secs_f64),
            network,
        })
    }
}

/// No message repeats the text, which may hold a key.
fn address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(Url::has_host);
    let url = url.ok_or("not an address; write it like https://llm.example.com/v1")?;
    let is_bare = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    match is_bare && url.fragment().is_none() {
        true => Ok(url),
        false => Err("the address has credentials or a query; put the key in GOOSY_LLM_API_KEY"),
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret as _;

    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<ModelSettings, ApiError> {
        let find = |name: &str| {
            variables
                .iter()
                .find(|it| it.0 == name)
                .map(|it| it.1.to_owned())
        };
        ModelSettings::read(&find, Network::default())
    }

    #[test]
    fn a_key_goes_only_to_its_own_endpoint() {
        const LOCAL: &str = "http://localhost:1/v1";
        let (gmi, own) = (("GMI_API_KEY", "gmi"), ("GOOSY_LLM_API_KEY", "own"));
        let base = |url| ("GOOSY_LLM_BASE_URL", url);
        for (variables, expected) in [
            (&[gmi][..], (Some(GMI), Some("gmi"))),
            (&[gmi, own], (Some(GMI), Some("gmi"))),
            (&[gmi, base(GMI)], (Some(GMI), Some("gmi"))),
            (&[gmi, base(LOCAL)], (Some(LOCAL), None)),
            (&[gmi, own, base(LOCAL)], (Some(LOCAL), Some("own"))),
            (&[own], (None, None)),
        ] {
            let ModelSettings { base_url, key, .. } = &read(variables).unwrap();
            let key = key.as_ref().map(|key| key.expose_secret());
            assert_eq!((base_url.as_ref().map(Url::as_str), key), expected);
        }
    }

    #[test]
    fn the_rate_is_five_a_second_unless_it_is_set() {
        let interval = |variables| read(variables).unwrap().interval.as_millis();
        assert_eq!(
            [interval(&[]), interval(&[("GOOSY_LLM_RATE", "0.5")])],
            [200, 2000]
        );
    }

    #[test]
    fn a_bad_value_names_its_variable_and_no_key() {
        for (name, value) in [
            ("GOOSY_LLM_BASE_URL", "https://llm.example/v1?key=hunter2"),
            ("GOOSY_LLM_BASE_URL", "localhost:8080"),
            ("GOOSY_LLM_RATE", "0"),
            ("GOOSY_LLM_TIMEOUT", "NaN"),
            ("GOOSY_LLM_DAILY_CAP_USD", "-1"),
        ] {
            let message = read(&[(name, value)]).unwrap_err().message;
            assert!(
                message.starts_with(name) && !message.contains("hunter2"),
                "{message}"
            );
        }
    }
}
