//! Every way in which an endpoint fails: the verdict, the cost, and how often it is asked.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::harness::{API_KEY, Endpoint, INJECTION, Platform, each, said, verdict};

fn refusal(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({ "error": { "message": message } }))
}

fn completion(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

#[test]
fn a_failure_is_no_verdict_with_its_cost_and_only_an_unparsed_reply_is_retried() {
    // At the price of `wordy`, 100 tokens cost $0.01, and the most that a reply may have $0.1024.
    const WORST: f64 = 0.1024;
    let used_up = completion(json!({
        "choices": [{ "message": { "content": null }, "finish_reason": "length" }],
        "usage": { "prompt_tokens": 10, "completion_tokens": 0, "total_tokens": 210 },
    }));
    let cases = [
        (said("Looks fine to me."), 2, 0.02, "not the JSON object"),
        (
            said(r#"{"verdict": "clean", "confidence": 1, "reason": "x"}"#),
            2,
            0.02,
            "neither real",
        ),
        (
            said("<think>hm</think>Fine."),
            1,
            0.01,
            "not the JSON object",
        ),
        (said(" \n"), 1, 0.01, "empty"),
        (used_up, 1, 0.02, "used up its 1024 tokens"),
        (
            ResponseTemplate::new(200).set_body_string("<html>"),
            1,
            WORST,
            "empty",
        ),
        (
            refusal(500, &format!("bad {API_KEY}")),
            1,
            WORST,
            "bad [key]",
        ),
        (refusal(502, ""), 1, WORST, "502"),
        (refusal(503, "loading"), 1, 0.0, "loading"),
        (
            refusal(401, "a key for loop…"),
            1,
            0.0,
            "check GOOSY_LLM_API_KEY",
        ),
        (refusal(400, "too long"), 1, 0.0, "too long"),
        (
            refusal(429, "insufficient_quota"),
            1,
            0.0,
            "insufficient_quota",
        ),
        (
            refusal(429, "slow").insert_header("retry-after", "0"),
            4,
            0.0,
            "slow",
        ),
        (
            refusal(429, "slow").insert_header("retry-after", "3600"),
            1,
            0.0,
            "slow",
        ),
        (
            refusal(529, "overloaded").insert_header("retry-after", "0"),
            4,
            0.0,
            "overloaded",
        ),
        (
            refusal(307, "").insert_header("location", "/v1/chat/completions"),
            1,
            0.0,
            "no redirect",
        ),
    ];
    let home = Endpoint::always(said("")).client();
    let id = home.finding_in(INJECTION);
    for (reply, requests, cost, why) in cases {
        let endpoint = Endpoint::always(reply);
        let sandbox = endpoint
            .client()
            .with_env("GOOSY_DATA_DIR", home.outside("data"));
        let triage = sandbox.triage(&id, "wordy", &[]);
        assert_eq!(
            [&triage["verdict"], &triage["confidence"]],
            [&json!("no_verdict"), &Value::Null]
        );
        assert!(triage["reason"].as_str().unwrap().contains(why), "{triage}");
        assert_eq!(
            (endpoint.asked().len(), &triage["cost_usd"]),
            (requests, &json!(cost)),
            "{triage}"
        );
        assert_eq!(triage["cost_assumed"] == true, cost == WORST, "{triage}");
    }
    home.report(&[], 1);
}

#[test]
fn a_request_that_timed_out_is_charged_and_not_sent_again() {
    let endpoint = Endpoint::always(verdict("real", 1.0).set_delay(Duration::from_secs(600)));
    let sandbox = endpoint.client().with_env("GOOSY_LLM_TIMEOUT", "3");
    let triage = sandbox.triage(&sandbox.finding_in(INJECTION), "wordy", &[]);
    assert!(
        triage["reason"].as_str().unwrap().contains("timed out"),
        "{triage}"
    );
    assert_eq!(
        (endpoint.asked().len(), &triage["cost_usd"]),
        (1, &json!(0.1024))
    );
}

#[test]
fn a_connection_that_breaks_after_the_request_is_charged() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/v1", listener.local_addr().unwrap());
    let hang_up = std::thread::spawn(move || listener.accept().unwrap().0.read_exact(&mut [0; 99]));
    let sandbox = Endpoint::always(said(""))
        .client()
        .with_env("GOOSY_LLM_BASE_URL", address);
    let triage = sandbox.triage(&sandbox.finding_in(INJECTION), "wordy", &[]);
    assert!(
        triage["reason"]
            .as_str()
            .unwrap()
            .contains("was not sent again"),
        "{triage}"
    );
    assert_eq!(triage["cost_usd"], 0.1024);
    hang_up.join().unwrap().unwrap();
}

#[test]
fn a_served_platforms_answer_that_a_proxy_loses_is_not_paid_for_again() {
    let endpoint = Endpoint::always(said(""));
    let platform = Platform::start_on(endpoint.client(), &[]);
    let is_lost = AtomicBool::new(false);
    let relay = platform.behind(move |request, forward| {
        let answer = forward();
        match request.url.path().ends_with("/triage") && !is_lost.swap(true, Ordering::SeqCst) {
            true => ResponseTemplate::new(502),
            false => answer,
        }
    });
    let sandbox = platform.client_at(&relay.base);
    let id = sandbox.finding_in(INJECTION);
    assert!(
        sandbox
            .run(&["triage", &id, "--model", "cheap"])
            .exits(2)
            .stderr
            .contains("model:use")
    );
    let sandbox = sandbox.with_env("GOOSY_TOKEN", platform.new_token("scan:read,model:use"));
    assert_eq!(sandbox.triage(&id, "cheap", &[])["cost_usd"], 0.0012);
    assert!(relay.requests("/triage").len() > 1 && endpoint.asked().len() == 1);
}

#[test]
fn an_endpoint_that_is_down_costs_nothing_and_changes_no_exit_code() {
    // Bound, so that the port is ours, and not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}/v1", socket.local_addr().unwrap());
    let sandbox = Endpoint::always(said(""))
        .client()
        .with_env("GOOSY_LLM_BASE_URL", address);
    for index in 0..9 {
        sandbox.write(format!("app{index}.py"), INJECTION);
    }
    let run = &sandbox.report(&["--model", "cheap", "--fail-on", "never"], 0)["triage"];
    assert_eq!(
        [&run["cost_usd"], &run["by_verdict"]["no_verdict"]],
        [&json!(0.0), &run["done"]]
    );
    assert!(
        run["left_out"][4]["reason"]
            .as_str()
            .unwrap()
            .contains("cannot reach"),
        "{run}"
    );
}

#[test]
fn a_model_that_keeps_failing_is_given_up_before_it_has_cost_the_whole_cap() {
    let endpoint = Endpoint::always(refusal(500, "broken"));
    let run = endpoint.client().triage("--examples", "cheap", &[]);
    // Four failures, and those that were under way by then.
    assert!((4..8).contains(&endpoint.asked().len()), "{run}");
    assert_eq!(
        run["left_out"].as_array().unwrap().len() + endpoint.asked().len(),
        12
    );
}

#[test]
fn the_retry_is_shorter_and_its_verdict_is_kept_and_a_reasoning_model_gets_a_warning_instead() {
    let endpoint = Endpoint::start(|_, index| {
        if index == 1 {
            verdict("real", 0.9)
        } else {
            said("Hm.")
        }
    });
    let sandbox = endpoint.client();
    let padding = format!("    note = '{}'\n", "long ".repeat(70)).repeat(25);
    let id =
        sandbox.finding_in(&INJECTION.replace("    command =", &format!("{padding}    command =")));
    let triage = sandbox.triage(&id, "cheap", &[]);
    assert_eq!(
        [&triage["verdict"], &triage["cost_usd"]],
        [&json!("real"), &json!(0.0024)]
    );
    let size = |index| endpoint.messages(index).concat().len();
    assert!(size(1) < size(0) / 2);
    assert_eq!(sandbox.triage(&id, "cheap", &[])["cached"], true);

    let triage = sandbox.triage(&id, "thinker", &[]);
    assert!(
        triage["warnings"][0]
            .as_str()
            .unwrap()
            .contains("reasoning model"),
        "{triage}"
    );
    assert_eq!(endpoint.asked().len(), 3);
    // To ask again is the caller's own choice.
    sandbox.triage(&id, "thinker", &[]);
    assert_eq!(endpoint.asked().len(), 4);
}

#[test]
fn a_request_that_was_not_run_is_sent_again_as_the_endpoint_wants_it() {
    let endpoint = Endpoint::start(|request, index| match index {
        0 => refusal(429, "wait").insert_header("retry-after", "0"),
        _ if request.get("max_tokens").is_some() => {
            refusal(400, "Use 'max_completion_tokens' instead.")
        }
        _ if request.get("response_format").is_some() => refusal(400, "response_format is unknown"),
        _ => verdict("real", 0.9),
    });
    let sandbox = endpoint.client();
    assert_eq!(
        sandbox.triage(&sandbox.finding_in(INJECTION), "cheap", &[])["cost_usd"],
        0.0012
    );
    assert_eq!(endpoint.asked()[3]["max_completion_tokens"], 1024);
}

#[test]
fn only_the_retry_carries_a_schema_and_does_without_where_that_is_refused() {
    let endpoint = Endpoint::start(|_, index| match index {
        0 => said("Hm."),
        1 => refusal(400, "json_schema is not supported"),
        _ => verdict("real", 0.9),
    });
    let sandbox = endpoint.client();
    assert_eq!(
        sandbox.triage(&sandbox.finding_in(INJECTION), "cheap", &[])["verdict"],
        "real"
    );
    let forms = ["json_object", "json_schema", "json_object"];
    assert_eq!(
        each(&json!(endpoint.asked()), "/response_format/type"),
        forms
    );
}

#[test]
fn the_second_model_is_asked_when_the_first_is_unsure_unparsed_or_failed() {
    let (sure, failed) = (|| verdict("false_positive", 0.95), || refusal(503, "down"));
    let home = Endpoint::always(said("")).client();
    let id = home.finding_in(INJECTION);
    for (first, second, threshold, expected) in [
        (
            verdict("real", 0.8),
            sure(),
            "0.8",
            json!(["real", 1, false, 0.0012]),
        ),
        (
            verdict("real", 0.79),
            sure(),
            "0.8",
            json!(["false_positive", 2, false, 0.0132]),
        ),
        (
            verdict("real", 0.79),
            sure(),
            "0.5",
            json!(["real", 1, false, 0.0012]),
        ),
        (
            said("Hm."),
            sure(),
            "0",
            json!(["false_positive", 2, false, 0.0144]),
        ),
        (
            failed(),
            sure(),
            "0.8",
            json!(["false_positive", 2, false, 0.012]),
        ),
        (
            verdict("real", 0.5),
            said(""),
            "0.8",
            json!(["real", 1, true, 0.0132]),
        ),
        (
            failed(),
            failed(),
            "0.8",
            json!(["no_verdict", 1, true, 0.0]),
        ),
    ] {
        let endpoint = Endpoint::start(move |it, _| {
            if it["model"] == "cheap" {
                &first
            } else {
                &second
            }
            .clone()
        });
        let sandbox = endpoint
            .client()
            .with_env("GOOSY_DATA_DIR", home.outside("data"));
        let args = [
            "--escalation-model",
            "strong",
            "--confidence-threshold",
            threshold,
        ];
        let triage = sandbox.triage(&id, "cheap", &args);
        let outcome = ["verdict", "stage", "escalation_failed", "cost_usd"].map(|key| &triage[key]);
        assert_eq!(json!(outcome), expected);
        assert_eq!(
            sandbox.triage(&id, "cheap", &args)["cached"],
            expected[2] == false
        );
    }
}

#[test]
fn a_model_that_thinks_unannounced_gets_a_thinkers_limit_within_the_cap() {
    let endpoint = Endpoint::start(|request, _| match request["max_tokens"].as_u64() {
        Some(8192) => verdict("real", 0.9),
        limit => completion(json!({
            "choices": [{ "message": { "content": "", "reasoning": "Let me see" },
                          "finish_reason": "length" }],
            "usage": { "prompt_tokens": 10, "completion_tokens": limit },
        })),
    });
    let sandbox = endpoint.client();
    let id = sandbox.finding_in(INJECTION);
    for limit in [["--max-tokens", "500"], ["--max-cost", "0.5"]] {
        assert_eq!(
            sandbox.triage(&id, "wordy", &limit)["verdict"],
            "no_verdict"
        );
    }
    let triage = sandbox.triage(&id, "wordy", &[]);
    assert_eq!(
        (&triage["verdict"], &triage["cost_usd"]),
        (&json!("real"), &json!(0.1124))
    );
    let limits = Vec::from_iter(
        endpoint
            .asked()
            .into_iter()
            .map(|mut it| it["max_tokens"].take()),
    );
    assert_eq!(limits, [500, 1024, 1024, 8192]);
}
