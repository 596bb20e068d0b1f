//! A client that has seen a code, a token or a link after its owner used it.

use serde_json::Value;

use super::client::{Answer, Client, Header, bearer, json_of, refused};
use super::ledger::{Ledger, forbid, presume};
use crate::harness::PASSWORD;

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

/// A browser's cookie, and the token of its forms.
struct Browser(Header, String);

impl Client {
    pub(super) fn replays(&self, ledger: &mut Ledger) {
        ledger.group = "client: credentials";
        let whoami = |token: &str| self.ask("GET /api/v1/whoami", &[bearer(token)], "");
        let ann = self.signed_in();
        let grant = json_of(&self.oauth("device/start", &[]));
        let approval = [
            ("user_code", text(&grant, "user_code")),
            ("decision", "approve"),
        ];
        let poll = [
            ("grant_type", DEVICE_GRANT),
            ("device_code", text(&grant, "device_code")),
        ];
        ledger.attack("approving from another site", || {
            let forged = Browser(ann.0.clone(), "0".repeat(64));
            refused(&self.post(&forged, "/device", &approval), &[403])
        });
        let mut login = Value::Null;
        ledger.legitimate("logs a device in", || {
            assert_eq!(self.post(&ann, "/device", &approval).status(), 200);
            login = json_of(&self.oauth("device/poll", &poll));
            assert_eq!(whoami(text(&login, "access_token")).status(), 200);
        });
        ledger.attack("a device code, again", || {
            refused(&self.oauth("device/poll", &poll), &[400])
        });
        ledger.attack("a user code, again", || {
            refused(&self.post(&ann, "/device", &approval), &[400, 404])
        });

        let refresh = |token: &str, scope: &str| {
            let fields = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("scope", scope),
            ];
            self.oauth("refresh", &fields)
        };
        let (access, first) = (text(&login, "access_token"), text(&login, "refresh_token"));
        let cookie = ann.0.1.split_once('=').unwrap().1;
        for (name, token) in [
            ("a refresh token as a bearer", first),
            ("a cookie as a bearer", cookie),
            ("a token cut short", &self.owner[..self.owner.len() - 1]),
            ("a token that is SQL", "' OR '1'='1"),
        ] {
            ledger.attack(name, || refused(&whoami(token), &[401]));
        }
        ledger.attack("an access token as a refresh token", || {
            refused(&refresh(access, ""), &[400])
        });
        ledger.attack("a refresh that adds a scope", || {
            refused(&refresh(first, "verify:run"), &[400])
        });
        let mut renewed = Value::Null;
        ledger.legitimate("refreshes", || {
            renewed = json_of(&refresh(first, ""));
            assert_eq!(whoami(text(&renewed, "access_token")).status(), 200);
        });
        ledger.attack("a refresh token, again", || {
            refused(&refresh(first, ""), &[400])
        });
        ledger.attack("what a replayed refresh token had given", || {
            refused(&whoami(text(&renewed, "access_token")), &[401])
        });
        ledger.attack("a revoked token", || {
            let token = self.platform.new_token("scan:read");
            presume(whoami(&token).status() == 200, "it never worked")?;
            self.oauth("revoke", &[("token", &token)]);
            refused(&whoami(&token), &[401])
        });
        ledger.attack("a link to the dashboard, again", || {
            let link = self.link(&self.rival);
            presume(self.ask(&link, &[], "").status() == 303, "it never worked")?;
            refused(&self.ask(&link, &[], ""), &[403])
        });
        ledger.attack("making a token from a link", || {
            let guest = self.browser(self.guest(&self.rival), "/projects");
            let draft = [("name", "more"), ("days", "1"), ("scope", "verify:run")];
            let page = self.post(&guest, "/tokens", &draft).into_body();
            forbid(page.contains("goosy_mcp_"), "it got one")?;
            presume(page.contains("<h1>Sign in"), page).map(|()| "asked to sign in".into())
        });
        ledger.attack("a cookie, after signing out", || {
            self.post(&ann, "/sign-out", &[]);
            let page = self.ask("GET /tokens", std::slice::from_ref(&ann.0), "");
            forbid(page.body().contains("Sign out"), "it works").map(|()| "asked to sign in".into())
        });
    }

    /// The cookie of a browser that a link of `token` let in.
    pub(super) fn guest(&self, token: &str) -> Header {
        cookie_of(&self.ask(&self.link(token), &[], ""))
    }

    fn link(&self, token: &str) -> String {
        let link = json_of(&self.ask("POST /api/v1/dashboard/link", &[bearer(token)], ""));
        text(&link, "url").replace(&self.base, "GET ")
    }

    fn signed_in(&self) -> Browser {
        let stranger = self.browser(cookie_of(&self.ask("GET /tokens", &[], "")), "/tokens");
        let entry = self.post(
            &stranger,
            "/sign-in",
            &[("name", "ann"), ("password", PASSWORD)],
        );
        self.browser(cookie_of(&entry), "/tokens")
    }

    fn browser(&self, cookie: Header, page: &str) -> Browser {
        let page = self.ask(&format!("GET {page}"), std::slice::from_ref(&cookie), "");
        let (_, rest) = page.body().split_once("name=\"csrf\" value=\"").unwrap();
        Browser(cookie, rest[..64].to_owned())
    }

    fn post(&self, browser: &Browser, path: &str, fields: &[(&str, &str)]) -> Answer {
        let fields = [fields, &[("csrf", &browser.1)]].concat();
        self.form(path, Some(browser.0.clone()), &fields)
    }

    fn oauth(&self, route: &str, fields: &[(&str, &str)]) -> Answer {
        let fields = [fields, &[("client_id", "goosy-mcp")]].concat();
        self.form(&format!("/api/platform/auth/{route}"), None, &fields)
    }

    fn form(&self, path: &str, cookie: Option<Header>, fields: &[(&str, &str)]) -> Answer {
        let kind = ("content-type", "application/x-www-form-urlencoded".into());
        let headers = Vec::from_iter(cookie.into_iter().chain([kind]));
        let body = serde_urlencoded::to_string(fields).unwrap();
        self.ask(&format!("POST {path}"), &headers, body)
    }
}

fn cookie_of(answer: &Answer) -> Header {
    let cookie = answer.headers()["set-cookie"].to_str().unwrap();
    ("cookie", cookie.split(';').next().unwrap().to_owned())
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}
