//! Headless Chromium. Screenshots are left in `screenshots`, in cargo's folder for tests' files.

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{Client, eventually};

/// A WebDriver session.
pub(crate) struct Browser {
    driver: Child,
    client: Client,
    session: String,
}

impl Browser {
    pub(crate) const CTRL: char = '\u{e009}';
    pub(crate) const ENTER: char = '\u{e007}';

    pub(crate) async fn start() -> Self {
        let mut command = Command::new("chromedriver");
        let command = command.arg("--port=0").stdout(Stdio::piped());
        let mut driver = command.spawn().expect("chromedriver is on PATH");
        let lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines();
        let port = lines.map(Result::unwrap).find_map(|line| {
            let (_, port) = line.split_once("successfully on port ")?;
            Some(port.trim_end_matches('.').to_owned())
        });
        let mut browser = Self {
            driver,
            client: Client::http(&format!("http://127.0.0.1:{}", port.unwrap())),
            session: String::new(),
        };
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--hide-scrollbars",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            // Over a pipe, the browser ends with its driver.
            "--remote-debugging-pipe",
        ];
        // Chromium's sandbox refuses to start as root.
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            args.push("--no-sandbox");
        }
        let wishes = json!({ "capabilities": { "alwaysMatch": {
            "goog:chromeOptions": { "args": args },
            "goog:loggingPrefs": { "browser": "ALL" },
            "timeouts": { "implicit": 60_000 },
        } } });
        let session = browser.post("", wishes).await;
        browser.session = format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    async fn call(&self, method: &str, command: &str, body: Vec<u8>) -> Value {
        let path = format!("/session{}{command}", self.session);
        self.client.send(method, &path, body).await.json::<Value>()["value"].take()
    }

    pub(crate) async fn post(&self, command: &str, body: Value) -> Value {
        self.call("POST", command, body.to_string().into()).await
    }

    pub(crate) async fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url })).await;
    }

    /// Waits for the element.
    async fn element(&self, selector: &str) -> Value {
        let query = json!({ "using": "css selector", "value": selector });
        self.post("/element", query).await
    }

    /// The path of `command` on the element.
    async fn on(&self, selector: &str, command: &str) -> String {
        let element = self.element(selector).await;
        let id = element.as_object().unwrap().values().next().unwrap();
        format!("/element/{}/{command}", id.as_str().unwrap())
    }

    pub(crate) async fn click(&self, selector: &str) {
        self.post(&self.on(selector, "click").await, json!({}))
            .await;
    }

    pub(crate) async fn double_click(&self, selector: &str) {
        let aim = json!({ "type": "pointerMove", "origin": self.element(selector).await, "x": 0, "y": 0 });
        let click = ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
        let actions = [&[aim][..], &click, &click].concat();
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": actions });
        self.post("/actions", json!({ "actions": [mouse] })).await;
    }

    /// Waits until the page is loaded, and the element shows this text or a field holds it.
    pub(crate) async fn shows(&self, selector: &str, text: &str) {
        let script = format!(
            "document.readyState == 'complete' && [...document.querySelectorAll({selector:?})]\
             .some(it => it.checkVisibility() && (it.value ?? it.innerText).includes({text:?}))"
        );
        let what = format!("{selector} shows {text:?}");
        eventually(&what, async || self.evaluate(&script).await == true).await;
    }

    pub(crate) async fn resize(&self, width: u32) {
        let screen =
            json!({ "width": width, "height": 720, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen)
            .await;
    }

    pub(crate) async fn type_in(&self, selector: &str, text: &str) {
        let command = self.on(selector, "value").await;
        self.post(&command, json!({ "text": text })).await;
    }

    pub(crate) async fn text(&self, selector: &str) -> String {
        let command = self.on(selector, "text").await;
        let text = self.call("GET", &command, Vec::new()).await;
        text.as_str().unwrap().to_owned()
    }

    /// Presses each key in turn, wherever the focus is. Ctrl stays down until the last is pressed.
    pub(crate) async fn press(&self, keys: &str) {
        let action = |kind: &str, key: char| json!({ "type": kind, "value": key });
        let strokes = keys.chars().flat_map(|key| {
            let up = (key != Self::CTRL).then(|| action("keyUp", key));
            [action("keyDown", key)].into_iter().chain(up)
        });
        let strokes = Vec::from_iter(strokes.chain([action("keyUp", Self::CTRL)]));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.post("/actions", json!({ "actions": [keyboard] }))
            .await;
    }

    pub(crate) async fn evaluate(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.post("/execute/sync", script).await
    }

    async fn devtools(&self, command: &str, params: Value) -> Value {
        let body = json!({ "cmd": command, "params": params });
        self.post("/goog/cdp/execute", body).await
    }

    /// In each, the page must be styled for its scheme, and must fit its width.
    pub(crate) async fn photograph(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        for (scheme, width, background) in [
            ("light", 360, "rgb(245, 246, 247)"),
            ("dark", 360, "rgb(14, 18, 22)"),
            ("light", 1000, "rgb(245, 246, 247)"),
            ("dark", 1000, "rgb(14, 18, 22)"),
        ] {
            let media =
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
            self.devtools("Emulation.setEmulatedMedia", media).await;
            self.resize(width).await;
            let whole = json!({ "captureBeyondViewport": true });
            let shot = self.devtools("Page.captureScreenshot", whole).await;
            let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
            std::fs::write(
                folder.join(format!("{name}-{scheme}-{width}.png")),
                png.unwrap(),
            )
            .unwrap();

            let script = "[getComputedStyle(document.body).backgroundColor, \
                          document.documentElement.scrollWidth <= innerWidth]";
            let look = self.evaluate(script);
            assert_eq!(look.await, json!([background, true]), "{name} at {width}");
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.driver.kill().ok();
        self.driver.wait().ok();
    }
}
